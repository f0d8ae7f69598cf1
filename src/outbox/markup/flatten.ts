import { type Document, DocumentBuilder, type Style } from "./document.ts";
import { prepare, restore } from "./prepare.ts";
import { layOutTable } from "./table.ts";
import { childrenOf, type Element, labelOf, type Node, parse, targetOf, targetSuffix, textOf } from "./tree.ts";

/** Elements nested deeper than this are shown as their text. */
const MAX_DEPTH = 48;
const RULE = "──────────";
const BOLD: Style = { kind: "bold" };
const CODE: Style = { kind: "code" };
const EMPHASIS: Record<string, Style> = { strong: BOLD, em: { kind: "italic" }, del: { kind: "strike" } };
const BLOCK = /^(?:p|h[1-6]|hr|ul|ol|pre|table|blockquote)$/;

/** Where in the tree the walk stands. */
interface Scope {
  depth: number;
  /** The column at which lines start. */
  indent: number;
  /** The enclosing quote, if any. */
  outer: readonly Style[];
  /** The styles inside that quote. */
  inner: readonly Style[];
}

const isBlock = (node: Node): node is Element => typeof node !== "string" && BLOCK.test(node.type);
const isIn = (scope: Scope, kind: Style["kind"]): boolean => scope.inner.some((style) => style.kind === kind);

class Flattener {
  readonly builder = new DocumentBuilder();
  numbersUsed = 0;
  /** The line breaks owed before the next text, and the quote they lie in. */
  private gap = { size: 0, outer: [] as readonly Style[] };
  private position: "start" | "afterMarker" | "inText" = "start";
  /** Indentation given up after a block at the margin: Markdown would read what follows, indented, as code. */
  private outdent = 0;

  constructor(
    private readonly numbers: number[],
    private readonly canLink: (url: string) => boolean,
  ) {}

  /** `spacing` is the number of line breaks between the blocks. */
  blocks(nodes: Node[], scope: Scope, spacing: number): void {
    let afterBlock = false;
    for (const [index, node] of nodes.entries()) {
      const block = isBlock(node);
      if (index > 0 && (block || afterBlock)) this.separate(spacing, scope);
      if (block && scope.depth < MAX_DEPTH) this.block(node, { ...scope, depth: scope.depth + 1 });
      else this.inline([node], scope);
      afterBlock = block;
    }
  }

  private block(element: Element, scope: Scope): void {
    const children = childrenOf(element);
    switch (element.type) {
      case "p":
        this.inline(children, scope);
        break;
      case "hr":
        this.write(RULE, scope);
        break;
      case "ul":
      case "ol":
        this.list(element, scope);
        break;
      case "pre":
        this.codeBlock(textOf(children), restore(element.props.language ?? ""), scope);
        break;
      case "table":
        this.codeBlock(layOutTable(element), "", scope);
        break;
      case "blockquote":
        this.leaveMarkerLine(scope);
        this.blocks(children, { ...scope, indent: 0, outer: [scope.outer[0] ?? { kind: "quote" }] }, 2);
        this.separate(2, scope);
        this.outdent = scope.indent;
        break;
      default:
        this.inline(children, { ...scope, inner: [{ kind: "heading", level: Number(element.type[1]) }] });
    }
  }

  private codeBlock(code: string, info: string, scope: Scope): void {
    if (code.trim() === "") return;
    const language = /^[\w+#.-]{1,32}$/.test(info) ? info : "";
    this.leaveMarkerLine(scope);
    this.write(code.trimEnd(), { ...scope, indent: 0, inner: [{ kind: "codeBlock", language }] });
    this.outdent = scope.indent;
  }

  private list(list: Element, scope: Scope): void {
    const items = childrenOf(list) as Element[];
    const loose = items.some((item) => childrenOf(item).some((child) => isBlock(child) && child.type === "p"));
    const spacing = loose ? 2 : 1;
    let number = (list.props.start ?? 1) - 1;
    let previous: number | undefined;
    for (const [index, item] of items.entries()) {
      if (index > 0) {
        this.position = "inText";
        this.separate(spacing, scope);
      }
      let marker = "- ";
      if (list.type === "ol") {
        const written = this.numbers[this.numbersUsed++];
        number = written === undefined || written === previous ? number + 1 : written;
        previous = written;
        marker = `${number}. `;
      }
      const box = item.props.checked === undefined ? "" : item.props.checked ? "☑ " : "☐ ";
      const indent = this.startLine(scope);
      this.builder.add(indent + marker + box, [...scope.outer, { kind: "marker" }]);
      this.position = "afterMarker";
      this.blocks(childrenOf(item), { ...scope, indent: scope.indent + marker.length }, spacing);
    }
    this.position = "inText";
  }

  private inline(nodes: Node[], scope: Scope): void {
    for (const node of nodes) {
      if (typeof node === "string") this.text(restore(node), scope);
      else if (node.type === "br") this.text("\n", scope);
      else if (scope.depth >= MAX_DEPTH) this.text(textOf([node]), scope);
      else this.styled(node, { ...scope, depth: scope.depth + 1 });
    }
  }

  private styled(element: Element, scope: Scope): void {
    const emphasis = EMPHASIS[element.type];
    // Most dialects write a heading as bold.
    const inHeading = isIn(scope, "heading");
    if (emphasis) {
      const redundant = isIn(scope, emphasis.kind) || (emphasis === BOLD && inHeading);
      this.inline(childrenOf(element), redundant ? scope : { ...scope, inner: [...scope.inner, emphasis] });
    } else if (element.type === "code") {
      // Emphasis closes around code. A link or heading cannot, since the code may be all of it, so there it is text.
      const inner = inHeading || isIn(scope, "link") ? scope.inner : [CODE];
      this.write(textOf([element]).replaceAll("\n", " "), { ...scope, inner });
    } else {
      this.link(element, scope);
    }
  }

  private link(element: Element, scope: Scope): void {
    const target = targetOf(element);
    const url = target.replace(/[\s\p{Cc}<>"`]/gu, encodeURIComponent);
    const label = labelOf(element);
    const text = textOf(label);
    if (/^(?:https?:\/\/|mailto:)./i.test(target) && !isIn(scope, "link") && this.canLink(url)) {
      this.inline(text.trim() === "" ? [url] : label, { ...scope, inner: [...scope.inner, { kind: "link", url }] });
    } else {
      this.inline(label, scope);
      this.write(targetSuffix(text, target), scope);
    }
  }

  private text(text: string, scope: Scope): void {
    if (text !== "\n") this.write(text, scope);
    else if (isIn(scope, "heading")) this.write(" ", scope);
    else this.write(`\n${this.indentation(scope)}`, scope);
  }

  private write(text: string, scope: Scope): void {
    if (text === "") return;
    this.builder.add(this.startLine(scope), scope.outer);
    this.builder.add(text, scope.outer.concat(scope.inner));
    this.position = "inText";
  }

  /** Asks for line breaks, which are written only if more text follows. */
  private separate(size: number, { outer }: Scope): void {
    if (this.position !== "inText") return;
    const leftQuote = this.gap.size > 0 && this.gap.outer.length === 0;
    this.gap = { size: Math.max(size, this.gap.size), outer: leftQuote ? [] : outer };
  }

  /** Quotes and code blocks need whole lines, so they cannot follow a list marker or stay indented. */
  private leaveMarkerLine(scope: Scope): void {
    if (this.position === "afterMarker") this.position = "inText";
    this.separate(1, scope);
  }

  /** Writes the line breaks owed, and gives the indentation that must follow them. */
  private startLine(scope: Scope): string {
    if (this.gap.size === 0) return "";
    this.builder.add("\n".repeat(this.gap.size), this.gap.outer);
    this.gap.size = 0;
    return this.indentation(scope);
  }

  private indentation({ indent }: Scope): string {
    this.outdent = Math.min(this.outdent, indent);
    return " ".repeat(indent - this.outdent);
  }
}

/** Parses Markdown into text and spans. A link whose address `canLink` refuses is written out as text. */
export function flatten(source: string, canLink: (url: string) => boolean): Document {
  const prepared = prepare(source);
  const tree = parse(prepared);
  const walk = (numbers: number[]): Flattener => {
    const flattener = new Flattener(numbers, canLink);
    flattener.blocks(tree, { depth: 0, indent: 0, outer: [], inner: [] }, 2);
    return flattener;
  };
  const result = walk(prepared.numbers);
  // The written numbers miss lists inside quotes. Then they cannot be matched to items, and each list counts up.
  return (result.numbersUsed === prepared.numbers.length ? result : walk([])).builder.document;
}
