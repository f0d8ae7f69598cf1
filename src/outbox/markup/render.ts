import { type Dialect, plainDialect, type TextLimit } from "../../contract/index.ts";
import { type Document, writeSlice } from "./document.ts";
import { flatten } from "./flatten.ts";
import { split } from "./split.ts";

export interface RenderedPart {
  markup: string;
  /** The same content with no markup, for when the platform refuses `markup`. */
  plain: string;
}

export function measure(text: string, unit: TextLimit["unit"]): number {
  if (unit === "utf16") return text.length;
  if (unit === "bytes") return Buffer.byteLength(text);
  let count = 0;
  for (const _ of text) count++;
  return count;
}

const wellFormed = (text: string): string => text.toWellFormed().replaceAll("\0", "\ufffd");

function fits({ markup, plain }: RenderedPart, { size, unit, countsMarkup }: TextLimit): boolean {
  return measure(plain, unit) <= size && (!countsMarkup || measure(markup, unit) <= size);
}

function renderDocument(document: Document, dialect: Dialect, limit: TextLimit): RenderedPart[] {
  const asText = (start: number, end: number): RenderedPart => {
    const plain = document.text.slice(start, end);
    return { markup: dialect.text(plain), plain };
  };
  const ifFitting = (part: RenderedPart): RenderedPart | undefined => (fits(part, limit) ? part : undefined);
  return split(document, limit.size, {
    styled: (start, end) => {
      const { markup, styles } = writeSlice(document, start, end, dialect);
      if (dialect !== plainDialect && styles > (limit.styles ?? styles)) return undefined;
      return ifFitting({ markup, plain: writeSlice(document, start, end, plainDialect).markup });
    },
    unstyled: (start, end) => ifFitting(asText(start, end)),
    force: asText,
  });
}

/** Turns a model's Markdown into messages that are each valid alone and within the limit. Blank source gives none. */
export function renderMarkdown(source: string, dialect: Dialect, limit: TextLimit): RenderedPart[] {
  if (source.trim() === "") return [];
  const text = wellFormed(source);
  const asWritten = { markup: text, plain: text };
  if (dialect.keepsSource && fits(asWritten, limit)) return [asWritten];

  // Every piece of a link repeats its address, which must therefore leave room for text.
  const half = { ...limit, size: limit.size / 2 };
  const canLink = (url: string): boolean =>
    limit.styles !== 0 && fits({ markup: dialect.link("", url), plain: plainDialect.link("", url) }, half);
  const document = flatten(text, canLink);
  if (document.text.trim() === "") return renderDocument({ text, spans: [] }, dialect, limit);
  return renderDocument(limit.styles === 0 ? { ...document, spans: [] } : document, dialect, limit);
}

/** Splits text that must not be parsed. */
export function splitPlain(text: string, limit: TextLimit): string[] {
  return renderDocument({ text: wellFormed(text), spans: [] }, plainDialect, limit).map((part) => part.plain);
}
