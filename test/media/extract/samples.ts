import { afterAll } from "bun:test";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { crc32, deflateSync, inflateSync } from "node:zlib";
import * as XLSX from "@e965/xlsx";
import { schemas } from "../../../src/config/schema.ts";

/** Returns a maker of jobs, whose files are removed after the calling test file. */
export function jobs() {
  const folder = mkdtempSync(join(tmpdir(), "turnpike-extract-"));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  const defaults = schemas.sections.parse({}).media;
  let count = 0;
  return (content, name = "file", { declaredType, ...limits } = {}) => {
    const input = join(folder, String(++count));
    writeFileSync(input, content);
    return { input, output: `${input}.out`, name, declaredType, limits: { ...defaults, ...limits } };
  };
}

export const latin1 = (text) => Buffer.from(text, "latin1");

/** A zip, or with `fileType` "cfb" a compound file. */
export function container(files, fileType = "zip") {
  const made = XLSX.CFB.utils.cfb_new();
  for (const [name, content] of Object.entries(files)) XLSX.CFB.utils.cfb_add(made, name, Buffer.from(content));
  return Buffer.from(XLSX.CFB.write(made, { type: "buffer", fileType }));
}

const HELVETICA = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>";

/** A font that is not embedded, and has only the name of its character map. */
export const cjkFont = (encoding, ordering) =>
  `<</Type/Font/Subtype/Type0/BaseFont/Song/Encoding/${encoding}/DescendantFonts[<</Type/Font/Subtype/CIDFontType0` +
  `/BaseFont/Song/CIDSystemInfo<</Registry(Adobe)/Ordering(${ordering})/Supplement 2>>` +
  "/FontDescriptor<</Type/FontDescriptor/FontName/Song/Flags 6>>>>]>>";

export const shown = (string) => `BT /F 12 Tf 20 700 Td ${string} Tj ET`;

/** Each page is its content stream: a string, or deflated bytes. */
export function pdf(pages, { font = HELVETICA, trailer = "", page = "" } = {}) {
  const objects = [
    "<</Type/Catalog/Pages 2 0 R>>",
    `<</Type/Pages/Count ${pages.length}/Kids[${pages.map((_, index) => `${4 + index * 2} 0 R`).join(" ")}]>>`,
    font,
    ...pages.flatMap((content, index) => [
      `<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>/Contents ${5 + index * 2} 0 R${page}>>`,
      `<</Length ${content.length}${Buffer.isBuffer(content) ? "/Filter/FlateDecode" : ""}>>\nstream\n${content.toString("latin1")}\nendstream`,
    ]),
  ];
  let text = "%PDF-1.4\n";
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, object] of objects.entries()) {
    table += `${String(text.length).padStart(10, "0")} 00000 n \n`;
    text += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  return latin1(
    `${text}${table}trailer\n<</Size ${objects.length + 1}/Root 1 0 R${trailer}>>\nstartxref\n${text.length}\n%%EOF\n`,
  );
}

const WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"';
export const run = (text, properties = "") => `<w:r><w:rPr>${properties}</w:rPr><w:t>${text}</w:t></w:r>`;
export const paragraph = (text, properties = "") => `<w:p><w:pPr>${properties}</w:pPr>${run(text)}</w:p>`;

export function docx(body, prolog = "") {
  const level = (index, format) => `<w:lvl w:ilvl="${index}"><w:numFmt w:val="${format}"/></w:lvl>`;
  return container({
    "[Content_Types].xml":
      '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"><Override PartName="/word/document.xml" ' +
      'ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>',
    "word/document.xml": `${prolog}<w:document ${WORD}><w:body>${body}</w:body></w:document>`,
    "word/numbering.xml":
      `<w:numbering ${WORD}><w:abstractNum w:abstractNumId="0">${level(0, "decimal")}${level(1, "bullet")}</w:abstractNum>` +
      '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>',
    "word/footnotes.xml": `<w:footnotes ${WORD}><w:footnote w:id="1">${paragraph("Before tax.")}</w:footnote></w:footnotes>`,
  });
}

export const sheet = (rows, extra = {}) => Object.assign(XLSX.utils.aoa_to_sheet(rows), extra);

export function workbook(sheets, bookType = "xlsx", Workbook = undefined) {
  const book = { SheetNames: Object.keys(sheets), Sheets: sheets, Workbook };
  return XLSX.write(book, { type: "buffer", bookType, bookSST: true, cellStyles: true });
}

/** A workbook with one of its parts rewritten, for what the library would never write. */
export function rewritten(xlsx, part, change) {
  const zip = XLSX.CFB.read(xlsx, { type: "buffer" });
  XLSX.CFB.utils.cfb_add(zip, part, Buffer.from(change(Buffer.from(XLSX.CFB.find(zip, part).content).toString())));
  return Buffer.from(XLSX.CFB.write(zip, { type: "buffer", fileType: "zip" }));
}

/** A PNG whose rows are all alike. It may claim a size other than that of its pixels. */
export function png(width, height, rgba, claimed = [width, height]) {
  const word = (value) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const chunk = (type, data) => {
    const body = Buffer.concat([latin1(type), data]);
    return Buffer.concat([word(data.length), body, word(crc32(body))]);
  };
  const row = Buffer.from([0, ...Array.from({ length: width }, (_, x) => rgba(x)).flat()]);
  return Buffer.concat([
    latin1("\x89PNG\r\n\x1a\n"),
    chunk("IHDR", Buffer.concat([...claimed.map(word), Buffer.from([8, 6, 0, 0, 0])])),
    chunk("tEXt", latin1("Comment\0taken at home")),
    chunk("IDAT", deflateSync(Buffer.concat(Array(height).fill(row)))),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

/** The RGBA bytes of a small image's last row. */
export async function lastRow(path) {
  const plain = await new Bun.Image(path).png({ compressionLevel: 0 }).buffer();
  const at = plain.indexOf("IDAT");
  const rows = inflateSync(plain.subarray(at + 4, at + 4 + plain.readUInt32BE(at - 4)));
  return [...rows.subarray(-4 * plain.readUInt32BE(16))];
}
