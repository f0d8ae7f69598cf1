import { expect, onTestFinished, spyOn, test } from "bun:test";
import { join } from "node:path";
import { definitions } from "../../adapters/index.ts";
import { verify } from "../../src/cli/verify.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { Redactor } from "../../src/runtime/redactor.ts";
import { builtInSubject } from "../../src/verify/subject.ts";
import { verifyAdapter } from "../../src/verify/verify.ts";
import { changed, folderWith, pageFiles } from "../kit/page.ts";

const FIXTURE = "fixtures/pigeon/hello.json";
const HARNESS = "pigeon.harness.ts";
const PIGEON = pageFiles["pigeon.ts"];

async function run(name, folder = folderWith({}), json = true, harness = undefined) {
  const log = spyOn(console, "log").mockImplementation(() => {});
  try {
    const code = await verify(name, { config: join(folder, "config.toml"), json, harness }, definitions);
    const [[text]] = log.mock.calls;
    return { code, text, results: json && JSON.parse(text).adapters.flatMap(({ results }) => results) };
  } finally {
    log.mockRestore();
  }
}

const pigeonWith = (files) =>
  run("./pigeon.ts", folderWith({ "pigeon.ts": PIGEON, [FIXTURE]: pageFiles[FIXTURE], ...files }));
const edit = (from, to) => ({ "pigeon.ts": changed(PIGEON, from, to) });
const sdk = (version) => ({
  ...edit('strategy: "port"', 'strategy: "sdk", package: "pigeon-sdk"'),
  ...(version && { "node_modules/pigeon-sdk/package.json": JSON.stringify({ version }) }),
});
const said = (results, status) =>
  results.filter((result) => result.status === status).map(({ check, message }) => `${check}: ${message}`);

test("every built-in adapter passes, with its fixtures and files checked", async () => {
  const { code, results } = await run(undefined);
  expect(said(results, "fail")).toEqual([]);
  expect(said(results, "warning").filter((line) => !line.startsWith("contract"))).toEqual([]);
  expect([code, results.filter(({ check }) => check === "fixtures").length]).toEqual([0, definitions.length]);
}, 30_000);

test("the adapter of docs/adapters.md passes, and the whole suite runs on its harness", async () => {
  const { code, text } = await run("./pigeon.ts", folderWith(pageFiles), false);
  expect(text).toStartWith("./pigeon.ts: passed");
  expect(text).toMatch(/ok +contract +\d\d checks passed against its simulator/);
  expect(text).toContain("not applicable: the bot's own message is marked (the inbox holds only what users wrote)");
  expect(text.match(/warning.*\n.*/g)).toEqual([expect.stringMatching(/has no diagnose\n +Add one/)]);
  expect(code).toBe(0);
}, 30_000);

test.each([
  ["definition: the file does not compile at ", { "pigeon.ts": "export default (" }],
  ['definition: the file exports no valid definition: type is "native"', edit('type: "pigeon"', 'type: "native"')],
  ["definition: sample.token is missing", edit('{ token: "invented-token" }', "{}")],
  ["definition: sample.api_url: must be an address", edit('"invented-token"', '"invented-token", api_url: "x"')],
  ["definition: settings.token is not marked", edit('secret("The bot\'s token.", { required: true })', "z.string()")],
  ["surface: adapter.send: must be a function", edit("async send(", "async sendMessage(")],
  ["surface: it has neither listen nor webhook", edit("async listen(", "async poll(")],
  ["surface: it and its definition disagree", edit("  load:", '  webhook: { credential: "token" },\n  load:')],
  [
    "surface: building it sets a timer",
    edit("  return {\n    botId", "  context.clock.after(1, () => {});\n  return {\n    botId"),
  ],
  ["surface: it threw: boom", edit("botId: context.channel", 'botId: (() => { throw new Error("boom"); })()')],
  ["manifest: manifest.versionRange", edit('"^1.0.0"', '"latest"')],
  ["manifest: testedVersion 1.0.0 is not a version within ^2.0.0", edit('"^1.0.0"', '"^2.0.0"')],
  ['manifest: the status "built-in"', edit('"simulated"', '"built-in"')],
  ["manifest: pigeon-sdk is not installed", sdk()],
  ["manifest: pigeon-sdk 2.0.0 is installed, which is outside ^1.0.0", sdk("2.0.0")],
  ['capabilities: a private chat streams by "edit", but there is no edit', edit('"buffered"', '"edit"')],
  ["capabilities: private.textLimit.unit", edit('"utf16"', '"letters"')],
  ["fixtures: hello.json: events.0.id is 7, not", edit("String(data.id)", "data.id")],
  ["fixtures: hello.json: it cannot be read as JSON", { [FIXTURE]: "{" }],
  ["fixtures: hello.json: fixture.description", { [FIXTURE]: '{"payload":1,"events":[]}' }],
  ["fixtures: hello.json: the adapter has no translate", edit("    translate,\n", "")],
  ["pigeon.ts:1 holds what looks like an API key", { "pigeon.ts": `// sk-${"a1".repeat(20)}\n${PIGEON}` }],
  ["contract: a payload that makes no sense", edit("incoming.safeParse(payload)", "{ data: incoming.parse(payload) }")],
  ["page says retry: it must fail with a PlatformError", edit("if (!response.ok)", "if (false)")],
  ["page says retry: a secret or the message shows", edit('response, "Pigeon"', "response, token")],
  ["contract: aborting ends a send", edit("      signal,\n", "")],
  ["dialect.bold loses its text", edit("dialect: plainDialect", 'dialect: { ...plainDialect, bold: () => "" }')],
  ["pigeon.harness.ts exports no harness", { [HARNESS]: "export default {};" }],
  [
    "contract: an unsigned request is refused",
    {
      "pigeon.ts": changed(
        edit("  load:", '  webhook: { credential: "token" },\n  load:')["pigeon.ts"],
        "async listen(",
        "webhook: { verify: () => true, parse() {} }, async poll(",
      ),
    },
  ],
  [
    "contract: the sender has a name",
    { ...edit("name: data.name", 'name: "Mira".repeat(data.id === 7 ? 1 : 2)'), [HARNESS]: pageFiles[HARNESS] },
  ],
])(
  "it fails with %s",
  async (expected, files) => {
    const { code, results } = await pigeonWith(files);
    expect(said(results, "fail")[0]).toContain(expected);
    expect(results.filter(({ status, cure }) => status !== "ok" && !cure)).toEqual([]);
    expect(code).toBe(1);
  },
  30_000,
);

test.each([
  ["definition: settings.api_url has no description", edit('.describe("The API server.")', "")],
  ["surface: nothing calls adapter.reakt", edit("    translate,\n", "    translate, reakt() {},\n")],
  ["fixtures: there are none", edit('type: "pigeon"', 'type: "dove"')],
  ["may hold a secret", { "pigeon.ts": `const secret_key = "x8Kd2LmQ9vT4rZ7aB3nW6yH1";\n${PIGEON}` }],
  ["contract: the whole suite needs a simulator", sdk("1.4.0")],
])("it warns with %s", async (expected, files) => {
  const { code, results } = await pigeonWith(files);
  expect([code, said(results, "warning").join("\n")]).toEqual([0, expect.stringContaining(expected)]);
});

test("a secret of the operator's config is found in a helper, and is not shown", async () => {
  const { code, text, results } = await pigeonWith({
    "pigeon.ts": `import "./helper.ts";\n${PIGEON}`,
    "helper.ts": "\n// plain-words-4417",
    "config.toml": '[channels.coop]\ntype = "./pigeon.ts"\ntoken = "plain-words-4417"',
  });
  expect([code, said(results, "fail")]).toEqual([1, [expect.stringMatching(/helper.ts:2 holds a secret of your/)]]);
  expect(text).not.toContain("4417");
});

test.each([
  "await kept(URL)",
  "await new Promise((done) => request(URL, done).on('error', done).end())",
  "await new Promise((done) => connect(PORT, '127.0.0.1', done).on('error', done))",
  "await new Promise((done) => { new WebSocket(URL.replace('http', 'ws')).onclose = done; })",
])("a request past context.fetch is stopped: %s", async (way) => {
  let reached = 0;
  const socket = { open: (peer) => void [reached++, peer.end()], data() {} };
  const server = Bun.listen({ hostname: "127.0.0.1", port: 0, socket });
  onTestFinished(() => server.stop(true));
  const top = `import { request } from "node:http"; import { connect } from "node:net";
    const [kept, PORT] = [fetch, ${server.port}], URL = "http://127.0.0.1:" + PORT;`;
  const before = fetch;
  const { results } = await pigeonWith({
    "pigeon.ts": top + changed(PIGEON, "    const response =", `try { ${way}; } catch {}\n const response =`),
  });
  expect(said(results, "warning")).toContain("contract: it makes requests past context.fetch, which were stopped");
  expect([reached, fetch === before]).toEqual([0, true]);
});

test("outside a checkout, it says which checks lack their files", async () => {
  const subject = builtInSubject(
    definitions.find(({ type }) => type === "telegram"),
    folderWith({}),
  );
  expect(said(await verifyAdapter(() => subject, new Redactor(), systemClock), "warning")).toEqual([
    "manifest: not checked: the package.json of grammy is not at hand",
    "fixtures: not checked: its fixtures are not at hand",
    "secrets: not checked: its files are not at hand",
  ]);
});

const withHarness = (name, file) => run(name, undefined, true, file);

test("a built-in adapter is held to the whole suite by the harness that is named", async () => {
  const file = join(import.meta.dir, "../adapters/nextcloud-talk/harness.ts");
  const { code, results } = await withHarness("nextcloud-talk", file);
  expect(said(results, "ok").join("\n")).toMatch(/Nextcloud Talk: \d\d checks passed against its simulator/);
  expect(code).toBe(0);
}, 30_000);

test("a named harness comes before the one beside the file, and tests the adapter that was asked about", async () => {
  const folder = folderWith({
    ...pageFiles,
    "other.ts": changed(PIGEON, "name: data.name", 'name: "Mira".repeat(data.id === 7 ? 1 : 2)'),
    "other.harness.ts": "export default {};",
  });
  const { code, results } = await withHarness(join(folder, "other.ts"), join(folder, HARNESS));
  expect([code, said(results, "fail")[0]]).toEqual([1, expect.stringContaining("contract: the sender has a name")]);
}, 30_000);

test("a named harness must exist, and needs its adapter named", async () => {
  const file = join(folderWith({}), "absent.ts");
  const { code, results } = await withHarness("telegram", file);
  expect([code, said(results, "fail")]).toEqual([1, [`contract: ${file} does not exist`]]);
  await expect(withHarness(undefined, file)).rejects.toThrow("A harness fits one adapter");
});

test("a name that is neither a type nor a file gets a suggestion, and a missing file fails", async () => {
  await expect(run("telegarm")).rejects.toThrow('Did you mean "telegram"?');
  expect(said((await run("./absent.ts")).results, "fail")).toEqual(["definition: the file does not exist"]);
});
