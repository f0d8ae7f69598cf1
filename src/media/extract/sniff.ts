import { extname } from "node:path";
import { fileTypeFromBlob } from "file-type";
import { type Identity, type Job, UNKNOWN } from "./job.ts";

/** A compound file is Office's old container: an XLS or DOC file, or any newer one that has a password. */
export type DocumentFormat = "text" | "pdf" | "docx" | "xlsx" | "compound";
type Format = DocumentFormat | "image" | "audio" | "utf16" | "cut-off" | "empty" | "other";
type Sniffed = Identity & { format: Format };

/** A file's extension and declared type, in lower case. */
type Hints = readonly [extension: string, type: string];

const HEAD_BYTES = 8192;
/** Enough for a zip's closing record with the longest comment, and for the list of an Office file's parts. */
const TAIL_BYTES = 256 * 1024;

const OFFICE = "application/vnd.openxmlformats-officedocument";
const ZIPPED = [
  { format: "docx", named: /^do[ct][xm]$/, folder: "word/", mimeType: `${OFFICE}.wordprocessingml.document` },
  { format: "xlsx", named: /^xl[st][xm]$/, folder: "xl/", mimeType: `${OFFICE}.spreadsheetml.sheet` },
] as const;

const TEXT_TYPES = new Map([
  ["csv", "text/csv"],
  ["tsv", "text/tab-separated-values"],
  ["md", "text/markdown"],
  ["json", "application/json"],
]);

const AUDIO_EXTENSION = /^(aac|amr|awb|m4a|mp3|oga|ogg|opus|pcm|silk|slk|spx|wav|weba)$/;
/** Containers whose first bytes are the same with and without a picture. */
const AUDIO_CONTAINERS = new Map([
  ["mp4", "audio/mp4"],
  ["3gp", "audio/3gpp"],
  ["3g2", "audio/3gpp2"],
  ["webm", "audio/webm"],
  ["mkv", "audio/matroska"],
  ["ogx", "audio/ogg"],
]);

/** Says what a file is by its bytes. Its name and declared type only settle what those leave open. */
export async function sniff({ input, name, declaredType = "" }: Job): Promise<Sniffed> {
  const file = Bun.file(input);
  const head = Buffer.from(await file.slice(0, HEAD_BYTES).bytes());
  if (head.length === 0) return { ...UNKNOWN, format: "empty" };
  const start = head.toString("latin1");
  const hints: Hints = [extname(name).slice(1).toLowerCase(), declaredType.replace(/;.*/s, "").trim().toLowerCase()];

  // Text comes before signatures, some of which are so short that a table headed "BMI" would be a bitmap.
  const textual = isTextual(head);
  const text = { kind: "file", mimeType: textType(hints), format: "text" } as const;
  const pdfAt = start.slice(0, 1024).search(/%PDF-\d/);
  const pdf = { kind: "file", mimeType: "application/pdf", format: "pdf" } as const;
  if (pdfAt >= 0 && start.slice(0, pdfAt).trim() === "") return pdf;
  if (/^.?#!SILK_V3/s.test(start)) return { kind: "audio", mimeType: "audio/silk", format: "audio" };
  if (start.startsWith("#!AMR")) return { kind: "audio", mimeType: "audio/amr", format: "audio" };
  if (start.startsWith("{\\rtf")) return { kind: "file", mimeType: "application/rtf", format: "other" };
  // A stray NUL is forgiven only further down, since the headers of binary formats have them too.
  if (textual && !head.includes(0)) return text;
  if (/^(\xff\xfe|\xfe\xff)/.test(start)) return { ...text, format: "utf16" };

  const zipped = start.startsWith("PK\x03\x04");
  // Not fileTypeFromFile, which imports a package in a way that the executable cannot follow.
  const found = await fileTypeFromBlob(file).catch((error: unknown) => {
    // It unpacks a part of a zip, which fails on one that is cut off.
    if (!zipped) throw error;
  });
  if (zipped) {
    const tail = Buffer.from(await file.slice(Math.max(0, file.size - TAIL_BYTES)).bytes());
    return sniffZip(found ?? { ext: "zip", mime: "application/zip" }, tail, hints);
  }
  const [extension, type] = hints;
  const claimsAudio = type.startsWith("audio/") || AUDIO_EXTENSION.test(extension);
  if (!found) {
    if (pdfAt >= 0) return pdf;
    if (isWideText(head)) return { ...text, format: "utf16" };
    if (!claimsAudio) return textual ? text : { ...UNKNOWN, format: "other" };
    return { kind: "audio", mimeType: /^audio\/[\w.+-]+$/.test(type) ? type : UNKNOWN.mimeType, format: "audio" };
  }
  const mimeType = (claimsAudio && AUDIO_CONTAINERS.get(found.ext)) || found.mime.replace(/;.*/, "");
  if (mimeType.startsWith("audio/")) return { kind: "audio", mimeType, format: "audio" };
  if (mimeType.startsWith("image/")) return { kind: "image", mimeType, format: "image" };
  if (mimeType.startsWith("video/")) return { kind: "video", mimeType, format: "other" };
  return { kind: "file", mimeType, format: found.ext === "cfb" ? "compound" : "other" };
}

function sniffZip(found: { ext: string; mime: string }, tail: Buffer, [extension, type]: Hints): Sniffed {
  const whole = tail.includes("PK\x05\x06");
  // A document that is cut off, or has its parts in an unusual order, is only known to be a zip.
  const office = ZIPPED.find(({ named, folder, mimeType }) => {
    if (found.ext !== "zip") return named.test(found.ext);
    if (!whole) return named.test(extension) || type === mimeType;
    return tail.includes("[Content_Types].xml") && tail.includes(folder);
  });
  if (!office) return { kind: "file", mimeType: found.mime, format: "other" };
  const mimeType = found.ext === "zip" ? office.mimeType : found.mime;
  return { kind: "file", mimeType, format: whole ? office.format : "cut-off" };
}

function textType([extension, type]: Hints): string {
  return TEXT_TYPES.get(extension) ?? ([...TEXT_TYPES.values()].includes(type) ? type : "text/plain");
}

/** Bell, backspace, white space, the end mark of DOS, a terminal's escape and the field separators occur in text. */
function isControl(byte: number): boolean {
  return byte < 7 || (byte > 13 && byte < 26);
}

/** In any encoding that extends ASCII. About one byte in 13 of compressed data is a control. */
function isTextual(head: Buffer): boolean {
  return head.filter(isControl).length <= Math.ceil(head.length / 50);
}

/** UTF-16 with no byte order mark, told from binary data only to give the right reason for refusing it. */
function isWideText(head: Buffer): boolean {
  const little = head.subarray(0, head.length & ~1);
  return [little, Buffer.from(little).swap16()].some((bytes) => {
    const text = bytes.toString("utf16le");
    return /[ -~]{4}|\n/.test(text) && !/[^\P{Cc}\s]|\p{Co}/u.test(text);
  });
}
