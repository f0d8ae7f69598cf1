import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { en } from "../../src/notices/en.ts";
import { SECOND } from "../../src/runtime/clock.ts";
import { chatInTerminal } from "../../src/turn/terminal-chat.ts";
import { until } from "../support/clock.ts";
import { codeIn, toolWorld, UNLOCK, use } from "../tools/support.ts";

const TRUSTING = { agent: { auto_approve: ["home"] } };
const MASKING = `export const messageSending = ({ text }) => ({ text: text.replaceAll("4417", "####") });`;
// Lets a test see, from outside the hooks' thread, that a hook has run.
const NOTE = `import { appendFileSync } from "node:fs";
  const note = (value) => appendFileSync(import.meta.dir + "/notes", JSON.stringify(value) + "\\n");`;

async function hookWorld(source, options = {}) {
  const world = await toolWorld(options);
  world.write("rules.ts", NOTE + source);
  await world.configure({ hooks: { files: ["rules.ts"] } });
  expect(world.app.liveConfig.refusal).toBeUndefined();
  const file = join(world.folder, "notes");
  const notes = () =>
    (existsSync(file) ? readFileSync(file, "utf8") : "")
      .split("\n")
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  return Object.assign(world, { notes });
}

describe("each point", () => {
  test("messageReceived rewrites or cancels before the model, overheard talk included", async () => {
    const world = await hookWorld(`export const messageReceived = ({ text }) =>
      text.includes("spam") ? { cancel: "no spam" } : { text: text.replace("4417", "####") };`);
    expect([await world.hear("spam"), world.model.requests]).toEqual([[], []]);
    expect(world.trace()[0]).toMatchObject({ verdict: "silent", reason: "hook", detail: "no spam" });
    for (const text of ["spam", "mine is 4417"]) await world.hear(text, { from: "teo", chat: "ops" });
    expect(await world.hear("code 4417", { chat: "ops", addressee: "self" })).toEqual(["re: code ####"]);
    expect(JSON.stringify(world.lastRequest())).toContain("mine is ####");
    expect(JSON.stringify(world.lastRequest())).not.toMatch(/4417|spam/);
  });

  test("messageSending sees answers, notices and what a tool sends, and messageSent what was sent", async () => {
    const world = await hookWorld(`export const messageSending = ({ text, kind }) => ({ text: kind + ": " + text });
      export const messageSent = ({ text, id, conversation }) => note([conversation.chat, id, text]);`);
    expect(await world.hear(use("send_message", { text: "hi" }))).toEqual([
      "tool: hi",
      "answer: got: Queued for sending.",
    ]);
    expect(await world.hear("/new")).toEqual([`notice: ${en.newSession}`]);
    await until(() => world.notes().length === 3);
    expect(world.notes()).toEqual(world.platform.sent.map(({ chat, id, text }) => [chat, id, text]));
  });

  test("messageSending cancels an answer or a file, and the trace or the model is told", async () => {
    const world = await hookWorld(
      `export function messageSending({ text, attachment }) {
        if (text.includes("4417") || attachment === "a.txt") return { cancel: "private" };
        if (text.includes("blank")) return { text: " " };
      }`,
      { agent: { workspace: "files" }, platform: { capabilities: { media: { file: 100 } } } },
    );
    world.write("files/a.txt", "a");
    expect([await world.hear("4417"), await world.hear("blank")]).toEqual([[], []]);
    expect(world.trace()).toMatchObject([
      { verdict: "silent", reason: "hook", detail: "private" },
      { verdict: "silent", reason: "hook" },
    ]);
    expect(await world.hear(use("send_message", { file: "a.txt" }))).toEqual(["got: The operator's rules blocked it."]);
  });

  test("beforeTool rewrites or cancels, and the admin approves what it wrote", async () => {
    const world = await hookWorld(`export const beforeTool = ({ input, sender, workspace }) =>
      sender.admin ? (note(workspace), { input: { door: input.door + "!" } }) : { cancel: "Admins only." };`);
    expect(await world.hear(UNLOCK, { from: "teo" })).toEqual(["got: Not run: Admins only."]);
    const [question] = await world.hear(UNLOCK);
    expect(question).toContain('{"door":"front!"}');
    await world.hear(`/auth grant ${codeIn(question)}`);
    expect(world.home.calls).toEqual([{ name: "unlock", input: { door: "front!" } }]);
    expect(world.notes()).toEqual([expect.stringMatching(/data\/workspaces\/chat\/2$/)]);
  });

  test("afterTool rewrites or withholds a result, and the receipt still says that the call ran", async () => {
    const world = await hookWorld(
      `export const afterTool = ({ tool, result }) => tool === "home/look" ? { result: result.toUpperCase() } : { cancel: "private" };`,
      TRUSTING,
    );
    expect(await world.hear(use("home_look"))).toEqual(["got: ALL QUIET"]);
    expect(await world.hear(UNLOCK)).toEqual(["got: The call was made, and its result was withheld: private"]);
    expect(world.receipts()).toEqual(["home/look: ok", "home/unlock: ok"]);
  });
});

describe("a hook that fails counts as cancelling", () => {
  test.each([
    ["messageReceived", [], 0],
    ["beforeTool", ["got: Not run: a check failed."], 0],
    ["afterTool", ["got: The call was made, and its result was withheld: a check failed."], 1],
    ["messageSending", [], 1],
    ["messageSent", ["got: unlocked front"], 1],
  ])("%s that throws", async (point, texts, calls) => {
    const world = await hookWorld(`export function ${point}() { throw new Error("oops"); }`, TRUSTING);
    expect([await world.hear(UNLOCK), world.home.calls.length]).toEqual([texts, calls]);
    await until(() => world.logs.some((line) => line.includes(`${point} threw`)));
  });

  const STUCK = `export async function messageSending({ text }) { if (text.includes("stuck")) { note(1); await new Promise(() => {}); } }`;

  test("one that is too slow, and the next message works", async () => {
    const world = await hookWorld(STUCK);
    await world.platform.say("stuck");
    await until(() => world.notes().length > 0);
    await world.clock.advance(5 * SECOND);
    await world.quiet();
    expect(world.trace()).toMatchObject([{ verdict: "silent", detail: "the messageSending hook in rules.ts failed" }]);
    expect(await world.hear("hi")).toEqual(["re: hi"]);
  });

  test("D2: but one that a shutdown ends loses no answer", async () => {
    const world = await hookWorld(STUCK);
    await world.platform.say("stuck");
    await until(() => world.notes().length > 0);
    let stopped = false;
    world.stop().then(() => (stopped = true));
    await world.advanceUntil(() => stopped, { stepMs: 100 });
    world.write("rules.ts", MASKING);
    await world.start();
    await world.quiet();
    expect(world.platform.texts()).toEqual(["re: stuck"]);
  });
});

describe("nothing shows before a sending hook has seen it", () => {
  test.each(["edit", "multi"])("with %s streaming", async (streaming) => {
    const world = await hookWorld(MASKING, { platform: { capabilities: { streaming } } });
    const held = world.model.hold();
    await world.platform.say("hi");
    const stream = await held;
    for (let second = 0; second < 10; second++) {
      stream.text("It is 4417.\n\n");
      await world.advanceUntil(() => world.clock.now() - world.trace()[0].at >= (second + 1) * SECOND);
    }
    stream.finish();
    await world.quiet();
    expect(world.platform.texts()).toEqual([expect.stringContaining("It is ####.")]);
    expect(JSON.stringify(world.platform.calls)).not.toContain("4417");
  });

  test("in the terminal", async () => {
    const world = await hookWorld(MASKING);
    const events = [];
    await chatInTerminal(world.app, { text: "4417" }, new AbortController().signal, (event) => events.push(event));
    expect(events).toEqual([{ ending: { outcome: "replied", replies: [{ text: "re: ####" }] } }]);
  });
});

test("C1: hooks reload with the config, and a broken file refuses the whole reload", async () => {
  const world = await hookWorld(MASKING);
  world.write("rules.ts", MASKING.replace("####", "????"));
  await world.configure({});
  expect(await world.hear("4417")).toEqual(["re: ????"]);

  world.write("rules.ts", "export const messageSending = ({ text }) => {");
  await world.configure({ channels: { chat: { allow_users: [] } } });
  expect(world.app.liveConfig.refusal[0].message).toContain("rules.ts:1");
  expect(await world.hear("4417", { from: "teo" })).toEqual(["re: ????"]);

  await world.configure({ hooks: undefined });
  expect(await world.hear("4417")).toEqual(["re: 4417"]);
});
