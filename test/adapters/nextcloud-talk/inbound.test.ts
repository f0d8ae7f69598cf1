import { describe, expect, test } from "bun:test";
import { signedHeaders } from "../../../adapters/nextcloud-talk/signature.ts";
import { failure, never, outgoing, stoppedAfterEach } from "../../../kit/index.ts";
import { inRoom, ROOM, talkRig } from "./rig.ts";

const keep = stoppedAfterEach();
const text = (text) => [{ type: "text", text }];
const voice = { name: "note.mp3", mimetype: "audio/mpeg", bytes: Buffer.from("sound") };

describe("signatures", () => {
  test("A3: a known request verifies over its raw bytes", async () => {
    const { talk, rig } = await talkRig(keep);
    const body = String.raw`{"type":"Create","actor":{"type":"Person","id":"users\/ann","name":"Ann"},"object":{"type":"Note","id":"42","name":"message","content":"{\"message\":\"caf\\u00e9?\",\"parameters\":[]}","mediaType":"text\/markdown"},"target":{"type":"Collection","id":"k7m2p9qa","name":"Ops"}}`;
    const headers = {
      "x-nextcloud-talk-random": "0123456789abcdef".repeat(4),
      "x-nextcloud-talk-signature": "391ac0bb2f34a26f2c7a70e21d5be7f91fb4aeac64955d470337272b6291f74f",
    };
    expect(await talk.post({ method: "POST", headers, body })).toBe(200);
    expect(rig.events).toMatchObject([{ id: "42", sender: { id: "users/ann" }, parts: text("café?") }]);
  });

  test("A3: the signature of a reply does not pass as a webhook's", async () => {
    const { talk } = await talkRig(keep);
    const [padding, body] = ["a".repeat(28), '{"type":"Like"}'];
    const [random, signature] = Object.values(signedHeaders(talk.secret, padding + body));
    const headers = { "x-nextcloud-talk-random": random + padding, "x-nextcloud-talk-signature": signature };
    expect(random + padding).toHaveLength(64);
    expect(await talk.post({ method: "POST", headers, body })).toBe(401);
  });
});

describe("addressing", () => {
  test.each([
    ["@Turnpike hello", "hello"],
    ["@turnpike, /new", "/new"],
    ['is it so, @"Turnpike"', "is it so,"],
    ["Turnpike: hello", "hello"],
    ["请问@Turnpike几点", "请问几点"],
    ["!ai hello", "hello"],
    ["@Turnpike", "@Turnpike"],
  ])("G1: %p addresses the bot", async (said, left) => {
    const { hear } = await talkRig(keep, { prefix: "!ai" });
    expect(await hear({ text: said })).toMatchObject({ addressee: "self", parts: text(left) });
  });

  test.each([
    "Turnpike is slow",
    "@Turnpikes",
    "me@turnpike",
    "@turnpike.example",
    "a.test/@Turnpike",
    "!aid",
    "a !ai",
  ])("G1: %p does not", async (said) => {
    const { hear } = await talkRig(keep, { prefix: "!ai" });
    expect(await hear({ text: said })).toMatchObject({ addressee: undefined, parts: text(said) });
  });

  test("a name is no pattern", async () => {
    const { hear } = await talkRig(keep, { bot_name: "C++ (helper)" });
    expect(await hear({ text: "@c++ (helper) hi" })).toMatchObject({ addressee: "self", parts: text("hi") });
  });

  test("placeholders become names, and an account of the bot's name stands for it", async () => {
    const { hear } = await talkRig(keep);
    const parameters = {
      "mention-user1": { type: "user", id: "helper", name: "Turnpike" },
      "mention-user2": { type: "user", id: "teo", name: "Teo $& {mention-call1}" },
      "mention-call1": { type: "call", id: ROOM, name: "Ops" },
    };
    const said = "{mention-user1} tell {mention-user2} and {mention-call1} {constructor} {file}";
    expect(await hear({ text: said, parameters })).toMatchObject({
      addressee: "self",
      parts: text("tell @Teo $& {mention-call1} and @all {constructor} {file}"),
      mentions: [{ id: "users/teo" }],
    });
  });

  test("G1: only this bot's own message counts as its own in a quote", async () => {
    const { talk, adapter, hear } = await talkRig(keep);
    await adapter.send(inRoom(), outgoing("mine"), never);
    const authors = [
      { from: "bots/bot-1f", name: "Weather (Bot)" },
      { from: "guests/9a", name: "Turnpike (Bot)" },
      { from: "bridged/teo", name: "Teo" },
    ];
    const ids = [talk.replies()[0].id];
    for (const author of authors) ids.push(Number((await hear({ ...author, text: "theirs" })).id));
    const roles = [];
    for (const replyTo of ids) roles.push((await hear({ text: "why?", replyTo })).quote.sender.role);
    expect(roles).toEqual(["self", "bot", undefined, "anonymous"]);
  });
});

test("system messages and reactions yield nothing, and what is malformed is logged without its words", async () => {
  const { talk, rig } = await talkRig(keep);
  await talk.say({ system: "call_started", text: "@Turnpike {actor} started a call" }).status;
  await talk.post(talk.signed({ type: "Like", content: "👍" }));
  expect(rig.logs).toEqual([]);
  for (const body of ["locker", "null", '{"type":"Create","object":"locker"}']) await talk.post(talk.signed(body));
  expect([rig.events, rig.logs.length, talk.counts.webhookErrors]).toEqual([[], 3, 0]);
  expect(JSON.stringify(rig.logs)).not.toContain("locker");
});

describe("files", () => {
  test("F2: without an account the caption arrives, and the file is named as unreadable", async () => {
    const { hear, adapter } = await talkRig(keep);
    const { parts } = await hear({ text: "@Turnpike listen", file: voice });
    expect(parts).toEqual([...text("listen"), { type: "unsupported", description: expect.stringContaining("audio") }]);
    expect(adapter.capabilities(inRoom().conversation).media).toBeUndefined();
  });

  test("F4: the account downloads from the configured server, whatever address that gives", async () => {
    const { hear, adapter } = await talkRig(keep, { account: true });
    const { parts } = await hear({ file: voice });
    expect(parts).toMatchObject([{ type: "audio", name: "note.mp3", bytes: 5 }]);
    expect(await new Response(await adapter.download(parts[0].source.reference, never)).text()).toBe("sound");
  });

  test("F2: an account that is not in the conversation is told to join", async () => {
    const { talk, hear, adapter } = await talkRig(keep, { account: true });
    talk.room(ROOM).hasAccount = false;
    const error = await failure(adapter.download((await hear({ file: voice })).parts[0].source.reference, never));
    expect(error).toMatchObject({ next: "fatal", details: { cure: expect.stringContaining("Add the account") } });
  });

  test("a wrong app password is tried once, and leaves text alone", async () => {
    const { talk, adapter } = await talkRig(keep, { account: true, app_password: "wrong" });
    for (const id of ["1", "2"]) expect((await failure(adapter.download(id, never))).next).toBe("fatal");
    await adapter.send(inRoom(), outgoing("hi"), never);
    expect([talk.counts.refused, talk.replies().length]).toEqual([1, 1]);
  });

  test("a shared object that claims to be a file is not downloaded", async () => {
    const { hear } = await talkRig(keep, { account: true });
    const parameters = { object: { type: "file", id: "7", name: "a.pdf", mimetype: "application/pdf" } };
    const { parts } = await hear({ system: "object_shared", text: "{object}", parameters });
    expect(parts).toEqual([{ type: "card", text: "file: a.pdf" }]);
  });
});
