import { getDocumentProxy } from "unpdf";
import { characterMap } from "./cmaps.ts";
import { Unreadable } from "./job.ts";

type Pdf = Awaited<ReturnType<typeof getDocumentProxy>>;
type Page = Awaited<ReturnType<Pdf["getPage"]>>;

/** Takes the place of PDF.js's own loader, which would read files or fetch. */
class BuiltInData {
  async fetch({ kind, filename }: { kind: string; filename: string }): Promise<Uint8Array> {
    if (kind !== "cMapUrl") throw new Error("Fonts are not needed to read text.");
    return new TextEncoder().encode(characterMap(filename));
  }
}

export async function* readPdf(path: string): AsyncGenerator<string> {
  const pdf = await getDocumentProxy(await Bun.file(path).bytes(), {
    BinaryDataFactory: BuiltInData,
    cMapPacked: false,
    useWorkerFetch: false,
    useWasm: false,
    verbosity: 0,
  }).catch((error: Error) => {
    throw error.name === "PasswordException" ? new Unreadable("encrypted") : error;
  });
  try {
    let anyText = false;
    let anyDamage = false;
    for (let number = 1; number <= pdf.numPages; number++) {
      const text = await pdf
        .getPage(number)
        .then(textOf)
        .catch(() => undefined);
      anyText ||= /[^\s\ufffd]/.test(text ?? "");
      anyDamage ||= text === undefined;
      const body = text === undefined ? "[This page is damaged.]" : text || "[No text on this page. It may be a scan.]";
      yield `${number > 1 ? "\n" : ""}[Page ${number} of ${pdf.numPages}]\n${body}\n`;
    }
    if (!anyText) throw new Unreadable(anyDamage ? "damaged" : "no-text");
  } finally {
    await pdf.loadingTask.destroy();
  }
}

async function textOf(page: Page): Promise<string> {
  const { items } = await page.getTextContent();
  const text = items.map((item) => ("str" in item ? item.str + (item.hasEOL ? "\n" : "") : "")).join("");
  // What was typed into a form is not a part of the page's own text.
  const fields = (await page.getAnnotations())
    .filter(({ fieldName, fieldValue }) => fieldName && fieldValue?.length)
    .map(({ alternativeText, fieldName, fieldValue }) => `[Field ${alternativeText || fieldName}: ${fieldValue}]`);
  page.cleanup();
  // Some fonts name a Han character by the radical that looks the same, which no search would find.
  return [text.replace(/[\u2f00-\u2fdf]/g, (radical) => radical.normalize("NFKC")), ...new Set(fields)]
    .join("\n")
    .trim();
}
