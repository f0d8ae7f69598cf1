import { afterAll } from "bun:test";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { readConfig, resolveConfig } from "../../src/config/load.ts";
import { secret } from "../../src/contract/index.ts";
import { Redactor } from "../../src/runtime/redactor.ts";

export const definitions = [
  {
    type: "pigeon",
    settings: z.strictObject({
      token: secret("Token.", { required: true, format: { pattern: /^\d+:\w+$/, expected: "a pigeon token" } }),
      mode: z.enum(["poll", "webhook"]).default("poll"),
      hook_secret: secret("Hook secret."),
    }),
    webhook: { credential: "hook_secret", used: ({ mode }) => mode === "webhook", registers: true },
  },
  { type: "hook", settings: z.strictObject({ secret: secret("Secret.") }), webhook: { credential: "secret" } },
];

export const TOKEN = "7001:AAHx9Qp2LmZ4vT8rK1sW";
export const MODEL = '[models.local]\nbase_url = "http://127.0.0.1:8080/v1"\n';
export const CHANNEL = `[channels.coop]\ntype = "pigeon"\ntoken = "${TOKEN}"\n`;

/** Helpers whose files are removed after the calling test file. */
export function scratch() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "turnpike-config-")));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  const folder = () => mkdtempSync(join(root, "case-"));
  const write = (content, file = join(folder(), "config.toml")) => {
    writeFileSync(file, content);
    return file;
  };
  const load = async (text, { env = {}, stored = {}, redactor = new Redactor(), file } = {}) =>
    resolveConfig(await readConfig(write(text, file), definitions), {
      env,
      stored: async (name) => stored[name],
      redactor,
    });
  const refusal = (content) =>
    readConfig(write(content), definitions).then(
      () => Promise.reject(new Error("The config was accepted")),
      (error) => error,
    );
  return { folder, write, load, refusal };
}
