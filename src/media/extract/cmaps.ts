// A PDF that leaves its Chinese, Japanese or Korean font out names one of Adobe's character maps, which unpdf does not
// ship. PDF.js asks for two: from bytes to glyph numbers, and from those to Unicode. As nothing is drawn, any numbering
// will do that both agree on, so they are made here from the runtime's own decoders.

type Range = readonly [first: number, last: number];

/** Numbered from 65,535 downwards, away from Adobe's real numbers. ASCII keeps its real ones, which give its widths. */
const REPERTOIRE: readonly Range[] = [
  [0x00a0, 0x04ff],
  [0x2000, 0x27bf],
  [0x3000, 0x33ff],
  [0x4e00, 0x9fff],
  [0xf900, 0xfaff],
  [0xfe30, 0xffef],
  [0xac00, 0xd7a3],
];

const LEGACY: readonly (readonly [name: RegExp, encoding: Bun.Encoding, codespace: string])[] = [
  [/^GB(K2K|Kp?|pc)?-EUC-|^GBK2K-/, "gbk", "<00> <80> <8140> <fefe>"],
  [/B5(pc)?-/, "big5", "<00> <80> <8140> <fefe>"],
  [/-RKSJ-/, "shift_jis", "<00> <80> <a0> <df> <8140> <9ffc> <e040> <fcfc>"],
  [/^EUC-/, "euc-jp", "<00> <80> <8ea0> <fefe>"],
  [/^KSC(ms|pc)?-(EUC|UHC)-/, "euc-kr", "<00> <80> <8141> <fefe>"],
];

/** A glyph that cannot be named reads as U+FFFD, never as some other character. */
const UNKNOWN_GLYPH = 96;

function hex(value: number): string {
  return `<${value.toString(16).padStart(4, "0")}>`;
}

function glyphNumbers(): Map<number, number> {
  const glyphs = new Map<number, number>();
  let next = 0xffff;
  for (const [first, last] of REPERTOIRE) for (let code = first; code <= last; code++) glyphs.set(code, next--);
  for (let code = 0x20; code < 0x7f; code++) glyphs.set(code, code - 0x1f);
  return glyphs;
}

/** The character map of that name, in Adobe's text form. */
export function characterMap(name: string): string {
  const glyphs = glyphNumbers();
  const codes = Array.from({ length: 0x10000 }, (_, code) => code);
  const map = (codespace: string, kind: string, entries: string[]): string =>
    `/WMode ${name.endsWith("-V") ? 1 : 0} def begincodespacerange ${codespace} endcodespacerange ` +
    `begin${kind} ${entries.join(" ")} end${kind} endcmap`;

  if (/^Adobe-\w+-UCS2$/.test(name)) {
    const characters = new Map([...glyphs].map(([code, glyph]) => [glyph, code]));
    const entries = codes.map((glyph) => `${hex(glyph)} ${hex(characters.get(glyph) ?? 0xfffd)}`);
    return map("<0000> <ffff>", "bfchar", entries);
  }
  if (/^Uni\w+-(UCS2|UTF16)-/.test(name)) {
    const entries = codes.map((code) => `${hex(code)} ${glyphs.get(code) ?? UNKNOWN_GLYPH}`);
    return map("<0000> <ffff>", "cidchar", entries);
  }
  const [, encoding, codespace = "<0000> <ffff>"] = LEGACY.find(([pattern]) => pattern.test(name)) ?? [];
  const decoder = encoding && new TextDecoder(encoding);
  const entries = codes.map((code) => {
    const text = decoder?.decode(code < 256 ? Uint8Array.of(code) : Uint8Array.of(code >> 8, code)) ?? "";
    return `${hex(code)} ${(text.length === 1 && glyphs.get(text.charCodeAt(0))) || UNKNOWN_GLYPH}`;
  });
  return map(codespace, "cidchar", entries);
}
