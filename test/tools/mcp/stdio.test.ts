import { expect, setDefaultTimeout, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { descendantsOf } from "../../../src/runtime/processes.ts";
import { MASK } from "../../../src/runtime/redactor.ts";
import { until } from "../../support/clock.ts";
import { rigs, signal } from "./support.ts";

setDefaultTimeout(30_000);
const rig = rigs();
const command = [process.execPath, join(import.meta.dir, "../../simulators/mcp-stdio.ts")];
const simulated = (env = {}) => ({ command, env: { PIDS: "pids", ...env } });
const shell = (script, env = {}) => ({ command: ["sh", "-c", script], env });
const NEVER_ANSWERS = "sleep 600 & echo $$ $! >> pids; wait";

/** An orphan that has ended is the system's to reap. */
function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
const allEnd = (pids) => until(() => !pids.some(isRunning));

/** Lists what this process has started since, reaped or not. */
function watchChildren() {
  const before = new Set(descendantsOf(process.pid));
  return () => descendantsOf(process.pid).filter((pid) => !before.has(pid));
}

test("A4: a server gets its folder, its own variables and only basic others", async () => {
  process.env.TURNPIKE_TEST_PRIVATE = "private";
  const { call, home } = await rig({ s: simulated({ KEY: "env:GIVEN" }) }, { GIVEN: "x9Qp2" });
  const { cwd, env } = JSON.parse((await call("s/env")).text);
  delete process.env.TURNPIKE_TEST_PRIVATE;
  expect(cwd).toBe(home);
  expect(env).toMatchObject({ KEY: MASK, PATH: process.env.PATH });
  expect(env).not.toHaveProperty("TURNPIKE_TEST_PRIVATE");
});

test("M3: the list outlives an idle stop and a reload, and only a call starts the server again", async () => {
  const { tools, call, clock, pids, configure, servers, lines } = await rig({ s: simulated() });
  expect(pids()).toEqual([]);
  const first = JSON.stringify(await tools("s"));
  await call("s/detach");
  await clock.advance(15 * 60_000);
  await allEnd(pids());
  await configure({ other: shell("true"), s: { ...simulated(), call_seconds: 5 } });
  expect(JSON.stringify(await tools("s"))).toBe(first);
  expect([pids().length, servers.status()[1].state]).toEqual([3, "idle"]);
  expect(await call("s/cancelled")).toEqual({ text: "0" });
  expect([pids().length, lines]).toEqual([5, []]);
});

test("R2: 50 handshakes that never finish hold up one turn, are logged once and leave nothing", async () => {
  const children = watchChildren();
  const { tools, clock, pids, servers, lines } = await rig({ s: { ...shell(NEVER_ANSWERS), start_seconds: 1000 } });
  const first = tools("s");
  for (let tries = 1; tries <= 50; tries++) {
    await until(() => pids().length === 2 * tries);
    if (tries > 1) expect(await tools("s")).toEqual([]);
    await clock.advance(1_000_000);
    await until(() => children().length === 0 && clock.pending().length === 1 && servers.status()[0].fault);
    expect(await first).toEqual([]);
    await allEnd(pids().slice(-2));
    if (tries > 10) expect(clock.pending()[0]).toBeGreaterThanOrEqual(150_000);
    await clock.advance(clock.pending()[0]);
  }
  await until(() => pids().length === 102);
  expect(lines).toEqual(["the MCP server s gave no answer within 1000 s"]);
  expect(servers.status()).toMatchObject([{ state: "failed", fault: lines[0] }]);
  await servers.close();
  expect([children(), clock.pending()]).toEqual([[], []]);
  await allEnd(pids());
});

test("R2: a death mid-call is uncertain, takes the children along, and the next call starts afresh", async () => {
  const children = watchChildren();
  const { call, pids, servers, tools } = await rig({ s: simulated() });
  const listed = JSON.stringify(await tools("s"));
  expect(await call("s/die")).toEqual({ text: expect.stringContaining("code 3"), failed: true, uncertain: true });
  expect(servers.status()[0].fault).toEndWith("exited with code 3; it last wrote: out of luck");
  expect([children(), pids().length, JSON.stringify(await tools("s"))]).toEqual([[], 2, listed]);
  await allEnd(pids());
  expect(await call("s/cancelled")).toEqual({ text: "0" });
  expect(servers.status()).toMatchObject([{ state: "running", fault: undefined }]);
});

test("R2: closing ends a running call, a server that ignores SIGTERM and a child that left its group", async () => {
  const children = watchChildren();
  const { call, pids, servers, clock } = await rig({ s: simulated({ STUBBORN: "1" }) });
  const running = call("s/wait");
  await call("s/detach");
  const closed = servers.close();
  await clock.advance(2000);
  await closed;
  expect(await running).toMatchObject({ failed: true, uncertain: true });
  expect(await call("s/cancelled")).toEqual({ text: expect.stringContaining("was not made"), failed: true });
  expect([children(), clock.pending(), pids().length]).toEqual([[], [], 3]);
  await allEnd(pids());
});

test("R2: a signal and a time limit cancel the call, and only a server that answers nothing is restarted", async () => {
  const { call, clock, pids, debugged, servers } = await rig({ s: simulated() });
  const stop = new AbortController();
  const [stopped, slow] = [call("s/wait", {}, stop.signal).catch((reason) => reason), call("s/wait")];
  await call("s/cancelled");
  stop.abort("stopped");
  expect(await stopped).toBe("stopped");
  await clock.advance(60_000);
  expect(await slow).toMatchObject({ uncertain: true });
  expect(await call("s/cancelled")).toEqual({ text: "2" });
  await until(() => clock.pending().length === 1);

  const frozen = call("s/freeze");
  await until(() => debugged.includes("freezing"));
  await clock.advance(90_000);
  expect(await frozen).toMatchObject({ uncertain: true });
  await until(() => servers.status()[0].state === "failed");
  await allEnd(pids());
  expect(await call("s/cancelled")).toEqual({ text: "0" });
});

test("C2: a changed server finishes its running call, while a turn's next call reaches the new one", async () => {
  const { tools, call, configure, pids, home } = await rig({ s: simulated() });
  const [env] = await tools("s/env");
  const running = call("s/gated");
  await call("s/cancelled");
  await configure({ s: simulated({ MODE: "new" }) });
  expect(JSON.parse((await env.run({}, { signal })).text).env.MODE).toBe("new");
  writeFileSync(join(home, "gate"), "");
  expect(await running).toEqual({ text: "through" });
  await allEnd(pids().slice(0, 2));
  await configure({});
  expect(await env.run({}, { signal })).toMatchObject({ failed: true });
  await allEnd(pids());
});

test("a message past the size limit ends the server", async () => {
  const { call } = await rig({ s: simulated() });
  expect(await call("s/flood")).toMatchObject({ text: expect.stringContaining("16 MiB"), uncertain: true });
});

test.each([
  [{ command: ["./no-such-server"] }, "./no-such-server was not found"],
  [{ command: ["sh"], cwd: "nowhere" }, "nowhere does not exist"],
  [shell('seq 500 >&2; printf "bad key $KEY" >&2; exit 2', { KEY: "x9Qp2" }), `code 2; it last wrote: bad key ${MASK}`],
])("a server that cannot start is left out, with the cause: %j", async (table, words) => {
  const { tools, servers, debugged } = await rig({ s: table });
  expect(await tools("s")).toEqual([]);
  expect(servers.status()[0].fault).toEndWith(words);
  expect(debugged.length).toBeLessThanOrEqual(100);
});

test("a server that is mended comes back by itself", async () => {
  const script = `test -e mended && exec ${command.map((word) => JSON.stringify(word)).join(" ")}`;
  const { tools, clock, home, lines } = await rig({ s: shell(script, { PIDS: "pids" }) });
  expect(await tools("s")).toEqual([]);
  writeFileSync(join(home, "mended"), "");
  await clock.advance(2000);
  await until(async () => (await tools("s")).length > 0);
  expect(lines.at(-1)).toContain("works again");
});

test("a turn that is stopped does not wait for a handshake", async () => {
  const { servers, pids } = await rig({ s: shell(NEVER_ANSWERS) });
  const stop = new AbortController();
  const listing = servers.tools(["s"], stop.signal).catch((reason) => reason);
  await until(() => pids().length === 2);
  expect(servers.status()[0].state).toBe("starting");
  stop.abort("stopped");
  expect(await listing).toBe("stopped");
});

test("R2: kill -9 of Turnpike leaves no server behind", async () => {
  const { home, pids } = await rig({});
  const source = (path) => JSON.stringify(join(import.meta.dir, "../../../src", path));
  const config = { name: "s", cwd: home, start_seconds: 600, ...shell(`trap "" TERM; read _; ${NEVER_ANSWERS}`) };
  const script = `import { McpServers } from ${source("tools/mcp/servers.ts")};
    import { systemClock as clock } from ${source("runtime/clock.ts")};
    const servers = new McpServers({ clock, log: console, redactor: { redact: String } });
    servers.reconcile(new Map([["s", ${JSON.stringify(config)}]]));
    await servers.tools(["s"], new AbortController().signal);`;
  const turnpike = Bun.spawn([process.execPath, "-e", script]);
  await until(() => pids().length === 2).finally(() => turnpike.kill("SIGKILL"));
  await turnpike.exited;
  await allEnd(pids());
  expect(pids().filter(isRunning)).toEqual([]);
});
