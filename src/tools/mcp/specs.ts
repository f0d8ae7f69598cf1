import type { Tool as Listed } from "@modelcontextprotocol/client";
import { isTable } from "../../config/tables.ts";
import { shorten } from "../../runtime/text.ts";
import type { Arguments, ToolSpec } from "../tool.ts";

const LONGEST_DESCRIPTION = 2000;
const DEAD_WEIGHT = new Set(["$schema", "$comment", "title"]);
const HOLDS_SCHEMAS = new Set(["items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf", "not"]);
const NAMES_SCHEMAS = new Set(["properties", "patternProperties", "$defs", "definitions"]);

/** Under the server's own names, and in their order rather than the server's, which may vary between starts. */
export function specsOf(listed: Listed[]): ToolSpec[] {
  // Such a tool can be called only as a background task.
  const callable = listed.filter(({ execution }) => execution?.taskSupport !== "required");
  return [...new Map(callable.map((tool) => [tool.name, tool])).values()]
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map(({ name, title, description, inputSchema }) => ({
      name,
      description: shorten((description ?? title ?? "").trim(), LONGEST_DESCRIPTION),
      parameters: { type: "object", properties: {}, ...(slim(inputSchema) as Arguments) },
    }));
}

/** Drops what costs tokens and tells a model nothing. A parameter may itself be called `title`. */
function slim(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(slim);
  if (!isTable(schema)) return schema;
  const kept = Object.entries(schema).filter(([key, value]) => !DEAD_WEIGHT.has(key) && !isNoBound(key, value));
  return Object.fromEntries(
    kept.map(([key, value]) => {
      if (!NAMES_SCHEMAS.has(key) || !isTable(value)) return [key, HOLDS_SCHEMAS.has(key) ? slim(value) : value];
      return [key, Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, slim(inner)]))];
    }),
  );
}

function isNoBound(key: string, value: unknown): boolean {
  return (key === "minimum" || key === "maximum") && Math.abs(Number(value)) >= Number.MAX_SAFE_INTEGER;
}
