import { Database } from "bun:sqlite";
import { expect, onTestFinished, spyOn, test } from "bun:test";
import { cpSync, lstatSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { definitions } from "../../adapters/index.ts";
import { signedHeaders } from "../../adapters/native/signature.ts";
import { FROM_SOURCE, prepareTurnpike } from "../../scripts/support/turnpike.ts";
import { checkAcceptance } from "../../src/acceptance/acceptance.ts";
import { accept } from "../../src/cli/acceptance-actions.ts";
import { modelSimulator } from "../simulators/model.ts";

// Everything private holds this word, in some case.
const PLANTED = /planted/i;
const SECRET = "whsec_PLANTEDPLANTEDPLANTEDPLANTEDPLAN";

const configFor = (base_url = "http://127.0.0.1:9/v1") => ({
  server: { data_dir: "planted-data" },
  models: { plantedmodel: { base_url, api_key: "planted-model-key" } },
  agents: { plantedagent: { prompt: "planted prompt" }, plantedother: {}, plantedunused: {} },
  channels: {
    plantedapi: {
      type: "native",
      secret: SECRET,
      agent: "plantedagent",
      admins: ["planted-admin"],
      allow_users: ["planted-user"],
      allow_groups: ["planted-group", "planted-blocked"],
      block_groups: ["planted-blocked"],
    },
    plantedoff: { type: "native", enabled: false, allow_groups: ["*"] },
  },
  links: [{ channel: "plantedapi", chat: "planted-group", agent: "plantedother" }],
});

function prepare(config, env?) {
  const turnpike = prepareTurnpike({ executable: FROM_SOURCE, config, env });
  onTestFinished(turnpike.cleanup);
  return turnpike;
}

/** Gives the report, having looked for planted words in both forms of output. */
async function run({ configFile }, options = {}) {
  const printed = [];
  using _ = spyOn(console, "log").mockImplementation((text) => void printed.push(text));
  const codes = [];
  for (const json of [true, false]) codes.push(await accept({ config: configFile, json, ...options }, definitions));
  expect(printed.join()).not.toMatch(PLANTED);
  const report = JSON.parse(printed[0]);
  expect(codes).toEqual(Array(2).fill(report.violations.length > 0 ? 1 : 0));
  for (const { code } of report.violations) expect(printed[1]).toContain(code);
  return report;
}

const codesOf = ({ violations }) => violations.map(({ code }) => code);

function filesIn(folder) {
  return readdirSync(folder, { recursive: true })
    .sort()
    .map((name) => {
      const stats = lstatSync(join(folder, name));
      return [name, stats.mtimeMs, stats.isFile() && Bun.hash(readFileSync(join(folder, name)))];
    });
}

const ALL = { requireAdmins: true, requireCredentials: true, requireGroupAllowlist: true };
const COUNTS = { expectChannels: "1", expectAgents: "2", expectGroups: "1", expectLinks: "1" };
const api = (keys) => (config) => Object.assign(config.channels.plantedapi, keys);
const asIs = () => {};
const telegram = { type: "telegram", token: "env:PLANTED_UNSET", agent: "plantedagent" };
const withTelegram = (config) => Object.assign(config.channels, { plantedtg: telegram });

test.each([
  ["all is as demanded", asIs, { ...ALL, ...COUNTS }, []],
  ["nothing is demanded", api({ admins: [], secret: "env:PLANTED_UNSET", allow_groups: ["*"] }), {}, []],
  [
    "each count",
    asIs,
    { expectChannels: "2", expectAgents: "3", expectGroups: "0", expectLinks: "0" },
    ["channel-count", "agent-count", "group-count", "link-count"],
  ],
  ["a blocked admin", api({ block_users: ["planted-admin"] }), ALL, ["admins-missing"]],
  ["an unset variable", api({ secret: "env:PLANTED_UNSET" }), ALL, ["credential-missing"]],
  ["a secret with no store", api({ secret: "secret:planted" }), ALL, ["credential-missing"]],
  ["a malformed secret", api({ secret: "planted" }), ALL, ["credential-missing"]],
  [
    "a model's key",
    (config) => Object.assign(config.models.plantedmodel, { api_key: "file:planted.key" }),
    ALL,
    ["credential-missing"],
  ],
  [
    "a relay's token",
    (config) => (config.relays = { planted: { url: "http://127.0.0.1:9", token: "env:PLANTED_UNSET" } }),
    ALL,
    ["credential-missing"],
  ],
  ["every group", api({ allow_groups: ["*"] }), ALL, ["group-allowlist-open"]],
  ["a link that is shut out", (config) => (config.links[0].chat = "-100"), ALL, ["linked-chat-not-allowed"]],
  ["another type", withTelegram, { ...ALL, ...COUNTS, channelType: "native" }, []],
  ["that type", withTelegram, { ...ALL, channelType: "Telegram" }, ["admins-missing", "credential-missing"]],
  ["a type that is not used", asIs, { channelType: "telegram" }, ["no-channels"]],
  ["none, as expected", asIs, { channelType: "telegram", expectChannels: "0" }, []],
  ["a type that does not exist", asIs, { channelType: "planted" }, ["unknown-channel-type"]],
  ["no agent", (config) => (config.channels.plantedoff.enabled = true), {}, ["channel-without-agent"]],
  ["a lost adapter", api({ type: "./planted.ts" }), { channelType: "third-party" }, ["channel-unusable"]],
  ["an unknown key", api({ planted: "planted" }), {}, ["config-invalid"]],
  ["an unknown agent", api({ agent: "plantedghost" }), {}, ["config-invalid"]],
  ["no config", asIs, { config: "/nonexistent/planted.toml" }, ["config-unreadable"]],
  ["no database", asIs, { db: true }, ["database-missing"]],
])("%s", async (_, change, options, codes) => {
  const config = configFor();
  change(config);
  const turnpike = prepare(config);
  const before = filesIn(turnpike.folder);
  expect(codesOf(await run(turnpike, options))).toEqual(codes);
  expect(filesIn(turnpike.folder)).toEqual(before);
});

test("a violation gives its line, and a broken file or database no more than a code", async () => {
  const turnpike = prepare(`[channels.planted]\ntype = "native"\nagent = "assistant"\nallow_groups = ["*"]`);
  const { violations, channels } = await run(turnpike, { requireGroupAllowlist: true });
  expect(violations).toEqual([{ code: "group-allowlist-open", channel: channels[0].fingerprint, line: 4 }]);

  const db = join(turnpike.folder, "planted.db");
  new Database(db).run("CREATE TABLE planted (x)");
  expect(codesOf(await run(turnpike, { db }))).toEqual(["database-format"]);
  writeFileSync(db, "planted".repeat(100));
  for (const path of [db, turnpike.folder])
    expect(codesOf(await run(turnpike, { db: path }))).toEqual(["database-unreadable"]);

  turnpike.writeConfig(`[channels.planted]\nsecret = "${SECRET}`);
  expect((await run(turnpike)).violations).toEqual([{ code: "config-invalid", line: 2 }]);
});

test("fingerprints follow the key and the access lists, and not their order", async () => {
  const turnpike = prepare(configFor());
  const under = async (key, allow_users) => {
    const config = configFor();
    api({ allow_users })(config);
    turnpike.writeConfig(config);
    const { channels } = await checkAcceptance({ config: turnpike.configFile, key }, { definitions, env: {} });
    return channels[0].access;
  };
  const first = await under("one", ["a", "b"]);
  expect(await under("one", ["b", "a"])).toBe(first);
  const others = [await under("one", ["a"]), await under("two", ["a", "b"])];
  const unkeyed = [await under(undefined, ["a", "b"]), await under(undefined, ["a", "b"])];
  expect(new Set([first, ...others, ...unkeyed]).size).toBe(5);
});

test("real traffic is evidence, and reading it changes no file: while serving, after a crash, or in a copy", async () => {
  const model = modelSimulator();
  onTestFinished(model.stop);
  model.respond(() => "planted answer");
  const config = configFor(model.url);
  api({ secret: "secret:planted" })(config);
  const turnpike = prepare(config, { TURNPIKE_FINGERPRINT_KEY: "planted-key-of-some-length" });
  await turnpike.cli("secrets", "set", "planted", SECRET);
  const untouched = async (options) => {
    const before = filesIn(turnpike.folder);
    const report = await run(turnpike, { ...ALL, ...options });
    expect(filesIn(turnpike.folder)).toEqual(before);
    return report;
  };
  expect(codesOf(await untouched({ db: true }))).toEqual(["no-answered-traffic"]);

  const url = new URL("/channels/native/plantedapi/webhook?wait=true", await turnpike.start());
  const say = async (id, text) => {
    const body = JSON.stringify({ chat: id, sender: { id, name: "Planted Name" }, text });
    const headers = signedHeaders(SECRET, `planted-${crypto.randomUUID()}`, Date.now(), body);
    await (await fetch(url, { method: "POST", headers, body, proxy: false })).text();
  };
  await say("planted-user", "/help");
  await say("planted-user", "planted message");
  // Its write follows that of the last delivery's state, so the files are at rest after it.
  await say("planted-stranger", "planted message");
  const traffic = {
    ...{ messages: 2, answered: 1, turns: { replied: 2 }, deliveries: { sent: 2 } },
    ...{ refusals: { "user-not-allowed": 1 }, requests: {} },
  };

  const before = filesIn(turnpike.folder);
  const flags = "--channel-type native --expect-channels 1 --expect-agents 2 --expect-groups 1 --expect-links 1";
  const demands = "--require-admins --require-credentials --require-group-allowlist --db --json";
  const [served, ...refused] = await Promise.all(
    [`${flags} ${demands}`, "--db planted.db", "--dbb=planted.db planted", "--expect-links planted"].map((line) =>
      turnpike.cli("acceptance", ...line.split(" ")),
    ),
  );
  expect(filesIn(turnpike.folder)).toEqual(before);
  expect([served, ...refused].map(({ code }) => code)).toEqual([0, 1, 1, 1]);
  expect(JSON.stringify([served, refused])).not.toMatch(PLANTED);
  expect(JSON.parse(served.stdout)).toMatchObject({
    key: "given",
    statuses: { ready: 1, disabled: 1 },
    channels: [{ type: "native", traffic }],
  });

  await turnpike.kill();
  const [data, copy] = ["planted-data", "planted-copy"].map((name) => join(turnpike.folder, name));
  for (const name of ["turnpike.db", "turnpike.db-wal"]) cpSync(join(data, name), join(copy, name));
  for (const db of [true, join(copy, "turnpike.db")])
    expect(await untouched({ db })).toMatchObject({ ok: true, channels: [{ traffic }] });

  const tampered = new Database(join(data, "turnpike.db"));
  tampered.run("UPDATE deliveries SET state = 'planted' WHERE id = 2");
  tampered.close();
  expect(await untouched({ db: true })).toMatchObject({
    violations: [{ code: "no-answered-traffic" }],
    channels: [{ traffic: { deliveries: { sent: 1, other: 1 } } }],
  });
}, 30_000);
