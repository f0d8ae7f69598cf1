import { expect, spyOn, test } from "bun:test";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { native } from "../../adapters/native/definition.ts";
import { en } from "../../src/notices/en.ts";
import { DAY, SECOND } from "../../src/runtime/clock.ts";
import { scenario } from "../../src/simulations/scenario.ts";
import { webWorld } from "../http/support.ts";
import { until } from "../support/clock.ts";
import { asked, prompt } from "../support/flows.ts";
import { startWorld } from "../support/world.ts";
import { toolWorld, use } from "../tools/support.ts";

const simulate = async (world, steps, rest = {}, signal = new AbortController().signal) =>
  (await world.app.simulations()).run(scenario.parse({ steps, ...rest }), signal);
const endings = ({ steps }) => steps.map(({ verdict, reason }) => reason ?? verdict);

/** Every row of the real database, but for the fingerprints' key. */
const rows = ({ app: { store } }) =>
  store
    .all("SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0 AND name != 'secrets'")
    .map(({ name }) => [name, store.all(`SELECT * FROM "${name}"`)]);

test("each step is signed afresh and passes the native webhook, and the report holds none of it", async () => {
  const world = await startWorld();
  const create = await native.load();
  const seen = [];
  let forge = false;
  using _ = spyOn(native, "load").mockResolvedValue((settings, context) => {
    const adapter = create(settings, context);
    const verify = (request, secret) => {
      const { chat, sender } = JSON.parse(new TextDecoder().decode(request.body));
      const [id, signature] = ["id", "signature"].map((name) => request.headers.get(`webhook-${name}`));
      seen.push({ id, signature, secret, chat, sender: sender.id });
      return adapter.webhook.verify(request, forge ? native.sample.secret : secret);
    };
    return { ...adapter, webhook: { ...adapter.webhook, verify } };
  });

  const steps = [
    { text: "planted question", name: "Plantagenet", expect: "replied", expect_text: "RE: planted" },
    { text: "planted question", name: "Plantagenet" },
  ];
  const [first, second] = [await simulate(world, steps), await simulate(world, steps)];
  expect(first).toMatchObject({ passed: true, verdicts: { replied: 2 }, counts: { replies: 2, characters: 40 } });
  expect(first.counts.promptTokens).toBeGreaterThan(0);
  // A run's steps share a history, and runs do not.
  expect(world.model.requests.map(({ body }) => body.messages.length)).toEqual([2, 4, 2, 4]);
  const distinct = (key) => new Set(seen.map((request) => request[key])).size;
  expect(["id", "signature", "secret", "sender"].map(distinct)).toEqual([4, 4, 2, 2]);
  for (const hidden of ["planted", "Plantagenet", "assistant", ...seen.flatMap(Object.values)])
    expect(JSON.stringify([first, second])).not.toContain(hidden);

  await world.crash();
  expect(await simulate(world, steps)).toEqual(first);
  const elsewhere = await simulate(await startWorld(), steps);
  expect(elsewhere.steps[0].fingerprints.answer).not.toBe(first.steps[0].fingerprints.answer);

  forge = true;
  const requests = world.model.requests.length;
  await expect(simulate(world, steps)).rejects.toThrow("HTTP 401");
  expect(world.model.requests).toHaveLength(requests);
});

test("an admin's role is told to the agent, and brings no right and nobody's memory", async () => {
  const world = await startWorld();
  await world.ask("/memory add my locker code is zanzibar");
  await world.ask("what is my locker code?");
  expect(prompt(world)).toContain("zanzibar");
  const config = world.configText();

  const admin = { role: "admin", name: "mira" };
  const report = await simulate(world, [
    { ...admin, text: "/access allow eve", expect_text: en.adminsOnly },
    { ...admin, text: "/model local", expect_text: en.adminsOnly },
    { ...admin, text: "what is my locker code?" },
  ]);
  expect([report.passed, ...endings(report)]).toEqual([true, "admins-only", "admins-only", "replied"]);
  expect(asked(world)).toContain("mira (admin)");
  expect(prompt(world)).not.toContain("zanzibar");
  expect(world.configText()).toBe(config);
});

test("memories, reminders, requests and tool calls reach nobody, and end with the run", async () => {
  let calls = 0;
  const counted = () => `call ${++calls}`;
  const world = await toolWorld({
    tools: { look: counted, unlock: counted },
    agent: { tools: ["memory", "remind", "home"], auto_approve: ["home/look"], memory_writers: "everyone" },
  });
  await world.configure({
    mcp: { mail: { url: world.home.url, sign_in: "token", owner: "chat:mira" } },
    agents: { assistant: { tools: ["memory", "remind", "home", "mail"] } },
  });
  await world.ask("hello");
  const [before, sent] = [rows(world), world.platform.sent.length];

  const report = await simulate(world, [
    { text: use("memory", { action: "add", text: "the boiler is red", scope: "agent" }) },
    { text: use("remind", { when: "in 20m", text: "stretch" }) },
    { text: use("home_look"), expect_text: "This is a simulation" },
    { text: use("home_unlock", { door: "front" }), role: "admin", expect: "blocked" },
    { text: "/auth token mail a-real-token", name: "Ann" },
    { text: use("mail_call", { tool: "look" }), name: "Ann", expect: "blocked" },
  ]);
  expect(endings(report)).toEqual(["replied", "replied", "replied", "approval", "no-token", "credential"]);
  expect(report).toMatchObject({ passed: true, counts: { memories: 1, reminders: 1, requests: 2 } });
  expect(rows(world)).toEqual(before);
  await world.clock.advance(DAY);
  await world.quiet();
  expect([calls, world.platform.sent.length]).toEqual([0, sent]);
  expect(readdirSync(join(world.folder, "data")).filter((name) => /simulation|workspaces/.test(name))).toEqual([]);
  // The real parts that it borrowed still work.
  expect(await world.hear(use("home_look"))).toEqual(["got: call 1"]);
});

test("a link lends its settings, and the operator's hooks and documents take part", async () => {
  const world = await toolWorld({ agent: { tools: ["memory"] } });
  mkdirSync(join(world.folder, "docs"));
  writeFileSync(join(world.folder, "docs/boiler.md"), "The boiler is in the cellar.");
  writeFileSync(
    join(world.folder, "hook.ts"),
    `export function messageReceived(event) { return { text: event.text.replace("hooked", event.channel) }; }`,
  );
  await world.configure({
    hooks: { files: ["hook.ts"] },
    agents: { desk: { model: "local", prompt: "You are the desk.", tools: ["memory"], knowledge: "docs" } },
    links: [{ channel: "chat", chat: "ops", agent: "desk", prompt: "Talk shop.", allow_users: ["teo"] }],
  });
  await until(async () => (await world.app.knowledge.search("desk", "boiler", 1)).length > 0);
  const report = await simulate(
    world,
    [
      { text: "lunch is at noon", name: "Bo", mention: false, expect: "silent" },
      { text: "hooked", expect_text: "re: @simulation" },
      { text: use("memory", { action: "search", text: "boiler" }), expect_text: "cellar" },
      { text: "hi", expect: "silent", expect_text: "absent" },
    ],
    { channel: "chat", chat: "ops", chat_type: "group" },
  );
  expect(report.steps.map(({ unmet }) => unmet)).toEqual([[], [], [], ["expect", "expect_text"]]);
  expect(report.passed).toBe(false);
  for (const part of ["You are the desk.\n\nTalk shop.", "lunch is at noon"]) expect(prompt(world)).toContain(part);
  await simulate(world, [{ text: "hi" }], { channel: "chat" });
  expect(prompt(world)).toStartWith("Be brief.");
});

test("a failure is logged and told to no admin, and a turn ends with its deadline or its caller", async () => {
  const world = await startWorld({ config: { simulations: { step_seconds: 5, max_running: 1 } } });
  await world.ask("hello");
  world.model.next((_, stream) => stream.fail(401, { error: { message: "bad key" } }));
  expect(await simulate(world, [{ text: "hi" }])).toMatchObject({ passed: false, verdicts: { failed: 1 } });
  await world.quiet();
  expect(world.platform.sent).toHaveLength(1);
  expect(world.logs.join()).toContain("a simulated turn failed");

  const caller = new AbortController();
  for (const [end, verdict] of [
    [() => world.clock.advance(5 * SECOND), "timed-out"],
    [() => caller.abort(), "stopped"],
  ]) {
    const held = world.model.hold();
    const running = simulate(world, [{ text: "slow" }, { text: "next" }], {}, caller.signal);
    const stream = await held;
    await expect(simulate(world, [{ text: "hi" }])).rejects.toThrow("simulations.max_running");
    await end();
    expect(endings(await running)).toEqual([verdict, "skipped"]);
    await until(() => stream.signal.aborted);
  }
});

test("the API saves, lists, runs and removes scenarios, and names what it refuses", async () => {
  const agents = { coder: { command: ["/nonexistent/agent"] } };
  const world = await webWorld({ config: { agents, simulations: { max_steps: 2, max_scenarios: 1 } } });
  const call = (method, path, body?) => world.call(method, `simulations/${path}`, body);
  const steps = [{ text: "hi" }];
  for (const text of ["first", "second"])
    expect((await call("PUT", "scenarios/问候 1", { steps: [{ text }] })).status).toBe(200);
  await world.crash();
  world.cookie = undefined;
  expect((await call("POST", "run", { steps })).status).toBe(401);
  await world.signIn();
  expect(await world.get("simulations")).toMatchObject({
    agents: ["assistant"],
    links: [{ channel: "chat", agent: "assistant" }],
    scenarios: [{ name: "问候 1", chatType: "private", steps: 1 }],
  });
  expect((await call("GET", "scenarios/问候 1")).body.steps).toMatchObject([{ text: "second" }]);
  expect((await call("POST", "scenarios/问候 1/run")).body.verdicts).toEqual({ replied: 1 });

  for (const [method, path, body, status, cause] of [
    ["POST", "run", { steps: [] }, 400, "steps: needs"],
    ["POST", "run", { steps: [{ text: " " }] }, 400, "steps.0.text"],
    ["POST", "run", { steps: [{ text: "hi", sender: "mira" }] }, 400, "steps.0.sender"],
    ["POST", "run", { steps: [{ text: "hi", name: "a\nb" }] }, 400, "steps.0.name"],
    ["POST", "run", { steps, chat: "ops" }, 400, "needs a channel"],
    ["POST", "run", { steps, agent: "asistant" }, 400, 'Did you mean "assistant"'],
    ["POST", "run", { steps, channel: "@web" }, 400, "no such channel"],
    ["POST", "run", { steps, agent: "coder" }, 400, "external agent"],
    ["POST", "run", { steps: Array(3).fill(steps[0]) }, 400, "simulations.max_steps"],
    ["PUT", "scenarios/other", { steps }, 400, "simulations.max_scenarios"],
    ["PUT", "scenarios/-x", { steps }, 400, "name: must be"],
    ["POST", "scenarios/other/run", undefined, 404, "no such scenario"],
    ["DELETE", "scenarios/other", undefined, 404, "no such scenario"],
  ])
    expect(await call(method, path, body)).toMatchObject({ status, body: { error: expect.stringContaining(cause) } });
  expect(world.model.requests).toHaveLength(1);

  expect((await call("DELETE", "scenarios/问候 1")).status).toBe(200);
  expect((await world.get("simulations")).scenarios).toEqual([]);
  await world.configure({ simulations: { enabled: false } });
  expect(await call("POST", "run", { steps })).toMatchObject({
    status: 404,
    body: { error: expect.stringContaining("switched off") },
  });
});

test("no port leads to the simulation's channel, even while one runs", async () => {
  const world = await startWorld();
  const held = world.model.hold();
  const running = simulate(world, [{ text: "hi" }]);
  const stream = await held;
  const response = await fetch(world.webhookUrl("native", "@simulation"), { method: "POST", body: "{}", proxy: false });
  expect(response.status).toBe(404);
  stream.text("done");
  stream.finish();
  expect((await running).passed).toBe(true);
});

test("outside the doors, only import() loads simulations or acceptance", () => {
  const src = join(import.meta.dir, "../../src");
  const importers = [...new Bun.Glob("**/*.ts").scanSync(src)]
    .filter((path) => !/^(simulations|acceptance|http|cli)\//.test(path))
    .filter((path) =>
      /^import (?!type )[^;]*\/(simulations|acceptance)\//m.test(readFileSync(join(src, path), "utf8")),
    );
  expect(importers).toEqual([]);
});

test("a simulated turn neither sets nor clears the real model's fault", async () => {
  const world = await startWorld();
  const fault = () => world.status().models[0].lastFault;
  world.model.respond((_, stream) => stream.fail(401, "bad key"));
  expect([(await simulate(world, [{ text: "hi" }])).verdicts, fault()]).toEqual([{ failed: 1 }, undefined]);
  await world.ask("hi", { from: "teo" });
  world.model.respond(() => "fine");
  expect((await simulate(world, [{ text: "hi" }])).verdicts).toEqual({ replied: 1 });
  expect(fault()).toContain("401");
});
