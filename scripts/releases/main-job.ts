// What any copy of Turnpike must do, however it got onto the machine.
import assert from "node:assert/strict";
import { join } from "node:path";
import { definitions } from "../../adapters/index.ts";
import { version } from "../../package.json";
import { modelSimulator } from "../../test/simulators/model.ts";
import { telegramSimulator } from "../../test/simulators/telegram.ts";
import { report } from "../support/files.ts";
import { prepareTurnpike } from "../support/turnpike.ts";
import { waitFor } from "../support/wait.ts";

const USER = "5001";
const HOOK = `
import { mark } from "marks";
export const messageSending = ({ text }: { text: string }) => ({ text: text + mark });
`;
// It uses APIs that Turnpike itself never does, which a trimmed executable must still have.
const ADAPTER = `
import { type Definition, plainDialect, z } from "turnpike";
import { yaml } from "marks";
const greeting: string = Bun.YAML.parse(yaml).greeting + (1234.5).toLocaleString("de");
export default {
  type: "pigeon",
  name: "Pigeon",
  settings: z.strictObject({}),
  manifest: { upstream: "None", strategy: "port", testedVersion: "1.0.0", versionRange: "^1.0.0", status: "simulated" },
  sample: {},
  load: async () => (_, context) => ({
    botId: "pigeon",
    capabilities: () => ({
      dialect: plainDialect,
      textLimit: { size: 2000, unit: "utf16", countsMarkup: true },
      streaming: "buffered",
    }),
    async listen({ signal, emit, alive }) {
      alive(600_000);
      const conversation = { chat: "ann", kind: "private" };
      await emit([{ type: "message", id: "1", conversation, sender: { id: "ann" }, parts: [{ type: "text", text: greeting }] }]);
      await new Promise((resolve) => signal.addEventListener("abort", resolve));
    },
    async send(_, { text }) {
      context.log.info("pigeon sent " + text);
      return { id: "2" };
    },
  }),
} satisfies Definition;
`;
const FILES = {
  "hook.ts": HOOK,
  "pigeon.ts": ADAPTER,
  "package.json": '{ "type": "module" }',
  "tsconfig.json": '{ "compilerOptions": { "strict": true } }',
  "node_modules/marks/package.json": '{ "name": "marks", "type": "module", "exports": "./lib/marks.js" }',
  "node_modules/marks/lib/marks.js": 'export const mark = " (hooked)", yaml = "greeting: coo";',
  // Neither of these may be obeyed.
  ".env": "TURNPIKE_CONFIG=elsewhere.toml",
  "bunfig.toml": 'preload = ["./missing.ts"]',
};

/**
 * Starts from the least config there is, and throws unless all goes well. `executable` and `env` are as for
 * `prepareTurnpike`. `emulated` leaves out documents, whose reader is a child that the kernel could not start.
 */
export async function doMainJob(executable, { env, emulated } = {}) {
  await using peers = new AsyncDisposableStack();
  const tg = peers.adopt(telegramSimulator(), (tg) => tg.stop());
  const model = peers.adopt(modelSimulator({ contextTokens: 16_384 }), (model) => model.stop());
  model.respond(({ messages }) => `Heard ${messages.at(-1).content.split("\n").at(-1)}`);
  const channels = { tg: { type: "telegram", token: tg.token, api_url: tg.url, agent: "assistant", admins: [USER] } };
  const config = { models: { local: { base_url: model.url } }, channels };
  const turnpike = peers.use(prepareTurnpike({ executable, config, env }));
  const eventually = (what, look) =>
    waitFor(what, look, { seconds: emulated ? 180 : 30 }).catch((error) => {
      throw new Error([error.message, ...turnpike.logs.map(({ message }) => message)].join("\n"));
    });
  const shown = (pattern) => eventually(pattern, () => tg.messages(USER).some(({ text }) => pattern.test(text)));
  for (const [name, text] of Object.entries(FILES)) await Bun.write(join(turnpike.folder, name), text);

  const url = await turnpike.start();
  assert.ok(turnpike.logs.some(({ message }) => message.startsWith(`Turnpike ${version} `)));
  tg.say({ from: USER, text: "hello" });
  await shown(/^Heard hello$/);
  const status = await turnpike.cli("status", "--json");
  assert.equal(JSON.parse(status.stdout).ok, true, status.stdout);

  const verified = await turnpike.cli("verify");
  assert.equal(verified.code, 0, verified.stdout + verified.stderr);
  for (const { type } of definitions) assert.ok(verified.stdout.includes(type), `${type} is not built in`);

  const page = await (await fetch(url)).text();
  const script = await fetch(new URL(/<script[^>]* src="([^"]+)"/.exec(page)?.[1] ?? assert.fail(page), url));
  assert.match(script.headers.get("content-type"), /javascript/);

  if (!emulated) {
    model.next(({ messages }) => /Sheet 1, line 40/.exec(messages.at(-1).content)?.[0] ?? "Unread");
    tg.say({ from: USER, caption: "Read this.", document: { ...tg.file(report(1)), file_name: "bees.pdf" } });
    await shown(/^Sheet 1, line 40$/);
  }

  const coop = { type: "./pigeon.ts", agent: "assistant", admins: ["ann"] };
  turnpike.writeConfig({ ...config, hooks: { files: ["hook.ts"] }, channels: { ...channels, coop } });
  await eventually("a TypeScript adapter to send what a TypeScript hook wrote", () =>
    turnpike.logs.some(({ message }) => message === "pigeon sent Heard coo1.234,5 (hooked)"),
  );

  const backup = await turnpike.cli("backup", "copy");
  assert.equal(backup.code, 0, backup.stderr);
  assert.equal(await turnpike.kill("SIGTERM"), 0);
}
