// Rewrites the reference at the end of docs/configuration.md from the schema.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { groups } from "../src/config/schema.ts";
import { header } from "../src/config/suggest.ts";
import { bare, OTHER_NAMES, sectionShapes } from "../src/config/tables.ts";
import { secretRule } from "../src/contract/index.ts";

export const PAGE = join(import.meta.dir, "../docs/configuration.md");
const MARK = "<!-- Written by `bun scripts/config-reference.ts` from here on. -->";

const code = (value) => `\`${JSON.stringify(value)}\``;

function row([key, setting]) {
  const { success, data } = setting.safeParse(undefined);
  const fallback = !success ? "required" : data === undefined || data === "" ? "" : code(data);
  const choices = bare(setting).options?.map(code).join(", ");
  const meaning = [
    setting.description.replaceAll('"*"', '`"*"`'),
    choices && `One of ${choices}.`,
    secretRule(setting) && "Takes a [secret](#secrets).",
  ];
  return `| \`${key}\` | ${fallback} | ${meaning.filter(Boolean).join(" ")} |`;
}

export function withReference(page) {
  const tables = [
    ...Object.entries(groups).map(([group, { shape }]) => [header(group, "NAME"), shape]),
    ...sectionShapes().map(([name, shape]) => [`[${name}]`, shape]),
  ].map(([title, shape]) =>
    [`### \`${title}\`\n`, "| Key | Default | Meaning |", "|---|---|---|", ...Object.entries(shape).map(row)].join(
      "\n",
    ),
  );
  const otherNames = [
    "### Other names\n\nThese work, with a warning. Giving a key under both names is an error.\n",
    "| Written | Read as |\n|---|---|",
    ...OTHER_NAMES.entries().map(([other, key]) => `| \`${other}\` | \`${key}\` |`),
  ].join("\n");
  return `${page.split(MARK)[0]}${[MARK, ...tables, otherNames].join("\n\n")}\n`;
}

if (import.meta.main) writeFileSync(PAGE, withReference(readFileSync(PAGE, "utf8")));
