import type { Row } from "./scenario.ts";

/** A figure, or why there is none. */
export type Cell = number | "skipped" | "failed";

export interface Line extends Row {
  /** `scenario.row` */
  id: string;
  remark?: string;
  /** By subject. One that the scenario does not apply to is absent. */
  figures: Record<string, Cell>;
  verdict?: "met" | "MISSED" | "NOT MEASURED";
}

export function judge({ atMost, atLeast }: Row, figure: Cell): Line["verdict"] {
  if (atMost === undefined && atLeast === undefined) return undefined;
  if (typeof figure !== "number") return "NOT MEASURED";
  return figure <= (atMost ?? Infinity) && figure >= (atLeast ?? -Infinity) ? "met" : "MISSED";
}

function show(figure: Cell = "") {
  if (typeof figure !== "number") return figure;
  return figure.toLocaleString("en", figure >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });
}

function budgetOf({ atMost, atLeast }: Row) {
  if (atMost !== undefined) return atMost === 0 ? "0" : `≤ ${show(atMost)}`;
  return atLeast === undefined ? "" : `≥ ${show(atLeast)}`;
}

/** Markdown that is also readable in a terminal. */
export function table(subjects: string[], lines: Line[]) {
  const head = ["Measure", ...subjects, "Budget", "Verdict"];
  const body = lines.map((line) => [
    `${line.label}${line.unit ? ` (${line.unit})` : ""}${line.remark ? `: ${line.remark}` : ""}`,
    ...subjects.map((subject) => show(line.figures[subject])),
    budgetOf(line),
    line.verdict ?? "",
  ]);
  const widths = head.map((title, column) => Math.max(title.length, ...body.map((cells) => cells[column].length)));
  const isText = (column) => column === 0 || column === head.length - 1;
  const rule = widths.map((width, column) => (isText(column) ? "-" : ":").padStart(width, "-"));
  const pad = (cell, column) => (isText(column) ? cell.padEnd(widths[column]) : cell.padStart(widths[column]));
  return [head, rule, ...body].map((cells) => `| ${cells.map(pad).join(" | ")} |`).join("\n");
}
