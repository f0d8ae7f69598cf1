import type { MediaKind } from "../contract/index.ts";
import { oneLine, shorten } from "../runtime/text.ts";

const LONGEST_NAME = 100;
const SNIFFED_BYTES = 4100;
const UNKNOWN_TYPE = "application/octet-stream";
const MIME_TYPE = /^[\w.+-]{1,40}\/[\w.+-]{1,100}(;[ -~]{1,80})?$/;

/** A sender's file name made safe to show: one short line, with its extension and without folders. */
export function labelOf(claimed: string | undefined, kind: MediaKind): string {
  const path = (claimed ?? "").toWellFormed().replaceAll("\\", "/");
  const name = oneLine(path.slice(path.lastIndexOf("/") + 1)).trim();
  if (/^\.*$/.test(name)) return kind;
  const extension = /\.\w{1,8}$/.exec(name)?.[0] ?? "";
  return shorten(name.slice(0, name.length - extension.length), LONGEST_NAME - extension.length) + extension;
}

/** A sender's type, if it can stand in a header. */
export function typeOf(claimed: string | undefined): string {
  return claimed && MIME_TYPE.test(claimed) ? claimed : UNKNOWN_TYPE;
}

/** Only its first bytes can make a file a picture or a recording. Otherwise its maker or its name says what it is. */
export async function sniffedType(
  content: Blob,
  name: string,
  declared: string,
): Promise<{ kind: MediaKind; mimeType: string }> {
  const [{ fileTypeFromBuffer }, { lookup }] = await Promise.all([import("file-type"), import("mime-types")]);
  const head = await content.slice(0, SNIFFED_BYTES).bytes();
  const sniffed = (await fileTypeFromBuffer(head).catch(() => undefined))?.mime;
  const kind = (["image", "audio", "video"] as const).find((kind) => sniffed?.startsWith(`${kind}/`));
  if (kind) return { kind, mimeType: typeOf(sniffed) };
  return { kind: "file", mimeType: typeOf((declared !== UNKNOWN_TYPE && declared) || lookup(name) || sniffed) };
}
