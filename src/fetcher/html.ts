export interface PageText {
  title: string;
  description: string;
  text: string;
}

const UNREAD = "title, script, style, noscript, template, svg, iframe, nav, select";
const BLOCKS =
  "p, div, br, hr, li, dt, dd, tr, pre, h1, h2, h3, h4, h5, h6, table, blockquote, figcaption, section, article, " +
  "header, footer, main, aside";

/** What a reader sees of a page, with a line for each block. */
export function textOfHtml(html: string): PageText {
  const decode = entityDecoder();
  const meta = new Map<string, string>();
  const lines: string[] = [];
  let title = "";
  let titles = 0;
  let line = "";
  let preformatted = false;
  const endLine = (): void => {
    const text = preformatted ? decode(line).trimEnd() : squeeze(decode(line));
    if (text) lines.push(text);
    line = "";
    preformatted = false;
  };

  new HTMLRewriter()
    .on("meta[content]", {
      element(element) {
        const name = (element.getAttribute("property") ?? element.getAttribute("name") ?? "").toLowerCase();
        if (!meta.has(name)) meta.set(name, element.getAttribute("content") ?? "");
      },
    })
    // A drawing may have titles of its own.
    .on("svg title", { text: (chunk) => void chunk.remove() })
    .on("title", {
      element: () => void titles++,
      text(chunk) {
        if (titles === 1 && !chunk.removed) title += chunk.text;
      },
    })
    .on(UNREAD, { text: (chunk) => void chunk.remove() })
    .on(BLOCKS, {
      element(element) {
        endLine();
        if (element.canHaveContent) element.onEndTag(endLine);
      },
    })
    .on("td, th", {
      element() {
        if (line) line += " | ";
      },
    })
    .on("pre", {
      text() {
        preformatted = true;
      },
    })
    .onDocument({
      text(chunk) {
        if (!chunk.removed && (line || preformatted || chunk.text.trim())) line += chunk.text;
      },
    })
    .transform(html);
  endLine();

  return {
    title: squeeze(decode(meta.get("og:title") || title)),
    description: squeeze(decode(meta.get("og:description") || meta.get("description") || "")),
    text: lines.join("\n"),
  };
}

function squeeze(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}

/** HTMLRewriter leaves character references as they are. The runtime's Markdown parser has the whole table of them. */
function entityDecoder(): (text: string) => string {
  const known = new Map<string, string>();
  return (text) =>
    text.replace(/&#?[a-z0-9]{1,32};/gi, (entity) => {
      const character = known.get(entity) ?? Bun.markdown.render(entity, {});
      known.set(entity, character);
      return character;
    });
}
