import * as z from "zod";
import { textParts } from "../../src/contract/helpers/index.ts";
import type { MediaKind, MediaPart, Part } from "../../src/contract/index.ts";
import { path } from "./api.ts";

const words = z.string().default("");
const element = z.object({
  tag: z.string(),
  text: words,
  href: words,
  language: words,
  user_id: words,
  user_name: words,
  emoji_type: words,
  image_key: words,
  file_key: words,
});
const lines = z.array(z.array(element)).nullish();
const richText = z.object({ title: z.string().nullish(), content: lines, content_v2: lines, elements: lines });
const fields = z.looseObject({ text: words, image_key: words, file_key: words, file_name: z.string().optional() });
const place = z.object({ name: z.string().optional(), latitude: z.coerce.number(), longitude: z.coerce.number() });

export interface Source {
  id: string;
  type: string;
  /** JSON, as a string. */
  content: string;
  /** Writes out the mentions in a text. */
  resolve(text: string): string;
}

function media({ id }: Source, type: MediaKind, key: string, more?: Pick<MediaPart, "name" | "mimeType">): Part {
  const reference = `${path`${id}/resources/${key}`}?type=${type === "image" ? "image" : "file"}`;
  return { type, source: { kind: "reference", reference }, ...more };
}

function wordsOf({ tag, text, href, language, user_id, user_name, emoji_type }: z.output<typeof element>): string {
  if (tag === "a") return text && text !== href ? `${text} (${href})` : href;
  if (tag === "at") return user_id.startsWith("@_") ? user_id : `@${user_name || user_id}`;
  if (tag === "code_block") return `\`\`\`${language.toLowerCase()}\n${text.trimEnd()}\n\`\`\``;
  if (tag === "emotion") return `[${emoji_type}]`;
  return tag === "hr" ? "---" : text;
}

function readRichText(content: object): { text: string; elements: z.output<typeof element>[] } {
  // It is either flat, or under the name of its language.
  const localised = Object.entries(content).find(([key]) => /^[a-z]{2}_[a-z]{2}$/.test(key));
  const rich = richText.parse(localised?.[1] ?? content);
  const rows = (rich.content_v2?.length ? rich.content_v2 : (rich.content ?? rich.elements)) ?? [];
  return {
    text: [rich.title ?? "", ...rows.map((row) => row.map(wordsOf).join(""))].join("\n"),
    elements: rows.flat(),
  };
}

function postParts(source: Source, content: object): Part[] {
  const { text, elements } = readRichText(content);
  const attached = elements.flatMap(({ tag, text, image_key, file_key }) => {
    if (tag === "img") return media(source, "image", image_key);
    if (tag === "media") return media(source, "video", file_key);
    const inMarkdown = tag === "md" ? [...text.matchAll(/(?<=\]\()img_[\w-]+(?=\))/g)] : [];
    return inMarkdown.map(([key]) => media(source, "image", key));
  });
  return [...textParts(source.resolve(text)), ...attached];
}

function read(source: Source): Part[] | undefined {
  const content = fields.parse(JSON.parse(source.content));
  const named = content.file_name ? { name: content.file_name } : {};
  switch (source.type) {
    case "text":
      return textParts(source.resolve(content.text));
    case "post":
      return postParts(source, content);
    case "image":
      return [media(source, "image", content.image_key)];
    case "file":
      return [media(source, "file", content.file_key, named)];
    case "audio":
      return [media(source, "audio", content.file_key, { mimeType: "audio/ogg" })];
    case "media":
      return [media(source, "video", content.file_key, named)];
    case "location": {
      const { name, ...position } = place.parse(content);
      return [{ type: "location", ...position, ...(name && { label: name }) }];
    }
    case "interactive":
      return [{ type: "card", text: source.resolve(readRichText(content).text).trim() }];
    default:
      return undefined;
  }
}

/** Content that cannot be read still has a sender, who is owed an answer or a reason. */
export function partsOf(source: Source): Part[] {
  const unsupported: Part[] = [{ type: "unsupported", description: source.type.replaceAll("_", " ").slice(0, 40) }];
  try {
    return read(source) ?? unsupported;
  } catch {
    return unsupported;
  }
}
