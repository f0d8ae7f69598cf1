import { existsSync, readFileSync } from "node:fs";
import type { Finding } from "../contract/index.ts";
import type { Redactor } from "../runtime/redactor.ts";
import { fixtureFiles } from "./fixtures.ts";
import { fail, notAtHand, orElse, type Subject, warning } from "./subject.ts";

const CURE = "Revoke it, and put an invented value in its place.";

const KNOWN_FORMS: [what: string, pattern: RegExp][] = [
  ["a private key", /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----/],
  ["a bot token", /(?<!\d)\d{8,12}:AA[\w-]{33}(?![\w-])/],
  ["an API key", /\b(sk-[\w-]{32}|gh[pousr]_\w{36}|xox[abprs]-[\w-]{20}|AKIA[A-Z\d]{16}|AIza[\w-]{35})/],
  ["a signed token", /(?<![\w-])eyJ[\w-]{10,4096}\.eyJ[\w-]{10,4096}\.[\w-]{20}/],
];
const ASSIGNMENT =
  /(?:token|secret|password|(?:api|secret|private)_?key)["']?\s{0,4}[:=]\s{0,4}["'`]([\w+/=.:-]{20,512})["'`]/gi;

/** Words and counted-off digits change between letters and digits far less often than a generated value does. */
function looksGenerated(value: string): boolean {
  const changes = value.match(/[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])/g)?.length ?? 0;
  const decoded = Buffer.from(value.replace(/^[a-z]+_/, ""), "base64").toString("latin1");
  return changes > value.length / 4 && /\d/.test(value) && !/invented|example/i.test(value + decoded);
}

function inLine(line: string, place: string, configured: Redactor): Finding[] {
  if (configured.redact(line) !== line) return [fail(`${place} holds a secret of your config`, CURE)];
  const [what] = KNOWN_FORMS.find(([, pattern]) => pattern.test(line)) ?? [];
  if (what) return [fail(`${place} holds what looks like ${what}`, CURE)];
  return line.matchAll(ASSIGNMENT).some(([, value = ""]) => looksGenerated(value))
    ? [warning(`${place} may hold a secret`, 'If it is real, revoke it. Put the word "invented" in one that is not.')]
    : [];
}

/** Says where a secret is, and never what it is. */
export function checkSecrets(subject: Subject, configured: Redactor): Finding[] {
  if (!subject.home) return [notAtHand("its files are")];
  const harness = subject.harness && existsSync(subject.harness.file) ? [subject.harness.file] : [];
  const files = [...subject.sources, ...harness, ...fixtureFiles(subject)];
  const findings = files.flatMap((file) =>
    readFileSync(file, "utf8")
      .split("\n")
      .flatMap((line, index) => inLine(line, `${file}:${index + 1}`, configured)),
  );
  return orElse(findings, `none was found in its ${files.length} file(s)`);
}
