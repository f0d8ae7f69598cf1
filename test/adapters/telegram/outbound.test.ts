import { beforeEach, expect, test } from "bun:test";
import * as fc from "fast-check";
import { failure, never, outgoing, stoppedAfterEach } from "../../../kit/index.ts";
import { renderMarkdown } from "../../../src/outbox/markup/render.ts";
import { parseText } from "../../simulators/telegram-rules.ts";
import { GROUP, MIRA, telegramRig } from "./rig.ts";

const keep = stoppedAfterEach();
const live = {};
beforeEach(async () => {
  Object.assign(live, await telegramRig(keep));
  live.tg.know(MIRA);
  live.tg.know(GROUP);
});

const direct = { conversation: { chat: String(MIRA), kind: "private" } };
const group = { conversation: { chat: String(GROUP), kind: "group" } };
const send = (text, fields?, to = direct) => live.adapter.send(to, outgoing(text, fields), never);
const draft = (text, to = direct) => live.adapter.draft.update(to, { id: 7, text, format: "markup" }, never);

function png(width, height, size = 24) {
  const bytes = Buffer.alloc(size);
  bytes.write("\x89PNG", "latin1");
  bytes.writeUInt32BE(width, 16);
  bytes.writeUInt32BE(height, 20);
  return bytes;
}

test("private chats stream by draft and groups by edit, each at its own pace", () => {
  expect(live.adapter.capabilities(direct.conversation)).toMatchObject({
    streaming: "native",
    draftIntervalMs: 1000,
    pacing: { chat: { intervalMs: 1000, burst: 3 }, channel: { burst: 30 } },
  });
  expect(live.adapter.capabilities(group.conversation)).toMatchObject({
    streaming: "edit",
    draftIntervalMs: 3000,
    pacing: { chat: { intervalMs: 3000 } },
  });
});

test("S2, S3: whatever Markdown a model writes, Telegram takes every part", () => {
  const { dialect, textLimit } = live.adapter.capabilities(direct.conversation);
  const pieces = ["**", "*", "~~", "`", "\n```ts\n", "\n> ", "\n- ", "\n# ", "\n\n", "[a](https://e.test/?a&b)"];
  const token = fc.constantFrom(...pieces, "<b>", "&", "👋", "茶 ", "word ", "long ".repeat(300));
  const accepted = (tokens) => {
    for (const { markup } of renderMarkdown(tokens.join(""), dialect, textLimit)) {
      expect(parseText({ text: markup, parse_mode: "HTML" }).text).toMatch(/\S/);
    }
  };
  fc.assert(fc.property(fc.array(token, { maxLength: 60, size: "max" }), accepted), { seed: 2, numRuns: 200 });
});

test("G2: a reply lands in its topic, and quotes only when asked and able", async () => {
  const { message_id } = live.tg.say({ from: MIRA, chat: GROUP, thread: 12, text: "hi" });
  const to = { conversation: { ...group.conversation, thread: "12" }, inReplyTo: { id: String(message_id) } };
  await send("quoted", { quote: true }, to);
  await send("unquoted", {}, to);
  live.tg.remove(GROUP, message_id);
  await send("orphan", { quote: true }, to);
  expect(live.tg.messages(GROUP).map(({ thread, replyTo }) => [thread, replyTo])).toEqual([
    [12, message_id],
    [12, undefined],
    [12, undefined],
  ]);
});

test("plain text is shown as it stands, and links are not previewed", async () => {
  await send("a < b, <b>oops \ud83d", { format: "plain" });
  expect(live.tg.messages(MIRA)).toMatchObject([{ text: "a < b, <b>oops \ufffd" }]);
  expect(live.callsTo("sendMessage")).toMatchObject([{ link_preview_options: { is_disabled: true } }]);
});

test.each([
  ["S3: bad markup", "<locker4417>x", "plainer"],
  ["S3: too many styles", "<b>x</b> ".repeat(101), "plainer"],
  ["too many characters", "x".repeat(4097), "shorter"],
  ["too many bytes", `<a href="https://e.test/${"x".repeat(33_000)}">x</a>`, "shorter"],
  ["no text", " ", "fatal"],
])("%s says what to do next, without quoting the text", async (_, text, next) => {
  const error = await failure(send(text));
  expect(error.next).toBe(next);
  expect(error.message).not.toContain("locker4417");
});

test("D6: a chat that is unknown or has blocked the bot is fatal, with the reason", async () => {
  const unknown = await failure(send("x", {}, { conversation: { chat: "301", kind: "private" } }));
  expect(unknown).toMatchObject({ next: "fatal", message: expect.stringContaining("chat not found") });
  live.tg.block(MIRA);
  expect(await failure(send("x"))).toMatchObject({ next: "fatal", message: expect.stringContaining("blocked") });
});

test("A4: a server that echoes the token does not get it into the error", async () => {
  live.tg.fail("sendMessage", { status: 500, description: `No route for /bot${live.tg.token}/sendMessage` });
  expect((await failure(send("x"))).message).toBe("Telegram refused sendMessage: 500 No route for /bot…/sendMessage");
});

test("D5: an unreadable success leaves a send unknown, while a lost edit or draft is just repeated", async () => {
  const { id } = await send("x");
  live.tg.fail("sendMessage", { status: 200, html: true });
  live.tg.fail("editMessageText", "apply-then-reset");
  live.tg.fail("sendMessageDraft", "reset");
  expect((await failure(send("x"))).next).toBe("unknown");
  expect((await failure(live.adapter.edit(direct, id, outgoing("y"), never))).next).toBe("retry");
  expect((await failure(draft("y"))).next).toBe("retry");
});

test("a send follows a group that became a supergroup, without its old quote", async () => {
  const { message_id } = live.tg.say({ from: MIRA, chat: -77, text: "hi" });
  live.tg.migrate(-77, GROUP);
  const to = { conversation: { chat: "-77", kind: "group" }, inReplyTo: { id: String(message_id) } };
  await send("moved", { quote: true }, to);
  expect(live.tg.messages(GROUP)).toMatchObject([{ text: "moved", replyTo: undefined }]);
});

test("an edit of a message that is gone asks for a new one", async () => {
  const { id } = await send("x");
  live.tg.remove(MIRA, id);
  expect((await failure(live.adapter.edit(direct, id, outgoing("y"), never))).next).toBe("anew");
});

test("a draft has a stop button, is refreshed before it fades, and gives way to the message", async () => {
  expect(await draft("<b>so</b> far")).toBeUndefined();
  expect(live.tg.draft(MIRA)).toMatchObject({ id: 7, text: "so far", canStop: true });
  expect(live.adapter.draft.refreshMs).toBeLessThan(30_000);
  await send("done");
  expect(live.tg.draft(MIRA)).toBeUndefined();
});

test("S1: a refused peer or an old server ends drafts, but a 429 only delays them", async () => {
  expect((await failure(draft("x", group))).next).toBe("anew");
  live.tg.fail("sendMessageDraft", { status: 404, description: "Not Found: method not found" });
  expect((await failure(draft("x"))).next).toBe("anew");
  live.tg.fail("sendMessageDraft", { status: 429, retryAfter: 7 });
  expect(await failure(draft("x"))).toMatchObject({ next: "retry", details: { retryAfterMs: 7000 } });
});

test.each([
  ["an image", "photo", "image", "image/png", png(800, 600)],
  ["F2: a very wide image", "document", "image", "image/png", png(4200, 200)],
  ["F2: a very large image", "document", "image", "image/png", png(800, 600, 11 * 2 ** 20)],
  ["a drawing", "document", "image", "image/svg+xml", Buffer.from("<svg/>")],
  ["speech", "voice", "audio", "audio/ogg", Buffer.from("OggS")],
  ["a film", "video", "video", "video/mp4", Buffer.from("ftyp")],
])("%s goes as a %s", async (_, kind, type, mimeType, bytes) => {
  await send("", { attachment: { type, mimeType, name: '茶"; x\r\n.bin', content: new Blob([bytes]) } });
  const [{ file }, ...others] = live.tg.messages(MIRA);
  expect([file.kind, file.name, file.bytes.equals(bytes), others]).toEqual([kind, "茶__ x__.bin", true, []]);
});

test("F2: a file is downloaded, and one past Telegram's limit says so", async () => {
  const { tg, adapter } = live;
  expect(await new Response(await adapter.download(tg.file("茶").file_id, never)).text()).toBe("茶");
  const error = await failure(adapter.download(tg.file("x", 30 * 2 ** 20).file_id, never));
  expect(error).toMatchObject({ next: "fatal", message: expect.stringContaining("too big") });
});

test("typing and the reaction show, and the reaction is taken back", async () => {
  const { tg, adapter } = live;
  const message = tg.say({ from: MIRA, text: "hi" });
  await adapter.typing.set(direct, true, never);
  await adapter.react(direct.conversation, String(message.message_id), true, never);
  expect([tg.typing(MIRA), tg.reaction(message)]).toEqual([true, "👀"]);
  await adapter.react(direct.conversation, String(message.message_id), false, never);
  expect(tg.reaction(message)).toBeUndefined();
});

test("a command that Telegram would refuse does not void the menu", async () => {
  const commands = [
    { name: "new", description: "👋".repeat(300) },
    { name: "Not-Valid", description: "x" },
  ];
  await live.adapter.publishCommands(commands, never);
  expect(live.tg.commands()).toEqual([{ command: "new", description: "👋".repeat(256) }]);
});

test("links are given only where Telegram has them", async () => {
  const { adapter, rig } = live;
  expect(adapter.links({ ...group.conversation, thread: "12" }, "58").browser).toBe("https://t.me/c/1234567890/12/58");
  expect(adapter.links(group.conversation, "58").browser).toBe("https://t.me/c/1234567890/58");
  expect(adapter.links(direct.conversation, "58").browser).toBeUndefined();
  expect(adapter.links({ chat: "-77", kind: "group" }, "58").browser).toBeUndefined();
  expect(adapter.startLink("abc")).toBeUndefined();
  await rig.connect().ready();
  expect(adapter.links(group.conversation, undefined)).toEqual({ "app-home": "https://t.me/pike_bot" });
  expect(adapter.startLink("a-1")).toBe("https://t.me/pike_bot?start=a-1");
  expect(adapter.startLink("a&b")).toBeUndefined();
  expect(adapter.privateChat("5001")).toBe("5001");
});
