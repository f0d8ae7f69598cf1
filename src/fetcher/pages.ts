import { MIMEType } from "node:util";
import type { Sections } from "../config/schema.ts";
import { SECOND } from "../runtime/clock.ts";
import { oneLine, shorten } from "../runtime/text.ts";
import type { Tool } from "../tools/tool.ts";
import { FetchError } from "./errors.ts";
import type { GuardedFetcher } from "./guarded.ts";
import { type PageText, textOfHtml } from "./html.ts";

export interface LinkPreview {
  url: string;
  title: string;
  description: string;
}

export interface WebPage extends PageText {
  /** After redirects. */
  url: string;
  /** Reading stopped at `fetch.max_bytes`. */
  cut: boolean;
}

const HTML = /^(text\/html|application\/xhtml\+xml)\s*(;|$)/i;
const TEXT = /^(text\/[\w.+-]+|application\/([\w.-]+\+)?(json|xml))\s*(;|$)/i;
// Chinese puts no space between a link and the punctuation after it.
const LINK = /https?:\/\/[^\s<>"`，。；：！？、（）【】《》「」“”‘’]+/gi;
const MOST_PREVIEWS = 3;
const LONGEST_LINK = 2000;
const LONGEST_SHOWN = { url: 200, title: 150, description: 300 };

/** Reads HTML, plain text, JSON or XML. Fails with a `FetchError`, or with the signal's reason. */
export async function readPage(
  fetcher: GuardedFetcher,
  settings: Sections["fetch"],
  address: string,
  signal: AbortSignal,
  types = TEXT,
): Promise<WebPage> {
  const { url, contentType, body } = await fetcher.fetch(address, {
    maxBytes: settings.max_bytes,
    cut: true,
    timeoutMs: settings.timeout_seconds * SECOND,
    maxRedirects: settings.max_redirects,
    accept: (type) => types.test(type),
    signal,
  });
  const bytes = await body.bytes();
  const cut = bytes.length === settings.max_bytes;
  const charset = new MIMEType(contentType).params.get("charset") || "utf-8";
  let text: string;
  try {
    // As a stream, a character that the cut divided is left out.
    text = new TextDecoder(charset as Bun.Encoding, { fatal: true }).decode(bytes, { stream: cut });
  } catch {
    throw new FetchError("refused", `${new URL(url).host} sent text that cannot be read as ${shorten(charset, 40)}`);
  }
  const page = HTML.test(contentType) ? textOfHtml(text) : { title: "", description: "", text };
  return {
    url,
    title: shown(page.title, "title"),
    description: shown(page.description, "description"),
    text: page.text,
    cut,
  };
}

/** What the first few links in `text` lead to. One that fails or says nothing of itself is left out. */
export async function linkPreviews(
  fetcher: GuardedFetcher,
  settings: Sections["fetch"],
  text: string,
  signal: AbortSignal,
): Promise<LinkPreview[]> {
  const results = await Promise.allSettled(
    linksIn(text).map(async (link) => {
      const { title, description } = await readPage(fetcher, settings, link, signal, HTML);
      return { url: shown(link, "url"), title, description };
    }),
  );
  signal.throwIfAborted();
  return results
    .flatMap((result) => (result.status === "fulfilled" ? [result.value] : []))
    .filter(({ title, description }) => title || description);
}

export function fetchUrlTool(fetcher: GuardedFetcher, settings: () => Sections["fetch"]): Tool {
  return {
    name: "fetch_url",
    source: "fetch_url",
    description: "Read a public web page as text.",
    parameters: { type: "object", properties: { url: { type: "string" } }, required: ["url"] },
    readOnly: true,
    async run({ url }, { signal }) {
      if (typeof url !== "string") return { text: "Give `url` as a string.", failed: true };
      try {
        const { title, description, text, cut } = await readPage(fetcher, settings(), url, signal);
        const pieces = [title, text || description || "[The page has no text.]", cut && "[The rest was not read.]"];
        return { text: pieces.filter(Boolean).join("\n\n") };
      } catch (error) {
        signal.throwIfAborted();
        return {
          text: `Not fetched: ${error instanceof FetchError ? error.message : "unreadable page"}.`,
          failed: true,
        };
      }
    },
  };
}

function shown(text: string, field: keyof LinkPreview): string {
  return shorten(oneLine(text), LONGEST_SHOWN[field]);
}

function linksIn(text: string): string[] {
  const links = new Set<string>();
  for (const [match] of text.matchAll(LINK)) {
    if (match.length <= LONGEST_LINK) links.add(withoutPunctuation(match));
    if (links.size === MOST_PREVIEWS) break;
  }
  return [...links];
}

/** A closing bracket belongs to the link only if the link opened it. */
function withoutPunctuation(link: string): string {
  let unopened = link.split(")").length - link.split("(").length;
  let end = link.length;
  for (; ; end--) {
    const last = link.charAt(end - 1);
    if (last === ")" ? unopened-- <= 0 : !".,;:!?'*]".includes(last)) return link.slice(0, end);
  }
}
