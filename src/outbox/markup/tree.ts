import { type Prepared, restore } from "./prepare.ts";

export interface Element {
  type: string;
  props: {
    children?: Node[];
    href?: string;
    src?: string;
    alt?: string;
    language?: string;
    start?: number;
    checked?: boolean;
    align?: string;
  };
}

export type Node = string | Element;

export function parse({ source, tables }: Prepared): Node[] {
  return childrenOf(
    Bun.markdown.react(source, undefined, { noHtmlBlocks: true, noHtmlSpans: true, tables }) as Element,
  );
}

export function childrenOf(node: Node): Node[] {
  return typeof node === "string" ? [] : (node.props.children ?? []);
}

/** Where a link or image points, or "" for any other element. The parser leaves it as it was written. */
export function targetOf({ props }: Element): string {
  return restore(props.href ?? props.src ?? "").replace(/\\([!-/:-@[-`{-~])|&amp;/g, (_, escaped) => escaped ?? "&");
}

/** What to write after a label so that its target shows too. */
export function targetSuffix(label: string, target: string): string {
  return target === "" || target === label ? "" : label.trim() === "" ? target : ` (${target})`;
}

/** All the text in `nodes`, link targets included. It does not recurse, so any depth is safe. */
export function textOf(nodes: Node[]): string {
  const pieces: string[] = [];
  const pending: (Node | { target: string; labelFrom: number })[] = nodes.toReversed();
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    if (typeof next === "string") pieces.push(restore(next));
    else if ("target" in next) pieces.push(targetSuffix(pieces.slice(next.labelFrom).join(""), next.target));
    else if (next.type === "br" || next.type === "li" || next.type === "p") {
      pieces.push("\n");
      for (const child of childrenOf(next).toReversed()) pending.push(child);
    } else {
      const target = targetOf(next);
      if (target) pending.push({ target, labelFrom: pieces.length });
      for (const child of labelOf(next).toReversed()) pending.push(child);
    }
  }
  return pieces.join("");
}

/** An element's children, or an image's description. */
export function labelOf(element: Element): Node[] {
  return element.props.alt ? [element.props.alt] : childrenOf(element);
}
