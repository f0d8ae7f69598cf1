import { beforeEach, expect, test } from "bun:test";
import { never, outgoing, stoppedAfterEach } from "../../../kit/index.ts";
import { until } from "../../support/clock.ts";
import { GROUP, MIRA, telegramRig } from "./rig.ts";

const keep = stoppedAfterEach();
const live = {};
beforeEach(async () => {
  Object.assign(live, await telegramRig(keep));
  await live.rig.connect().ready();
});

const chat = { id: GROUP, type: "supergroup", title: "Ops" };
const teo = { id: 5002, is_bot: false, first_name: "Teo", last_name: "Li" };
const words = (text) => ({ type: "text", text });
const reference = (id) => ({ kind: "reference", reference: id });

/** The events of everything that has been queued. */
async function drained() {
  await until(() => live.tg.pending() === 0);
  return live.rig.events.splice(0);
}

async function hear(fields) {
  live.tg.say({ from: MIRA, chat: GROUP, ...fields });
  return (await drained()).at(-1);
}

test.each([
  ["👋 @pike_bot status?", "👋 status?", "self"],
  ["@PIKE_bot, /new", "/new", "self"],
  ["is it so @pike_bot?", "is it so ?", "self"],
  ["/new@Pike_Bot now", "/new now", "self"],
  ["/new@other_bot", "/new@other_bot", "other"],
  ["/new@pike_bot2", "/new@pike_bot2", "other"],
  ["@pike_bot what is /new@other_bot", "what is /new@other_bot", "self"],
  ["/new", "/new", undefined],
  ["@pike_bot_fan hi", "@pike_bot_fan hi", undefined],
  ["mail me@pike_bot.test", "mail me@pike_bot.test", undefined],
])("G1: %p reads as %p", async (text, expected, addressee) => {
  const event = await hear({ text });
  expect([event.parts, event.addressee]).toEqual([[words(expected)], addressee]);
});

test("a bare mention is still a message", async () => {
  expect(await hear({ mention: true })).toMatchObject({ type: "message", parts: [], addressee: "self" });
});

test("other people are listed, and a hidden link keeps its address", async () => {
  const entities = [
    { type: "text_link", offset: 3, length: 4, url: "https://e.test/a" },
    { type: "text_mention", offset: 8, length: 3, user: teo },
    { type: "mention", offset: 12, length: 4 },
    { type: "text_mention", offset: 17, length: 4, user: live.tg.bot },
  ];
  expect(await hear({ text: "👋 this Teo @ann Pike", entities })).toMatchObject({
    parts: [words("👋 this (https://e.test/a) Teo @ann")],
    mentions: [{ id: "5002", name: "Teo Li" }, { id: "@ann" }],
    addressee: "self",
  });
});

test("G2: a topic is a thread and no reply, and a reply chain is a reply and no thread", async () => {
  const inTopic = await hear({ thread: 12, text: "hi" });
  expect([inTopic.conversation.thread, inTopic.quote]).toEqual(["12", undefined]);
  const original = live.tg.say({ from: 5002, name: "Teo", chat: GROUP, text: "the train is at 7:40" });
  const reply = await hear({ text: "right?", replyTo: original });
  expect(reply.conversation.thread).toBeUndefined();
  expect(reply.quote).toEqual({
    id: String(original.message_id),
    sender: { id: "5002", name: "Teo" },
    parts: [words("the train is at 7:40")],
  });
});

test("G3: a quote of the bot is marked, and holds only the selected words", async () => {
  const { conversation } = await hear({ thread: 12, text: "hi" });
  const { id } = await live.adapter.send({ conversation }, outgoing("one two three"), never);
  const { quote } = await hear({ thread: 12, text: "why?", replyTo: id, quote: { text: "two", position: 4 } });
  expect(quote).toMatchObject({ id, sender: { role: "self" }, parts: [words("two")] });
});

test("a quote from another chat has no id, and one that cannot be read costs only the quote", async () => {
  const external_reply = { origin: { type: "hidden_user", sender_user_name: "Ann" }, message_id: 3 };
  expect((await hear({ text: "so?", external_reply, quote: { text: "far" } })).quote).toEqual({
    sender: { id: "hidden", name: "Ann", role: "anonymous" },
    parts: [words("far")],
  });
  expect(await hear({ text: "so?", reply_to_message: 5 })).toMatchObject({ parts: [words("so?")], quote: undefined });
});

test("forwarded words neither address the bot nor run as a command", async () => {
  const event = await hear({ text: "/new@pike_bot", forward_origin: { type: "user", sender_user: teo } });
  expect([event.parts, event.addressee]).toEqual([[words("Forwarded from Teo Li:\n/new@pike_bot")], undefined]);
});

test("A1: an anonymous admin is not the stand-in user, and a bot is marked", async () => {
  const anonymous = await hear({ from: 1087968824, isBot: true, sender_chat: chat, text: "hi" });
  expect(anonymous.sender).toEqual({ id: String(GROUP), name: "Ops", role: "anonymous" });
  expect((await hear({ from: 42, isBot: true, text: "hi" })).sender.role).toBe("bot");
});

test("G1: a caption can mention the bot, and the largest photo is taken", async () => {
  const photo = [90, 1280, 320].map((width) => ({ file_id: `p${width}`, width, file_size: width }));
  expect(await hear({ mention: true, caption: "what is it?", photo })).toMatchObject({
    addressee: "self",
    parts: [words("what is it?"), { type: "image", source: reference("p1280"), mimeType: "image/jpeg", bytes: 1280 }],
  });
});

const file = { file_id: "f", file_name: "a.x", mime_type: "x/y", file_size: 3 };
const media = (type) => ({ type, source: reference("f"), name: "a.x", mimeType: "x/y", bytes: 3 });
const location = { latitude: 30.25, longitude: 120.16 };

test.each([
  [{ document: file }, media("file")],
  [{ animation: file, document: file }, media("video")],
  [{ video: file }, media("video")],
  [{ video_note: file }, media("video")],
  [{ voice: file }, media("audio")],
  [{ audio: file }, media("audio")],
  [{ location }, { type: "location", ...location }],
  [
    { location, venue: { title: "Lake", address: "Hangzhou" } },
    { type: "location", ...location, label: "Lake, Hangzhou" },
  ],
  [{ contact: { first_name: "Teo", phone_number: "+1" } }, { type: "card", text: "Contact: Teo, +1" }],
  [{ poll: { question: "Tea?", options: [{ text: "Yes" }] } }, { type: "card", text: "Poll: Tea?\n- Yes" }],
  [{ sticker: { emoji: "👍" } }, { type: "unsupported", description: "a sticker (👍)" }],
  [{ dice: { value: 3 } }, { type: "unsupported", description: "a dice roll" }],
])("%j is one part", async (fields, part) => {
  expect((await hear(fields)).parts).toEqual([part]);
});

test("a rich message is flattened", async () => {
  const paragraph = (text) => ({ type: "paragraph", text });
  const blocks = [
    { type: "heading", size: 1, text: "Plan" },
    paragraph(["See ", { type: "bold", text: { type: "url", text: "this", url: "https://e.test" } }]),
    { type: "divider" },
    { type: "list", items: [{ label: "1.", blocks: [paragraph("Pack")] }] },
    { type: "table", cells: [[{ text: "a" }, { text: "b" }]] },
    { type: "details", summary: "More", blocks: [{ type: "mathematical_expression", expression: "x^2" }] },
  ];
  expect((await hear({ rich_message: { blocks } })).parts).toEqual([
    words("Plan\n\nSee this (https://e.test)\n\n1. Pack\n\na | b\n\nMore\nx^2"),
  ]);
});

test("an update that cannot be read is logged by id and field", async () => {
  const { update_id } = live.tg.push({ message: { message_id: 1, chat: null, text: "private words" } });
  await hear({ rich_message: { blocks: 5 } });
  expect(live.rig.logs).toMatchObject([
    { level: "warn", update: update_id, field: "message.chat" },
    { level: "warn", field: "rich_message" },
  ]);
});

test("edits and service messages start no turn", async () => {
  live.tg.push({ edited_message: { message_id: 2, chat, from: teo, text: "edited" } });
  live.tg.say({ from: MIRA, chat: GROUP, pinned_message: { message_id: 2, chat, text: "pinned" } });
  live.tg.say({ from: MIRA, chat: GROUP, thread: 12, forum_topic_created: { name: "Deploys" } });
  expect(await drained()).toEqual([]);
  expect(live.rig.logs).toEqual([]);
});

test("reactions are given as what changed", async () => {
  const emoji = (...list) => list.map((emoji) => ({ type: "emoji", emoji }));
  const reaction = { old_reaction: emoji("👍", "🎉"), new_reaction: [...emoji("🎉", "👎"), { type: "paid" }] };
  live.tg.push({ message_reaction: { chat, message_id: 9, user: teo, ...reaction } });
  expect(await drained()).toMatchObject([
    { type: "reaction", messageId: "9", sender: { id: "5002" }, emoji: "👍", added: false },
    { type: "reaction", emoji: "👎", added: true },
  ]);
});

test("joining and leaving are reported once each, and a promotion is neither", async () => {
  const { tg } = live;
  const member = (status) => ({ status, user: tg.bot });
  const change = (from, to) =>
    tg.push({ my_chat_member: { chat, from: teo, old_chat_member: member(from), new_chat_member: member(to) } });
  change("left", "member");
  tg.say({ from: MIRA, chat: GROUP, new_chat_members: [tg.bot, teo] });
  change("member", "administrator");
  tg.say({ from: MIRA, chat: GROUP, left_chat_member: teo });
  change("administrator", "kicked");
  expect((await drained()).map(({ member, change }) => `${member.role ?? member.id} ${change}`)).toEqual([
    "self joined",
    "5002 joined",
    "5002 left",
    "self left",
  ]);
});

test("both notices of a migration name the new chat and the former one", async () => {
  live.tg.migrate(-77, GROUP);
  const moved = { type: "conversation", conversation: { chat: String(GROUP), kind: "group" }, formerChat: "-77" };
  expect(await drained()).toMatchObject([moved, moved]);
});

test("D10: a draft's stop button is /stop from that user, and can be answered", async () => {
  const { tg, adapter } = live;
  const { conversation } = await hear({ chat: MIRA, thread: 7, text: "hi" });
  await adapter.draft.update({ conversation }, { id: 5, text: "so far", format: "markup" }, never);
  const { update_id } = tg.stopDraft(MIRA);
  const [stop] = await drained();
  expect(stop).toMatchObject({
    id: `stop:${update_id}`,
    conversation,
    sender: { id: "5001" },
    parts: [words("/stop")],
  });
  await adapter.react(conversation, stop.id, true, never);
  await adapter.send({ conversation, inReplyTo: stop }, outgoing("Stopped.", { quote: true }), never);
  expect(tg.messages(MIRA)).toMatchObject([{ text: "Stopped.", thread: 7, replyTo: undefined }]);
});
