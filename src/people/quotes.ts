import type { Part } from "../contract/index.ts";
import { SCOPES } from "../memory/memory.ts";

export const EXPORT_NAME = "turnpike-export.json";

// How a memory and a reminder are listed: see memory/lines.ts and notices/times.ts.
const MEMORY = `#\\d+(?= \\((?:${SCOPES.join("|")}), )`;
const REMINDER = "\\b[A-Z0-9]{4}(?= - \\w{3} \\d{4}-\\d\\d-\\d\\d )";
const LISTED = new RegExp(`(${MEMORY}|${REMINDER}).*`, "g");

/**
 * A quote without the records that a command showed to the person, which a model may not be allowed and from which
 * they could never be taken back. The ids stay, so an agent can fetch what it may see.
 */
export function withoutRecords(parts: Part[]): Part[] {
  return parts.map((part): Part => {
    if (part.type === "file" && part.name === EXPORT_NAME) return { type: "unsupported", description: EXPORT_NAME };
    return "text" in part ? { ...part, text: part.text.replace(LISTED, "$1 (not shown)") } : part;
  });
}
