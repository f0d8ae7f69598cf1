import { describe, expect, test } from "bun:test";
import { chmodSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { EDITABLE, fieldsOf, shapeOf } from "../../src/config/forms.ts";
import { PlatformError } from "../../src/contract/index.ts";
import { MASK } from "../../src/runtime/redactor.ts";
import { webWorld } from "../http/support.ts";
import { until } from "../support/clock.ts";
import { fakePlatform } from "../support/fake-platform.ts";

const HEAD = '[server]\nlisten = "127.0.0.1:0"\n\n[web]\nmodel_servers = []\n';
const written = (world) => Bun.TOML.parse(world.configText());
const modelTable = ({ model }) => `\n[models.local]\nbase_url = "${model.url}"\n`;
const CHAT = '\n[channels.chat]\ntype = "fake"\nadmins = ["mira"]\n';

async function rewritten(world, text) {
  writeFileSync(world.configFile, text);
  await world.app.liveConfig.reload();
  expect(world.app.liveConfig.refusal).toBeUndefined();
  return text;
}

/** The file's bytes, and every stored secret. */
async function stateOf(world) {
  const { secrets } = world.app;
  const stored = await Promise.all(secrets.names().map(async (name) => [name, await secrets.get(name)]));
  return { text: world.configText(), secrets: Object.fromEntries(stored) };
}

async function expectRefused(world, attempt, status, field?) {
  const before = await stateOf(world);
  const { status: given, body } = await attempt();
  expect({ status: given, fields: Object.keys(body.fields ?? {}) }).toEqual({ status, fields: field ? [field] : [] });
  expect(await stateOf(world)).toEqual(before);
  return body;
}

describe("C3: only that setting changes", () => {
  test.each([
    ["LF", (text) => text],
    ["a BOM and CRLF", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
  ])("with %s, comments and order stay, and neither a secret nor its mask is written", async (_, spell) => {
    const world = await webWorld({ env: { TOKEN: "from-the-variable" } });
    const text = `# Our bot\n${HEAD}\n# The team's\n[channels.chat]  # a note\ntoken = "env:TOKEN" # rotated in May\ntype = 'fake'\nallow_from = ["teo"] # old spelling\n\n# Slow\n${modelTable(world).slice(1)}`;
    await rewritten(world, spell(text));
    const change = {
      values: { allow_users: ["ann"], debug: true },
      secrets: { proxy: "http://a:hunter22@127.0.0.1:1" },
    };
    expect((await world.save("channels", "chat", change)).status).toBe(200);
    const added = '["ann"] # old spelling\ndebug = true\nproxy = "secret:chat.proxy"\n';
    expect(world.configText()).toBe(spell(text.replace('["teo"] # old spelling\n', added)));
    expect(world.app.config().channels.get("chat").allow_users).toEqual(["ann"]);
    expect(readdirSync(world.folder).sort()).toEqual([".config.toml.running", "config.toml", "data"]);
  });

  test.each(["\n", "\r\n"])("a table comes and goes with no comment lost or moved (%j)", async (newLine) => {
    const world = await webWorld();
    const link = '\n[[links]]\nchannel = "chat"\nchat = "a"\nagent = "assistant"\n';
    const model = `${modelTable(world)}\n[models.local.extra_body]\nseed = 1\n`;
    const spell = (text) => `\uFEFF${text.replaceAll("\n", newLine)}`;
    const text = `${HEAD}${model}\n# An example\n# [agents.poet]\n${link}\n# The team's${CHAT}# debug = true\n`;
    await rewritten(world, spell(text));
    await world.save("links", "new", { values: { channel: "chat", chat: "b", agent: "assistant" } });
    await world.remove("links", "0");
    await world.remove("models", "local");
    expect(world.configText()).toBe(spell(text.replace(link, "").replace(model, "") + link.replace('"a"', '"b"')));
  });

  test("any prompt is stored as text, and comes back as it was", async () => {
    const world = await webWorld();
    const before = written(world);
    const piece = fc.constantFrom(
      '"',
      "'''",
      '"""',
      "\\",
      "\n",
      "\r\n",
      "[hooks]",
      "#",
      "\t",
      "\u0001",
      "\u007f",
      "好",
      "😀",
    );
    const prompts = fc.array(piece, { maxLength: 8 }).map((pieces) => `a${pieces.join("")}z`);
    await fc.assert(
      fc.asyncProperty(prompts, async (prompt) => {
        expect((await world.save("agents", "assistant", { values: { prompt } })).status).toBe(200);
        expect(written(world)).toEqual({ ...before, agents: { assistant: { model: "local", prompt } } });
      }),
      { seed: 5, numRuns: 25 },
    );
  }, 30_000);
});

describe("creating, changing and removing", () => {
  test("models, agents and channels, with their secrets", async () => {
    const world = await webWorld();
    const before = await stateOf(world);
    const model = { values: { base_url: world.model.url }, secrets: { api_key: " key-one\n" } };
    await world.save("models", "大", model);
    await world.save("agents", "poet", { values: { model: "大", daily_tokens: 5 } });
    const channel = { type: "fake", values: { agent: "poet" }, secrets: { token: "token-one" } };
    expect((await world.save("channels", "home", channel)).body.health.state).toBe("healthy");
    expect((await stateOf(world)).secrets).toEqual({ "大.api_key": "key-one", "home.token": "token-one" });

    await world.save("channels", "home", { secrets: { token: "token-two" } });
    expect(world.platform.callsOf("listen").at(-1).token).toBe("token-two");
    await world.save("models", "大", { secrets: { api_key: null } });
    await world.save("agents", "poet", { values: { daily_tokens: null, tools: [] } });
    expect((await world.entry("agents", "poet")).values).toEqual({ model: "大", tools: [] });
    expect((await stateOf(world)).secrets).toEqual({ "home.token": "token-two" });

    expect((await expectRefused(world, () => world.remove("agents", "poet"), 400)).error).toContain("[channels.home]");
    for (const place of [
      ["channels", "home"],
      ["agents", "poet"],
      ["models", "大"],
    ])
      expect((await world.remove(...place)).status).toBe(200);
    const after = await stateOf(world);
    expect([Bun.TOML.parse(after.text), after.secrets]).toEqual([Bun.TOML.parse(before.text), {}]);
    expect(world.platform.connections.has("home")).toBe(false);
  });

  test("the server's few settings, and never one that would close the page itself", async () => {
    const world = await webWorld();
    const save = (values) => world.save("server", "server", { values });
    await save({ language: "zh-CN", public_url: "https://bot.test" });
    expect(world.app.config().server).toMatchObject({ language: "zh-CN", public_url: "https://bot.test" });
    await expectRefused(world, () => save({ auth: "none" }), 400, "auth");
    await expectRefused(world, () => save({ timezone: "Mars/Base" }), 400, "timezone");
    await expectRefused(world, () => save({ public_url: world.app.url.origin }), 400, "public_url");
    await expectRefused(world, () => world.save("server", "server", { revision: null }), 409);
    await expectRefused(world, () => world.remove("server", "server"), 400);
  });

  const link = (chat) => ({ channel: "chat", chat, agent: "assistant" });
  const rows = (chat, between) =>
    Object.entries(link(chat))
      .map(([key, value]) => `${key} = "${value}"`)
      .join(between);
  test.each([
    ["tables", (text) => text + ["a", "b"].map((chat) => `\n# For ${chat}\n[[links]]\n${rows(chat, "\n")}\n`).join("")],
    [
      "an inline list",
      (text) => `links = [\n${["a", "b"].map((chat) => `  { ${rows(chat, ", ")} },\n`).join("")}]\n${text}`,
    ],
  ])("links by position, written as %s", async (_, withLinks) => {
    const world = await webWorld();
    await rewritten(world, withLinks(HEAD + CHAT));
    await world.save("links", "new", { values: link("c") });
    await world.save("links", "1", { values: { respond: "always" } });
    expect(written(world).links).toEqual([link("a"), { ...link("b"), respond: "always" }, link("c")]);
    await expectRefused(world, () => world.save("links", "new", { values: link("c") }), 400, "chat");

    const { revision } = await world.entry("links", "1");
    await world.remove("links", "0");
    await expectRefused(world, () => world.call("DELETE", `config/links/1?revision=${revision}`), 409);
    await expectRefused(world, () => world.save("links", "1", { revision, values: { prompt: "x" } }), 409);
    expect(written(world).links.map(({ chat }) => chat)).toEqual(["b", "c"]);
    for (const name of ["1", "0"]) await world.remove("links", name);
    expect(written(world).links).toBeUndefined();
    await world.save("links", "new", { values: link("d") });
    expect(world.configText()).toEndWith(`[[links]]\n${rows("d", "\n")}\n`);
  });

  test.each([
    ["a second model", "models", (world) => ({ base_url: world.model.url })],
    ["a first agent", "agents", () => ({ prompt: "Rhyme." })],
  ])("%s leaves each chat with the agent and model that it had", async (_, group, values) => {
    const world = await webWorld();
    await rewritten(world, HEAD + modelTable(world) + CHAT);
    expect((await world.save(group, "another", { values: values(world) })).status).toBe(200);
    const { channels, agents } = world.app.config();
    expect([channels.get("chat").agent, agents.get("assistant").model]).toEqual(["assistant", "local"]);
  });

  test("a stored secret that another table uses is neither replaced nor removed", async () => {
    const world = await webWorld();
    await world.app.secrets.set("home.token", "the-renamed-one's");
    await world.configure({ channels: { chat: { token: "secret:home.token" } } });
    await world.save("channels", "home", { type: "fake", secrets: { token: "a-new-one" } });
    expect((await stateOf(world)).secrets).toEqual({ "home.token": "the-renamed-one's", "home.token.2": "a-new-one" });
    await world.remove("channels", "home");
    expect((await stateOf(world)).secrets).toEqual({ "home.token": "the-renamed-one's" });
  });
});

describe("other writers", () => {
  test("a hand edit to the same table is a conflict, and one elsewhere survives", async () => {
    const world = await webWorld();
    const [agent, model] = [await world.entry("agents", "assistant"), await world.entry("models", "local")];
    writeFileSync(world.configFile, world.configText().replace('"Be brief."', '"By hand." # mine'));
    const prompt = { revision: agent.revision, values: { prompt: "By form." } };
    await expectRefused(world, () => world.save("agents", "assistant", prompt), 409);
    await world.save("models", "local", { revision: model.revision, values: { model: "big" } });
    expect(world.configText()).toContain('"By hand." # mine');
    expect(written(world).models.local.model).toBe("big");
  });

  test("of saves at once, those of different tables all hold, and one of the same table", async () => {
    const world = await webWorld();
    const { revision } = await world.entry("agents", "assistant");
    const put = (name, revision, prompt) =>
      world.call("PUT", `config/agents/${name}`, { revision, values: { prompt } });
    const answers = await Promise.all(
      ["a", "b", "c"].flatMap((name) => [put(name, null, name), put("assistant", revision, name)]),
    );
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 200, 200, 200, 409, 409]);
    expect([...world.app.config().agents.keys()].sort()).toEqual(["a", "assistant", "b", "c"]);
  });

  test("a read-only file is explained", async () => {
    const world = await webWorld();
    chmodSync(world.configFile, 0o444);
    expect((await world.get("config")).readOnly).toContain("read-only");
    const { error } = await expectRefused(
      world,
      () => world.save("channels", "chat", { secrets: { token: "unsaved" } }),
      409,
    );
    expect(error).toContain("by hand");
  });

  test.each([
    ["changed", "chat"],
    ["new", "home"],
  ])("a hand edit during the failed trial of a %s channel stays, and the save goes", async (_, name) => {
    const world = await webWorld({ config: { channels: { chat: { allow_groups: [5004] } } } });
    const before = written(world);
    const verdict = Promise.withResolvers();
    world.platform.fail("listen", verdict.promise, { times: 9, when: ({ token }) => token === "wrong-token" });
    const values = { allow_groups: ["5004", "7"] };
    const saving = world.save("channels", name, { type: "fake", values, secrets: { token: "wrong-token" } });
    await until(() => world.platform.callsOf("listen").some(({ token }) => token === "wrong-token"));
    writeFileSync(world.configFile, `# By hand\n${world.configText()}`);
    verdict.reject(new PlatformError("login", "the token was refused"));
    expect((await saving).status).toBe(422);
    expect(world.configText()).toStartWith("# By hand\n");
    expect([written(world), world.app.secrets.names()]).toEqual([before, []]);
  });
});

describe("a failure changes nothing", () => {
  test("a token of the wrong form, or one that Telegram refuses: the old one works on, and no admin is alarmed", async () => {
    const world = await webWorld({ telegram: true });
    const { tg } = world;
    await world.save("channels", "tg", { secrets: { token: tg.token } });
    const running = world.app.channels.get("tg");
    const save = (name, token) => () =>
      world.save("channels", name, { type: "telegram", values: { api_url: tg.url, debug: true }, secrets: { token } });
    await expectRefused(world, save("tg", "not a token"), 400, "token");
    expect(world.app.channels.get("tg")).toBe(running);
    await expectRefused(world, save("tg", null), 400, "token");
    await expectRefused(world, save("tg", "7000001:wrong"), 422, "token");
    await expectRefused(world, save("second", "7000002:wrong"), 422, "token");
    await expectRefused(world, save("second", undefined), 400, "token");

    tg.say({ from: 5002, text: "still there?" });
    await until(() => tg.messages(5002).length > 0);
    await world.quiet();
    expect([tg.messages(5002)[0].text, tg.messages(5001), world.platform.sent]).toEqual(["re: still there?", [], []]);
    tg.revoke();
    await until(() => world.platform.sent.length > 0, "the alert for a real fault");
  });

  test("a reload that is refused", async () => {
    const picky = fakePlatform({ type: "picky" });
    const create = await picky.definition.load();
    picky.definition.load = async () => (settings, context) => {
      if (settings.bot === "bad") throw new Error("no such bot");
      return create(settings, context);
    };
    const world = await webWorld({
      definitions: [picky.definition],
      config: { channels: { home: { type: "picky" } } },
    });
    const running = world.app.channels.get("home");
    const change = { values: { bot: "bad" }, secrets: { token: "unsaved" } };
    expect((await expectRefused(world, () => world.save("channels", "home", change), 400)).error).toContain(
      "no such bot",
    );
    expect(world.app.channels.get("home")).toBe(running);
    expect(world.app.liveConfig.refusal).toBeUndefined();
  });

  test("a network that is down is no failure, and the health says so", async () => {
    const world = await webWorld();
    world.platform.fail("listen", new PlatformError("retry", "no route"));
    const { body } = await world.save("channels", "chat", { secrets: { token: "maybe-right" } });
    expect(body.health).toMatchObject({ state: "retrying", cause: "no route" });
  });

  test("bad input is refused by its field's name", async () => {
    const world = await webWorld({ env: { KEY: "a-key" }, config: { models: { local: { api_key: "env:KEY" } } } });
    for (const [group, name, change, field] of [
      ["models", "local", { values: { base_url: "ftp://x" } }, "base_url"],
      ["models", "local", { values: { concurrency: 1.5 } }, "concurrency"],
      ["models", "local", { values: { concurrency: 1e30 } }, "concurrency"],
      ["models", "local", { values: { model: "********" } }, "model"],
      ["models", "local", { values: { model: { a: 1 } } }, "model"],
      ["models", "local", { values: { model: "\ud800" } }, "model"],
      ["models", "local", { secrets: { api_key: "typed" } }, "api_key"],
      ["models", "local", { revision: null }, "name"],
      ["models", "local", { revision: 7 }, "revision"],
      ["models", "local", { remove: true }, "remove"],
      ["models", "empty", {}, "base_url"],
      ["agents", "assistant", { values: { model: "nowhere" } }, "model"],
      ["agents", "a b", {}, "name"],
      ["agents", "constructor", {}, "name"],
      ["channels", "@web", { type: "fake" }, "name"],
      ["channels", "chat", { values: { admins: ["mira", "*"] } }, "admins"],
      ["channels", "chat", { values: { alow_users: [] } }, "alow_users"],
      ["channels", "chat", { secrets: { token: " " } }, "token"],
      ["channels", "chat", { secrets: { token: "********" } }, "token"],
      ["channels", "chat", { secrets: { agent: "x" } }, "agent"],
      ["links", "new", { values: { channel: "chat", agent: "assistant" } }, "chat"],
    ])
      await expectRefused(world, () => world.save(group, name, change), 400, field);
    const put = (body, headers) => () => world.call("PUT", "config/agents/new", body, headers);
    for (const body of ['{"revision":', "[]", "null"]) await expectRefused(world, put(body), 400, "body");
    await expectRefused(world, put("{}", { "content-type": "text/plain" }), 415, "body");
    await world.configure({ server: { max_body_bytes: 100 } });
    await expectRefused(world, put({ revision: null, values: { prompt: "a".repeat(100) } }), 413, "body");
  });

  test("nothing can name a program to run, or a file or variable to read", async () => {
    const world = await webWorld({ config: { agents: { fixed: { workspace: "notes" } } } });
    const ran = join(world.folder, "ran");
    writeFileSync(join(world.folder, "mine.ts"), `require("node:fs").writeFileSync(${JSON.stringify(ran)}, "");`);
    for (const group of ["mcp", "hooks", "web"])
      await expectRefused(world, () => world.call("PUT", `config/${group}/x`, { revision: null }), 400, "group");
    await expectRefused(world, () => world.call("POST", "channels/new/login", { type: "./mine.ts" }), 400, "type");
    for (const [group, name, change, field] of [
      ["channels", "new", { type: "./mine.ts" }, "type"],
      ["channels", "chat", { values: { type: "./mine.ts" } }, "type"],
      ["agents", "assistant", { values: { command: ["true"] } }, "command"],
      ["agents", "new", { values: { preset: "opencode", command: "true" } }, "command"],
      ["agents", "new", { values: { preset: "true" } }, "preset"],
      ["agents", "new", { values: { preset: "opencode", env: { PATH: "." } } }, "env"],
      ["agents", "assistant", { values: { knowledge: world.folder } }, "knowledge"],
      ["agents", "assistant", { values: { workspace: world.folder } }, "workspace"],
      ["channels", "chat", { values: { token: "file:mine.ts" } }, "token"],
      ["channels", "chat", { secrets: { token: "file:mine.ts" } }, "token"],
      ["channels", "chat", { secrets: { token: " ENV：PATH" } }, "token"],
    ])
      await expectRefused(world, () => world.save(group, name, change), 400, field);
    expect(existsSync(ran)).toBe(false);
    for (const workspace of ["notes", "none"])
      expect((await world.save("agents", "fixed", { values: { workspace } })).status).toBe(200);
  });
});

describe("external agents", () => {
  test("every setting that takes free text has been judged not to name a program, a variable or a file", () => {
    const free = EDITABLE.flatMap((group) => fieldsOf(shapeOf(group), group))
      .filter(({ kind, fixed, refers }) => ["text", "list"].includes(kind) && !fixed && !refers)
      .map(({ key }) => key);
    // A new one that does name any of them belongs in FIXED, in src/config/forms.ts.
    expect(new Set(free)).toEqual(
      new Set([
        ...[
          "base_url",
          "url",
          "public_url",
          "model",
          "prompt",
          "tools",
          "auto_approve",
          "workspace",
          "chat",
          "organization",
        ],
        ...["admins", "allow_users", "allow_groups", "block_users", "block_groups"],
        ...["timezone", "hours", "hours_timezone"],
      ]),
    );
  });

  test("a preset can be picked, and the file's command and variables are shown with no secret, and stay", async () => {
    const command = ["coder", "--api-key", "hidden1", "--token=hidden2", "--at=https://me:hidden3@127.0.0.1", "acp"];
    const world = await webWorld({ config: { agents: { coder: { command, env: { PLAIN: "hidden4" } } } } });
    expect((await world.entry("agents", "coder")).values).toEqual({
      command: ["coder", "--api-key", MASK, `--token=${MASK}`, `--at=https://${MASK}@127.0.0.1`, "acp"],
      env: [`PLAIN=${MASK}`],
    });
    // Taking a sandbox's wrapper away would choose a program too.
    for (const key of ["command", "env"])
      await expectRefused(world, () => world.save("agents", "coder", { values: { [key]: null } }), 400, key);
    expect((await world.save("agents", "helper", { values: { preset: "opencode" } })).status).toBe(200);
    expect((await world.get("overview")).externalAgents).toEqual(["coder", "helper"]);

    const second = await world.save("models", "second", { values: { base_url: world.model.url } });
    expect(second.status).toBe(200);
    expect(world.app.config().agents.get("coder").command).toEqual(command);
    expect(world.seen.join()).not.toMatch(/hidden\d/);
  });
});
