import { readFileSync } from "node:fs";
import { basename } from "node:path";
import * as z from "zod";
import type { Finding } from "../contract/index.ts";
import { messageOf } from "../runtime/errors.ts";
import { shorten } from "../runtime/text.ts";
import { issuesOf } from "./definition.ts";
import { fail, filesIn, fixtureFolder, notAtHand, orElse, type Subject, warning } from "./subject.ts";
import { withSample } from "./surface.ts";

const FORM = 'A fixture is { "description", "settings"?, "payload", "events" }.';

const fixtureShape = z.strictObject({
  description: z.string().min(1),
  settings: z.looseObject({}).optional(),
  payload: z.json(),
  events: z.array(z.looseObject({ type: z.string() })),
});

export const fixtureFiles = (subject: Subject): string[] =>
  subject.home ? filesIn(fixtureFolder(subject), "*.json") : [];

/** Where two JSON values first differ. */
function difference(actual: unknown, expected: unknown, path: string): string | undefined {
  if (Bun.deepEquals(actual, expected, true)) return undefined;
  const show = (value: unknown): string => shorten(JSON.stringify(value) ?? "absent", 120);
  const here = `${path} is ${show(actual)}, not ${show(expected)}`;
  if (!actual || !expected || typeof actual !== "object" || typeof expected !== "object") return here;
  const [got, wanted] = [new Map(Object.entries(actual)), new Map(Object.entries(expected))];
  const keys = new Set([...wanted.keys(), ...got.keys()]).values();
  return keys.map((key) => difference(got.get(key), wanted.get(key), `${path}.${key}`)).find(Boolean) ?? here;
}

async function checkFixture({ definition }: Subject, file: string): Promise<Finding[]> {
  const failed = (why: string, cure: string): Finding[] => [fail(`${basename(file)}: ${why}`, cure)];
  let json: unknown;
  try {
    json = JSON.parse(readFileSync(file, "utf8"));
  } catch {
    return failed("it cannot be read as JSON", FORM);
  }
  const { data: fixture, error } = fixtureShape.safeParse(json);
  if (!fixture) return failed(issuesOf(error, "fixture").join("; "), FORM);

  const cure = "Mend translate, or the fixture if the adapter is right.";
  const compare: Parameters<typeof withSample<Finding[]>>[1] = ({ adapter }) => {
    if (!adapter.translate) return failed("the adapter has no translate", "Add it, from the code that listen uses.");
    // Events are stored as JSON, so that is the form which counts.
    const events = JSON.parse(JSON.stringify(adapter.translate(fixture.payload) ?? null));
    const differs = difference(events, fixture.events, "events");
    return differs ? failed(differs, cure) : [];
  };
  return withSample(definition, compare, fixture).catch((error) => failed(`it threw: ${messageOf(error)}`, cure));
}

export async function checkFixtures(subject: Subject): Promise<Finding[]> {
  if (!subject.home) return [notAtHand("its fixtures are")];
  const files = fixtureFiles(subject);
  if (files.length === 0) return [warning(`there are none in ${fixtureFolder(subject)}`, `Add some. ${FORM}`)];
  const findings: Finding[] = [];
  for (const file of files) findings.push(...(await checkFixture(subject, file)));
  return orElse(findings, `${files.length} of ${files.length} payloads translate as recorded`);
}
