import { expect, spyOn, test } from "bun:test";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { definitions } from "../../adapters/index.ts";
import { fakeClock, until } from "../../kit/index.ts";
import { check } from "../../src/cli/check.ts";
import { addAdmin } from "../../src/config/edit.ts";
import { ExternalModule } from "../../src/config/external-module.ts";
import { readConfig } from "../../src/config/load.ts";
import { changed, folderWith } from "../kit/page.ts";
import { startWorld } from "../support/world.ts";

/** It takes a webhook whose body is the text, and logs each time that it is built and each send. */
const HOOK = `import { plainDialect, sameSecret, secret } from "turnpike";
import * as z from "zod";
import { version } from "./version.ts";

export default {
  type: "hook",
  name: "Hook",
  settings: z.strictObject({ pass: secret("The password."), size: z.int().default(100) }),
  manifest: {},
  webhook: { credential: "pass" },
  load: async () => ({ size }, { channel, log }) => {
    log.info("built " + version);
    return {
      botId: channel,
      capabilities: () => ({ dialect: plainDialect, textLimit: { size, unit: "utf16" }, streaming: "buffered" }),
      webhook: {
        verify: ({ headers }, pass) => sameSecret(headers.get("x-pass"), pass),
        parse: ({ text }) => ({
          events: [{ type: "message", id: text, conversation: { chat: "c", kind: "private" }, sender: { id: "u" }, parts: [{ type: "text", text }] }],
          acknowledge: () => new Response(),
        }),
      },
      send: async (_, { text }) => (log.info("v" + version + " sent " + text), {}),
    };
  },
};
`;
const version = (number) => `export const version = ${number};`;
const FILES = { "hook.ts": HOOK, "version.ts": version(1) };

async function start(files = FILES) {
  const folder = folderWith(files);
  const own = { type: join(folder, "hook.ts"), pass: "env:PASS", agent: "assistant", allow_users: ["*"] };
  const world = await startWorld({ config: { channels: { own } }, env: { PASS: "open-sesame" } });
  const post = async (body, pass = "open-sesame") =>
    (await fetch(world.webhookUrl("hook", "own"), { method: "POST", body, headers: { "x-pass": pass }, proxy: false }))
      .status;
  const logged = (words) => world.logs.filter((line) => line.includes(words)).length;
  return { world, post, logged, folder, write: (name, text) => writeFileSync(join(folder, name), text) };
}

test("it is served under its definition's type, with its secret resolved", async () => {
  const { world, post, logged } = await start();
  expect([await post("forged", "env:PASS"), await post("hello")]).toEqual([401, 200]);
  await until(() => logged("v1 sent re: hello"));
  expect(world.status().channels.find(({ name }) => name === "own")).toMatchObject({ type: "hook" });
});

test("saving a file that it imports restarts its channel alone, and other edits leave it be", async () => {
  const { world, post, logged, write } = await start();
  await world.ask("hi");
  const [other, { definition }] = [world.platform.connections.get("chat"), world.app.channels.get("own").config];
  await world.configure({ channels: { own: { allow_users: ["u"] } } });
  await world.app.liveConfig.addAdmin("own", "u");
  expect([logged("built"), world.app.channels.get("own").config.definition === definition]).toEqual([1, true]);

  await world.clock.advance(10_000);
  write("version.ts", version(2));
  await world.advanceUntil(() => logged("built 2") && world.health("own").state === "waiting");
  await until(() => world.app.channels.get("own").config.definition !== definition);
  await post("again");
  await until(() => logged("v2 sent re: again"));
  expect(world.platform.connections.get("chat")).toBe(other);
});

const edited = (from, to) => ({ "hook.ts": changed(HOOK, from, to) });
const BROKEN = [
  ["is missing", { "hook.ts": undefined }, /hook\.ts, which does not exist/],
  ["lacks a file", { "version.ts": undefined }, /does not compile at .*hook\.ts:3: Could not resolve/],
  ["does not compile", { "version.ts": "\nexport const = ;" }, /does not compile at .*version\.ts:2: Expected/],
  ["throws", { "version.ts": `${version(1)}\ntype A = 1;\nthrow new Error("boom");` }, /at .*version\.ts:3: boom/],
  ["has no default export", { "hook.ts": "export const a = 1;" }, /it has no default export/],
  ["exports something else", { "hook.ts": "export default 7;" }, /no valid definition: it must be an object/],
  ["takes a built-in name", edited('"hook"', '"native"'), /"native", the name of a built-in adapter/],
  ["takes a shared key", edited("size: z", "admins: z"), /settings.admins is a key that every channel has/],
  ["verifies with no secret", edited('credential: "pass"', 'credential: "size"'), /must name a setting made with/],
  [
    "throws in load",
    edited("load: async () =>", "load: async () => null.x, other: () =>"),
    /loading at .*hook\.ts:11: null/,
  ],
  ["throws on its settings", edited('"pass" }', '"pass", used: (s) => s.a.b }'), /settings at .*hook\.ts:10: /],
];

test.each(BROKEN)(
  "one that %s parks only its channel, at start and on reload, until it is mended",
  async (_, change, cause) => {
    const present = Object.entries({ ...FILES, ...change }).filter(([, text]) => text !== undefined);
    const { world, folder, write } = await start(Object.fromEntries(present));
    const parked = { state: "parked", cause: expect.stringMatching(cause), cure: expect.any(String) };
    expect(world.health("own")).toMatchObject(parked);
    expect(world.health("own").cause).toMatch(/config\.toml:\d+: channels\.own\.type names /);
    expect(world.app.liveConfig.current.watchedFiles).toContain(join(folder, Object.keys(change)[0]));

    for (const [name, text] of Object.entries(FILES)) write(name, text);
    await world.app.liveConfig.reload();
    expect(world.health("own").state).toBe("waiting");

    for (const [name, text] of Object.entries(change)) text ? write(name, text) : rmSync(join(folder, name));
    await world.app.liveConfig.reload();
    expect([world.health("own"), world.app.liveConfig.refusal]).toMatchObject([parked, undefined]);
    expect(await world.ask("still here")).toBe("re: still here");
    expect(world.platform.callsOf("listen")).toHaveLength(1);
  },
);

const CONFIG = '[channels.own]\ntype = "./hook.ts"\npass = "open-sesame"\n';

test("one that never finishes loading is given up, and is not waited for again", async () => {
  const folder = folderWith({ ...FILES, "version.ts": `${version(1)} await new Promise(() => {});`, "c.toml": CONFIG });
  const clock = fakeClock();
  const reading = readConfig(join(folder, "c.toml"), definitions, clock);
  await until(() => clock.pending().length);
  await clock.advance(5000);
  const again = await readConfig(join(folder, "c.toml"), (await reading).definitions, clock);
  expect(again.definitions.at(-1).source.fault.message).toBe("did not finish loading within 5 s");
});

test("an endless loop at its top is ended", async () => {
  const module = new ExternalModule(join(folderWith({ "loop.ts": "for (;;);" }), "loop.ts"));
  await module.compile();
  await expect(module.run(() => {}, fakeClock(), 20)).rejects.toThrow("did not finish loading");
});

test("paths that differ only in punctuation are different files", async () => {
  const config = `${CONFIG}[channels.two]\ntype = "./ho-ok.ts"`;
  const folder = folderWith({ ...FILES, "ho-ok.ts": HOOK, "c.toml": config });
  expect((await readConfig(join(folder, "c.toml"), definitions)).settings.channels.two.type).toBe("./ho-ok.ts");
});

async function checked(files) {
  const config = join(folderWith({ ...FILES, "c.toml": CONFIG, ...files }), "c.toml");
  using log = spyOn(console, "log").mockImplementation(() => {});
  const code = await check({ config, json: true, print: true }, definitions);
  return { code, config, ...JSON.parse(log.mock.calls[0][0]) };
}

test("check knows its settings and masks its secrets, and the config can be edited", async () => {
  const { code, config, settings } = await checked({});
  expect([code, settings.channels.own]).toMatchObject([0, { type: "./hook.ts", pass: "********", size: 100 }]);
  await addAdmin(config, definitions, "own", "u");
  expect(await Bun.file(config).text()).toContain("admins");
  expect((await checked({ "c.toml": `${CONFIG}sise = 5` })).errors).toMatchObject([
    { line: 4, key: "channels.own.sise", cure: "Did you mean size?" },
  ]);
});

test("check fails on a broken file unless its channel is off, and shows none of its values", async () => {
  const broken = await checked({ "hook.ts": "(" });
  expect(broken).toMatchObject({ code: 1, errors: [{ line: 2, key: "channels.own.type" }] });
  expect(JSON.stringify(broken)).not.toContain("sesame");
  expect((await checked({ "hook.ts": "(", "c.toml": `${CONFIG}enabled = false` })).code).toBe(0);
});
