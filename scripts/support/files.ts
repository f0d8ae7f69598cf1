// Files for a simulated user to send.
import { pdf, png, shown } from "../../test/media/extract/samples.ts";

const LINES_A_PAGE = 40;

/** A JPEG of coloured stripes. */
export function photo(width, height) {
  const stripes = png(width, height, (x) => [(x * 7) % 256, (x * 13) % 256, (x * 29) % 256, 255]);
  return new Bun.Image(stripes).jpeg().bytes();
}

/** A PDF whose every line begins "Sheet N, line N". */
export function report(pages) {
  const line = (page, index) =>
    `(Sheet ${page + 1}, line ${index + 1}: the bees have come through the winter) Tj 0 -16 Td`;
  const lines = (page) => Array.from({ length: LINES_A_PAGE }, (_, index) => line(page, index)).join(" ");
  return pdf(Array.from({ length: pages }, (_, page) => shown(`() Tj ${lines(page)} ()`)));
}
