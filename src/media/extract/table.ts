/** One row of a Markdown table, on one line whatever its cells hold. */
export function tableRow(cells: readonly string[]): string {
  const escaped = cells.map((cell) => cell.replaceAll("|", "\\|").replace(/\r\n?|\n/g, "<br>"));
  return `| ${escaped.join(" | ")} |\n`;
}
