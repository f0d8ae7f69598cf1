import mammoth from "mammoth";
import { Unreadable } from "./job.ts";
import { tableRow } from "./table.ts";

/** The parts of mammoth's document tree that are read here. It publishes no types for them. */
interface Element {
  type: string;
  children?: Element[];
  value?: string;
  styleId?: string | null;
  styleName?: string | null;
  numbering?: { level: string; isOrdered: boolean } | null;
  isStrikethrough?: boolean;
  verticalAlignment?: string;
  href?: string;
  altText?: string;
  checked?: boolean;
  colSpan?: number;
  rowSpan?: number;
  commentId?: string;
}

interface Document extends Element {
  notes: { resolve(reference: Element): { body: Element[] } | null };
  comments: { commentId: string; body: Element[] }[];
}

/** Word's own limit. */
const MOST_COLUMNS = 63;
const DEEPEST_LEVEL = 8;

export async function* readDocx(path: string): AsyncGenerator<string> {
  let text = "";
  const { messages } = await mammoth.convertToHtml(
    { buffer: Buffer.from(await Bun.file(path).arrayBuffer()) },
    {
      externalFileAccess: false,
      includeEmbeddedStyleMap: false,
      // The tree is all that is wanted. With it emptied, no HTML is made and no picture is unpacked.
      transformDocument: (document: Document): Document => {
        text = new Markdown(document).blocks(document.children);
        return { ...document, children: [] };
      },
    },
  );
  if (!/\S/.test(text.replaceAll("[image]", ""))) throw new Unreadable("no-text");
  if (messages.some(({ message }) => /element was ignored: .*(oMath|altChunk)/.test(message))) {
    yield "[This document has equations or embedded parts that are left out here.]\n\n";
  }
  yield `${text}\n`;
}

class Markdown {
  readonly #document: Document;
  /** The last number at each level of the current list. */
  #numbers: number[] = [];

  constructor(document: Document) {
    this.#document = document;
  }

  blocks(elements: Element[] = [], separator = "\n\n"): string {
    return elements
      .map((element) => this.#element(element).trimEnd())
      .filter(Boolean)
      .join(separator);
  }

  #element(element: Element): string {
    switch (element.type) {
      case "text":
        return element.value ?? "";
      case "tab":
        return "\t";
      case "break":
        return "\n";
      case "checkbox":
        return element.checked ? "[x]" : "[ ]";
      case "image":
        return element.altText ? `[image: ${element.altText}]` : "[image]";
      case "paragraph":
        return this.#paragraph(element);
      case "table":
        return this.#table(element);
      case "run":
        return this.#run(element);
      case "hyperlink": {
        const text = this.#inline(element);
        return element.href && element.href !== text ? `[${text}](${element.href})` : text;
      }
      case "noteReference":
        return this.#aside("note", this.#document.notes.resolve(element)?.body);
      case "commentReference":
        return this.#aside("comment", this.#document.comments.find((it) => it.commentId === element.commentId)?.body);
      default:
        return this.#inline(element);
    }
  }

  #inline({ children = [] }: Element): string {
    return children.map((child) => this.#element(child)).join("");
  }

  /** In place, since a reader who is given one page at a time would not see the end. */
  #aside(kind: string, body?: Element[]): string {
    return ` [${kind}: ${new Markdown(this.#document).blocks(body, " ").trim()}]`;
  }

  /** Only the formatting that changes the meaning: 10² is not 102, and what is struck out does not hold. */
  #run(run: Element): string {
    const text = this.#inline(run);
    if (!run.children?.some(({ type }) => type === "text") || !text.trim()) return text;
    const raised = run.verticalAlignment === "superscript" ? `^${text}^` : text;
    return run.isStrikethrough ? `~~${raised}~~` : raised;
  }

  #paragraph(paragraph: Element): string {
    const text = this.#inline(paragraph);
    if (!text.trim()) return "";
    const heading = /^(?:heading ?([1-9])|title)$/i.exec(paragraph.styleName ?? paragraph.styleId ?? "");
    if (heading || !paragraph.numbering) this.#numbers = [];
    if (heading) return `${"#".repeat(Number(heading[1] ?? 1))} ${text}`;
    if (!paragraph.numbering) return text;
    const level = Math.min(Math.max(Number(paragraph.numbering.level) || 0, 0), DEEPEST_LEVEL);
    const number = paragraph.numbering.isOrdered ? (this.#numbers[level] ?? 0) + 1 : 0;
    this.#numbers.length = level;
    this.#numbers.push(number);
    return `${"  ".repeat(level)}${number ? `${number}.` : "-"} ${text}`;
  }

  #table({ children: rows = [] }: Element): string {
    /** For each column, the first row that no merged cell from above reaches. */
    const freeFrom: number[] = [];
    const lines = rows.map(({ children: cells = [] }, row) => {
      const texts: string[] = [];
      const passMerged = (): void => {
        while ((freeFrom[texts.length] ?? 0) > row) texts.push("[as above]");
      };
      for (const { type, children, colSpan = 1, rowSpan = 1 } of cells) {
        if (type !== "tableCell") continue;
        passMerged();
        for (let part = 0; part < Math.min(colSpan || 1, MOST_COLUMNS); part++) {
          freeFrom[texts.length] = row + rowSpan;
          texts.push(part === 0 ? this.blocks(children, "\n") : "");
        }
      }
      passMerged();
      return texts.length > 0 ? tableRow(texts) : "";
    });
    return lines.join("");
  }
}
