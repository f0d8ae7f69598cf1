import { afterAll, expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, lstatSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { version } from "../../package.json";
import { cleanUp, runToEnd } from "../../scripts/support/children.ts";
import { FROM_SOURCE, prepareTurnpike } from "../../scripts/support/turnpike.ts";
import { waitFor } from "../../scripts/support/wait.ts";
import { modelSimulator } from "../simulators/model.ts";

setDefaultTimeout(60_000);

const model = modelSimulator();
model.respond(({ messages }) => `${messages[0].content} Turn ${messages.length / 2}.`);
afterAll(async () => {
  cleanUp();
  await model.stop();
});

const configWith = ({ prompt = "First prompt.", ...server } = {}) => ({
  server,
  models: { local: { base_url: model.url } },
  agents: { assistant: { prompt } },
});
const prepare = (config?, options?) => prepareTurnpike({ executable: FROM_SOURCE, config, ...options });

async function serve(config = configWith()) {
  const turnpike = prepare(config);
  await turnpike.start();
  return turnpike;
}

const logged = (turnpike, text) => waitFor(text, () => turnpike.logs.find(({ message }) => message.includes(text)));
const report = async (turnpike, command) => JSON.parse((await turnpike.cli(command, "--json")).stdout);

function expectRefusal({ code, stdout, stderr }, reason) {
  expect(stderr).toMatch(reason);
  expect(stderr.trim().split("\n")).toHaveLength(1);
  expect({ code, stdout }).toEqual({ code: 1, stdout: "" });
}

test("--help, --version and an unknown command answer, and create nothing", async () => {
  await using turnpike = prepare();
  const [help, shown, unknown] = await Promise.all(["--help", "--version", "stauts"].map((word) => turnpike.cli(word)));
  expect(help.code).toBe(0);
  for (const command of ["run", "check", "chat", "status", "trace", "secrets"])
    expect(help.stdout).toContain(`\n  ${command} `);
  expect(shown).toEqual({ code: 0, stdout: `${version}\n`, stderr: "" });
  expectRefusal(unknown, /no such command/);
  expect(readdirSync(turnpike.folder)).toEqual([]);
});

test("chat refuses a mistyped --config, and creates nothing", async () => {
  await using turnpike = prepare();
  expectRefusal(await turnpike.cli("chat", "hi", "--config", "confg.toml"), /confg\.toml: the config does not exist/);
  expect(readdirSync(turnpike.folder)).toEqual([]);
});

test("the first run writes a commented config, and all that is created is private whatever the umask", async () => {
  const executable = ["sh", "-c", 'umask 0; exec "$@"', "sh", ...FROM_SOURCE];
  await using turnpike = prepare(undefined, { executable });
  // The starter names a fixed port, so this run is made to end before it listens.
  const data = join(turnpike.folder, "data");
  writeFileSync(data, "");
  expect((await turnpike.cli("run")).code).toBe(1);
  rmSync(data);
  expect((await turnpike.cli("chat", "hi")).stdout).toContain("No model is set yet");
  const starter = readFileSync(turnpike.configFile, "utf8");
  expect(starter).toMatch(/^# \[models\.local\]$/m);

  writeFileSync(turnpike.configFile, starter.replace("127.0.0.1:8787", "127.0.0.1:0"));
  await turnpike.start();
  expect((await turnpike.cli("secrets", "set", "key", "value")).code).toBe(0);
  const created = readdirSync(turnpike.folder, { recursive: true });
  expect(created).toContainValues(["config.toml", "data/turnpike.db", "data/turnpike.db-wal", "data/control.sock"]);
  const open = created.filter((name) => {
    const entry = lstatSync(join(turnpike.folder, name));
    return !entry.isSymbolicLink() && entry.mode & 0o077;
  });
  expect(open).toEqual([]);
});

test("a second process is refused the folder and the port, each with the reason, and the first goes on", async () => {
  await using first = await serve();
  await using other = prepare(configWith({ listen: new URL(first.url).host }));
  const [sameFolder, samePort] = await Promise.all([first.cli("run"), other.cli("run")]);
  expectRefusal(sameFolder, `is already using ${first.folder}/data`);
  expectRefusal(samePort, /Cannot listen on .*another program is using it.*server\.listen/);
  expect(await report(first, "status")).toMatchObject({ running: true, pid: first.pid });
});

test("chat keeps one conversation with and without a server, and trace shows it with none running", async () => {
  await using turnpike = prepare(configWith());
  expect(await turnpike.cli("chat", "my", "words")).toEqual({ code: 0, stdout: "First prompt. Turn 1.\n", stderr: "" });
  await turnpike.start();
  const piped = await runToEnd([...FROM_SOURCE, "chat", "--json", "-c", turnpike.configFile], { input: "my words" });
  expect(JSON.parse(piped.stdout)).toMatchObject({ outcome: "replied", replies: [{ text: "First prompt. Turn 2." }] });

  await turnpike.kill("SIGKILL");
  const [text, entries, status] = await Promise.all([
    turnpike.cli("trace"),
    report(turnpike, "trace"),
    turnpike.cli("status"),
  ]);
  expect(text.stdout.match(/: replied after /g)).toHaveLength(2);
  expect(entries).toMatchObject([{ verdict: "replied" }, { verdict: "replied" }]);
  expect(text.stdout + JSON.stringify(entries)).not.toContain("my words");
  expectRefusal(status, /is not running/);
});

test("C1: status finds the server after its config is broken, or names another data_dir", async () => {
  await using turnpike = await serve(configWith({ data_dir: "first" }));
  writeFileSync(turnpike.configFile, "[server\n");
  await logged(turnpike, "The last good config stays in force");
  const broken = await turnpike.cli("status");
  expect(broken.stdout).toMatch(/It needs attention.*last good config is in force.*error: \S*config\.toml:1/s);
  expect(broken.code).toBe(0);

  turnpike.writeConfig(configWith({ data_dir: "second" }));
  await logged(turnpike, "only after a restart");
  expect(await report(turnpike, "status")).toMatchObject({
    pid: turnpike.pid,
    config: { errors: [], needsRestart: ["server.data_dir"] },
  });
  expect(existsSync(join(turnpike.folder, "second"))).toBe(false);
});

test("C2: SIGHUP reloads an unchanged file, and saving reloads a changed one", async () => {
  await using turnpike = await serve();
  turnpike.kill("SIGHUP");
  await logged(turnpike, "reloaded");
  turnpike.logs.length = 0;
  turnpike.writeConfig(configWith({ prompt: "Second prompt." }));
  await logged(turnpike, "reloaded");
  expect((await turnpike.cli("chat", "hi")).stdout).toBe("Second prompt. Turn 1.\n");
});

test("SIGTERM exits 0 and tidies up, and every line logged on the way is JSON", async () => {
  await using turnpike = await serve();
  expect(await turnpike.kill("SIGTERM")).toBe(0);
  const line = (message) => ({
    "@timestamp": expect.any(String),
    level: "INFO",
    logger: "turnpike",
    message: expect.stringContaining(message),
  });
  expect(turnpike.logs).toMatchObject(["is listening on", "Open the web UI", "ssh -N -L", "stopping"].map(line));
  const status = await turnpike.cli("status", "--json");
  expect([status.code, JSON.parse(status.stdout)]).toEqual([1, { running: false, ok: false }]);
  expect(readdirSync(turnpike.folder).sort()).toEqual(["config.toml", "data"]);
});

test.each([
  ["spaces and punctuation", "my data #1? 100% 数据"],
  ["more bytes than a socket's address holds", join("a".repeat(120), "b".repeat(120))],
])("the commands reach a data folder whose path has %s", async (_name, data_dir) => {
  await using turnpike = await serve(configWith({ data_dir }));
  expect((await turnpike.cli("chat", "hi")).stdout).toBe("First prompt. Turn 1.\n");
  const [status, trace] = await Promise.all([report(turnpike, "status"), report(turnpike, "trace")]);
  expect(status).toMatchObject({ running: true, pid: turnpike.pid });
  expect(trace).toMatchObject([{ verdict: "replied" }]);
  expect(existsSync(join(turnpike.folder, data_dir, "turnpike.db"))).toBe(true);
});
