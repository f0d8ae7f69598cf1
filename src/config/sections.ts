import { parse, stringify } from "@decimalturn/toml-patch";
import { blocksOf } from "./lines.ts";
import { rewrite } from "./rewrite.ts";
import { tablesIn, type Values, valueAt } from "./tables.ts";

/**
 * `rewrite`, but for two changes that the patcher gets wrong. It cannot add a first link, and puts a later one below
 * the next table's comment. With a table it removes every comment that follows.
 */
export function rewriteSections(text: string, change: (document: Values) => void): string {
  const after = read(text);
  const [had, tablesBefore] = [[...linksOf(after)], countTables(after)];
  change(after);
  const has = linksOf(after);
  let draft: string | undefined;
  if (has.length > had.length && !hasInlineLinks(text)) draft = withLink(text, has.at(-1));
  else if (countTables(after) < tablesBefore) draft = withoutRemoved(text, had, after);
  return draft !== undefined && Bun.deepEquals(read(draft), after) ? draft : rewrite(text, change);
}

function countTables(document: Values): number {
  return Object.values(document).flatMap(tablesIn).length;
}

function hasInlineLinks(text: string): boolean {
  return [...blocksOf(text)].some(({ block }) => "equals" in block && block.key.value[0] === "links");
}

function read(text: string): Values {
  return parse(text, { integersAsBigInt: "asNeeded" });
}

function linksOf({ links }: Values): unknown[] {
  return Array.isArray(links) ? links : [];
}

function withLink(text: string, link: unknown): string {
  const newLine = text.includes("\r\n") ? "\r\n" : "\n";
  const rows = Object.keys(link as Values).length > 0 ? stringify(link, { bracketSpacing: false, newLine }) : "";
  return [text.endsWith("\n") ? text : text + newLine, "[[links]]", rows].join(newLine);
}

/** Only a table's own lines go, with the blank one before them. Any comment around it may be about something else. */
function withoutRemoved(text: string, hadLinks: unknown[], after: Values): string {
  const links = linksOf(after);
  const removedLink =
    links.length < hadLinks.length && hadLinks.findIndex((link, at) => !Bun.deepEquals(link, links[at]));
  const mark = text.startsWith("\uFEFF") ? "\uFEFF" : "";
  const lines = text.slice(mark.length).split(/(?<=\n)/);
  for (const { block, path } of blocksOf(text)) {
    const isRemoved = path[0] === "links" ? path[1] === removedLink : valueAt(after, path) === undefined;
    if (!("items" in block) || !isRemoved) continue;
    const first = block.key.loc.start.line - 1;
    const last = block.items.findLast((row) => "equals" in row) ?? block.key;
    lines.fill("", lines[first - 1]?.trim() === "" ? first - 1 : first, last.loc.end.line);
  }
  return mark + lines.join("");
}
