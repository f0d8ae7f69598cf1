import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const root = join(import.meta.dir, "../..");

const markdownIn = (folder, recursive) =>
  readdirSync(join(root, folder), { recursive, encoding: "utf8" })
    .filter((name) => name.endsWith(".md"))
    .map((name) => join(folder, name));

/** The text of every page, by its path from the root. */
export const pages = new Map(
  [...markdownIn(".", false), ...markdownIn("docs", true)]
    .sort()
    .map((path) => [path, readFileSync(join(root, path), "utf8")]),
);

/** What Markdown's own parser finds in a page, so that a link inside code is no link. */
export function partsOf(text) {
  const parts = { headings: [], links: [], spans: [], blocks: [] };
  const into = (list, part) => (content, meta) => {
    list.push(part(content, meta));
    return content;
  };
  Bun.markdown.render(text, {
    heading: into(parts.headings, (title) => title),
    link: into(parts.links, (_, { href }) => href),
    image: into(parts.links, (_, { src }) => src),
    codespan: into(parts.spans, (span) => span),
    code: into(parts.blocks, (code, meta) => ({ language: meta?.language, code })),
  });
  return parts;
}
