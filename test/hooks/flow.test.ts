import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { en } from "../../src/notices/en.ts";
import { diagnose } from "../../src/reports/doctor.ts";
import { SECOND } from "../../src/runtime/clock.ts";
import { chatInTerminal } from "../../src/turn/terminal-chat.ts";
import { inline } from "../media/support.ts";
import { until } from "../support/clock.ts";
import { begin, finish, prompt } from "../support/flows.ts";
import { codeIn, toolWorld, UNLOCK, use } from "../tools/support.ts";

// Each document is read by a process of its own.
setDefaultTimeout(30_000);

const TEO = { from: "teo" };
const voice = (transcript) => ({ parts: [inline("x", { type: "audio", name: "voice", transcript })] });
const attached = (text, content) => ({ parts: [{ type: "text", text }, inline(content, { name: "a.txt" })] });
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

describe("no words get past messageReceived", () => {
  const RULES = `export function messageReceived({ text, kind, attachment }) {
    note([kind, attachment]);
    if (text.includes("boom")) throw new Error();
    return text.includes("spam") ? { cancel: "no spam" } : { text: text.replace("4417", "####") };
  }`;
  const READ = use("read_attachment", { id: 1, page: 1 });
  const NO_DOCUMENT = ["got: This conversation has no document 1."];
  const blocked = (name) => en.mediaFailed(name, en.media.withheld);

  test("in a transcript or a document", async () => {
    const world = await hookWorld(RULES);
    await world.hear("", voice("say 4417"));
    await world.hear("", attached("read", "see 4417"));
    expect(prompt(world)).toMatch(/say ####.*see ####/s);
    expect(world.notes().filter(([kind]) => kind !== "message")).toEqual([
      ["transcript", "voice"],
      ["document", "a.txt"],
    ]);
    expect(await world.hear(READ)).toEqual(NO_DOCUMENT);
    expect(await world.hear("", voice("spam"))).toEqual([blocked("voice")]);
    expect(JSON.stringify(world.model.requests)).not.toMatch(/4417|spam/);
  });

  test("in a transcript that is judged for `auto`", async () => {
    const links = [{ channel: "chat", chat: "ops", agent: "assistant", respond: "auto" }];
    const world = await hookWorld(RULES, { config: { links } });
    await world.hear("", { ...voice("say 4417"), chat: "ops" });
    expect(prompt(world)).toContain("say ####");
  });

  test.each([
    ["its message is cancelled", attached("spam", "hidden"), []],
    ["its text is cancelled", attached("read", "hidden spam"), ["re: read", blocked("a.txt")]],
    ["the hook fails on it", attached("read", "hidden boom"), [en.hookFailed]],
  ])("through read_attachment, if %s", async (_, message, texts) => {
    const world = await hookWorld(RULES);
    expect(await world.hear("", { ...message, ...TEO })).toEqual(texts);
    expect(await world.hear(READ, TEO)).toEqual(NO_DOCUMENT);
    expect(JSON.stringify(world.model.requests)).not.toContain("hidden");
  });
});

describe("a hook that fails counts as cancelling", () => {
  test("admins are told once, and status and doctor say so until it works or is reloaded", async () => {
    const world = await hookWorld(
      `export function messageSending({ text }) { if (text.includes("boom")) throw new Error(); }`,
    );
    const health = async () => {
      const findings = await diagnose(world.app, new AbortController().signal);
      return [world.status().ok, world.status().hookFaults, findings.filter(({ subject }) => subject === "hooks")];
    };
    const fault = expect.stringContaining("rules.ts: messageSending threw Error");
    for (const _ of [1, 2]) {
      await world.hear("hi", TEO);
      expect(await health()).toEqual([true, [], []]);
      await world.hear("boom", TEO);
      expect(await health()).toMatchObject([false, [fault], [{ status: "fail", message: fault }]]);
    }
    expect(world.platform.sent.filter(({ chat }) => chat === "mira").map(({ text }) => text)).toEqual([fault]);
    world.write("rules.ts", MASKING);
    await world.configure({});
    expect(await health()).toEqual([true, [], []]);
  });

  test.each(["throw new Error()", 'return { cancel: "no" }'])(
    "an answer that met `%s` is not kept as said",
    async (act) => {
      const world = await hookWorld(`export function messageSending({ text }) { if (text.includes("4417")) ${act}; }`);
      world.model.next(() => "It is 4417.");
      await world.hear("the code?", TEO);
      await world.hear("hello?", TEO);
      expect(prompt(world)).toContain("the code?");
      expect(prompt(world)).not.toContain("4417");
    },
  );

  test("on talk that was not for the bot, it says nothing in the group", async () => {
    const links = [{ channel: "chat", chat: "ops", agent: "assistant", respond: "auto" }];
    const world = await hookWorld("export function messageReceived() { throw new Error(); }", { config: { links } });
    expect([await world.hear("nice day", { chat: "ops" }), world.model.requests]).toEqual([[], []]);
  });

  test.each([
    ["messageReceived", [en.hookFailed], 0],
    ["beforeTool", ["got: Not run: a check failed."], 0],
    ["afterTool", ["got: The call was made, and its result was withheld: a check failed."], 1],
    ["messageSending", [en.hookFailed], 1],
    ["messageSent", ["got: unlocked front"], 1],
  ])("%s that throws", async (point, texts, calls) => {
    const world = await hookWorld(`export function ${point}() { throw new Error("oops"); }`, TRUSTING);
    expect([await world.hear(UNLOCK, TEO), world.home.calls.length]).toEqual([texts, calls]);
    await until(() => world.logs.some((line) => line.includes(`${point} threw`)));
  });

  const STUCK = `export async function messageSending({ text }) { if (text.includes("stuck")) { note(1); await new Promise(() => {}); } }`;

  test("one that is too slow, and the next message works", async () => {
    const world = await hookWorld(STUCK);
    await world.platform.say("stuck");
    await until(() => world.notes().length > 0);
    await world.clock.advance(5 * SECOND);
    await world.quiet();
    const detail = "the messageSending hook in rules.ts failed";
    expect(world.trace()[0]).toMatchObject({ verdict: "failed", reason: "hook-failed", detail });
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

  test.each(["edit", "multi"])("with %s streaming, when a reload adds it during the answer", async (streaming) => {
    const world = await toolWorld({ platform: { capabilities: { streaming } } });
    const stream = await begin(world, "hi");
    stream.text("Hello there.\n\nIt is");
    await world.advanceUntil(() => world.platform.sent.length > 0);
    world.write("rules.ts", MASKING);
    await world.configure({ hooks: { files: ["rules.ts"] } });
    stream.text(" 4417.\n\nMore");
    const since = world.clock.now();
    await world.advanceUntil(() => world.clock.now() - since >= 5 * SECOND);
    finish(stream, ".");
    await world.quiet();
    expect(world.platform.texts().join("").replaceAll("\n", "")).toBe("Hello there.It is ####.More.");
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
