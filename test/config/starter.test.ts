import { expect, test } from "bun:test";
import { readFileSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { definitions } from "../../adapters/index.ts";
import { readConfig } from "../../src/config/load.ts";
import { writeStarterConfig } from "../../src/config/starter.ts";
import { scratch } from "./support.ts";

const { folder, write } = scratch();

test("the starter is private, and valid with or without its examples", async () => {
  const file = join(folder(), "new", "config.toml");
  expect(writeStarterConfig(file)).toBe(true);
  expect([statSync(file).mode & 0o777, statSync(dirname(file)).mode & 0o777]).toEqual([0o600, 0o700]);
  const { text, settings } = await readConfig(file, definitions);
  expect(settings.channels).toEqual({});

  const filled = await readConfig(write(text.replace(/^# /gm, "")), definitions);
  expect(filled.warnings).toEqual([]);
  expect(filled.settings.agents.assistant.model).toBe("local");
  expect(Object.keys(filled.settings.channels)).toEqual(["tg"]);
});

test("it never replaces a file, even an empty one or a broken symlink", () => {
  const [file, link] = [write(""), join(folder(), "config.toml")];
  symlinkSync("nowhere", link);
  expect([writeStarterConfig(file), writeStarterConfig(link)]).toEqual([false, false]);
  expect(readFileSync(file, "utf8")).toBe("");
});
