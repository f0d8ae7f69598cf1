import { describe, expect, test } from "bun:test";
import * as fc from "fast-check";
import { talkDialect } from "../../../adapters/nextcloud-talk/markup.ts";
import { sign } from "../../../adapters/nextcloud-talk/signature.ts";
import { failure, never, outgoing, stoppedAfterEach } from "../../../kit/index.ts";
import { renderMarkdown } from "../../../src/outbox/markup/render.ts";
import { visible } from "../../simulators/nextcloud-talk.ts";
import { inRoom, OTHER_ROOM, ROOM, talkRig } from "./rig.ts";

const keep = stoppedAfterEach();
const RANDOM = "0123456789abcdef".repeat(4);
const SIGNED_TEXT = "d8dcde1e6fb36909f5cd83fecc8a34895f6edc396b369ae9d79bf045376dd8ff";
const SIGNED_JSON = "1b3c13786e2b10df4b57052ea953fb85fc69ab28f4ecb7aa3530c1aa94308c8b";

test("D11: known signatures, of which the simulator takes only that of the text", async () => {
  const { talk } = await talkRig(keep);
  expect(sign(talk.secret, RANDOM, "Oui, café ☕")).toBe(SIGNED_TEXT);
  expect(sign(talk.secret, RANDOM, "👍")).toBe("c5aa289acb782a919e6d3af583630d7785544691a4ce0fa4eb315fdebd0b5d2e");
  const post = (signature) =>
    fetch(`${talk.url}/ocs/v2.php/apps/spreed/api/v1/bot/${ROOM}/message`, {
      method: "POST",
      proxy: false,
      headers: {
        accept: "application/json",
        "content-type": "application/json",
        "ocs-apirequest": "true",
        "x-nextcloud-talk-bot-random": RANDOM,
        "x-nextcloud-talk-bot-signature": signature,
      },
      body: '{"message":"Oui, café ☕"}',
    });
  expect([(await post(SIGNED_TEXT)).status, (await post(SIGNED_JSON)).status]).toEqual([201, 401]);
});

describe("text stays text", () => {
  test("plain text is shown as it stands, and mentions nobody", async () => {
    const { talk, adapter } = await talkRig(keep);
    await adapter.send(inRoom(), outgoing('//a **b** ![c](d) @all @"teo" \ud83d', { format: "plain" }), never);
    const [{ text, mentions }] = talk.replies();
    expect([visible(text).replaceAll("\u2060", ""), mentions]).toEqual(['//a **b** ![c](d) @all @"teo" \ufffd', []]);
  });

  test("no Markdown notifies a crowd", async () => {
    const { talk, adapter } = await talkRig(keep);
    const crowds = ["@all", '@"all"', '@"group/staff"', '@"team/x1"', "&#64;all", "\\@all"];
    const around = [" ", "\n", "\0", "@", ".", "`", "\n```\n", "**", "> ", "all", "[a](https://e.test/.", ")", "|"];
    const source = fc.array(fc.constantFrom(...crowds, ...around), { minLength: 1, maxLength: 8 });
    const limit = adapter.capabilities(inRoom().conversation).textLimit;
    const sources = [
      ...(await fc.sample(source, { seed: 4, numRuns: 200 })),
      ["[a](https://e.test/.@all)"],
      ["` @all `"],
    ];
    for (const pieces of sources) {
      for (const { markup } of renderMarkdown(`${pieces.join("")}\n\nend`, talkDialect, limit)) {
        await adapter.send(inRoom(), outgoing(markup), never);
      }
    }
    const crowdsOf = (messages) => messages.flatMap(({ mentions }) => mentions).filter((id) => /^all$|\//.test(id));
    expect(crowdsOf(talk.replies())).toEqual([]);
    await adapter.send(inRoom(), outgoing('@all @"group/staff"'), never);
    expect(crowdsOf(talk.replies())).toEqual(["all", "group/staff"]);
  });

  test("addresses and ordinary code keep their exact characters", () => {
    const [prose, code] = ["mira@example.com https://e.test/@mira", '@property\n@allow(x) @"C:" npm i @a/b'];
    expect(talkDialect.text(prose)).toBe(prose);
    expect(talkDialect.codeBlock(code, "")).toContain(code);
  });
});

test("G2: a reply keeps its thread, and outlives its parent and then the thread", async () => {
  const { talk, adapter, hear } = await talkRig(keep);
  const thread = Number((await hear({ text: "root" })).id);
  const { conversation, id } = await hear({ text: "question", thread });
  const send = (fields) => adapter.send({ conversation, inReplyTo: { id } }, outgoing("a", fields), never);
  await send({ quote: true });
  await send({ interim: true });
  for (const gone of [Number(id), thread]) {
    talk.room(ROOM).all.delete(gone);
    await send({ quote: true });
  }
  expect(talk.replies().map(({ replyTo, thread, silent }) => ({ replyTo, thread, silent }))).toEqual([
    { replyTo: Number(id), thread },
    { thread, silent: true },
    { thread },
    {},
  ]);
});

test.each([
  [200, "fatal"],
  [400, "fatal"],
  [404, "fatal"],
  [413, "shorter"],
  [429, "retry"],
  [503, "retry"],
  [504, "unknown"],
])("D6: HTTP %d to a send says %s", async (status, next) => {
  const { talk, adapter } = await talkRig(keep);
  talk.fail("message", { status });
  expect((await failure(adapter.send(inRoom(), outgoing("a"), never))).next).toBe(next);
});

test("neither a redirect nor a chat's id leads a request elsewhere", async () => {
  const { talk, adapter } = await talkRig(keep);
  talk.fail("message", { status: 307, location: `${talk.url}/elsewhere` });
  expect((await failure(adapter.send(inRoom(), outgoing("a"), never))).details.cure).toContain("base_url");
  expect((await failure(adapter.send(inRoom("../x"), outgoing("a"), never))).next).toBe("fatal");
  expect(talk.counts.calls).toBe(1);
});

test("L4: a 401 pauses its conversation alone, until the time is up or the bot is enabled", async () => {
  const { talk, adapter, clock } = await talkRig(keep);
  const send = (chat) => adapter.send(inRoom(chat), outgoing("a"), never);
  talk.room(OTHER_ROOM).enabled = false;
  for (let tries = 0; tries < 20; tries++) {
    expect(await failure(send(OTHER_ROOM))).toMatchObject({ next: "fatal", details: { cure: expect.any(String) } });
    await failure(adapter.react(inRoom(OTHER_ROOM).conversation, "1", true, never));
  }
  await send(ROOM);
  expect(talk.counts.refused).toBe(1);
  await clock.advance(30 * 60_000);
  await failure(send(OTHER_ROOM));
  expect(talk.counts.refused).toBe(2);
  await talk.enable(OTHER_ROOM, true);
  await send(OTHER_ROOM);
  expect([talk.replies(ROOM).length, talk.replies(OTHER_ROOM).length]).toEqual([1, 1]);
});

test("D5, A5: a file goes to its thread under a harmless name, survives a lost answer, and returns as our own", async () => {
  const { talk, adapter, rig } = await talkRig(keep, { account: true });
  const attachment = { type: "file", name: " ../茶 #1.txt", mimeType: "text/plain", content: new Blob(["tea"]) };
  const message = outgoing("", { attachment });
  talk.fail("share", "apply-then-reset");
  expect((await failure(adapter.send(inRoom(ROOM, "7"), message, never))).next).toBe("unknown");
  await adapter.send(inRoom(ROOM, "7"), message, never);
  expect(talk.replies()).toMatchObject([{ thread: 7, file: { name: "_._茶 #1.txt", bytes: Buffer.from("tea") } }]);
  expect(await rig.take()).toMatchObject([{ sender: { role: "self" } }]);
  talk.fail("share", { status: 403 });
  expect((await failure(adapter.send(inRoom(), outgoing("", { attachment }), never))).next).toBe("fatal");
});

test("a link opens the message", async () => {
  const { talk, adapter } = await talkRig(keep);
  const room = `${talk.url}/index.php/call/${ROOM}`;
  expect(adapter.links(inRoom().conversation, "42")).toEqual({ browser: `${room}#message_42` });
  expect(adapter.links(inRoom().conversation, undefined)).toEqual({ browser: room });
});

test.each([
  ["all is well", { doctor_chat: ROOM, account: true }, {}, ["ok", "ok", "ok"]],
  ["no room to check in", {}, {}, ["ok", "warning doctor_chat"]],
  ["a wrong secret", { doctor_chat: ROOM, secret: "x".repeat(40) }, {}, ["ok", "fail secret"]],
  ["no response feature", { doctor_chat: ROOM }, { features: ["webhook"] }, ["ok", "fail secret"]],
  ["no Talk", {}, { talk: null }, ["fail base_url"]],
  ["half an account", { doctor_chat: ROOM, user: "helper" }, {}, ["ok", "ok", "fail app_password"]],
  ["a wrong password", { doctor_chat: ROOM, account: true, app_password: "x" }, {}, ["ok", "ok", "fail app_password"]],
])("N2: the doctor finds %s, and posts nothing", async (_, settings, server, expected) => {
  const { talk, adapter } = await talkRig(keep, settings, server);
  const findings = await adapter.diagnose(never);
  expect(findings.map(({ status, setting }) => (setting ? `${status} ${setting}` : status))).toEqual(expected);
  expect(findings.filter(({ status, cure }) => status !== "ok" && !cure)).toEqual([]);
  expect(talk.counts.sends).toBe(0);
});

test("N2: the doctor names base_url when the server is down", async () => {
  const { talk, adapter } = await talkRig(keep);
  talk.down();
  expect(await adapter.diagnose(never)).toMatchObject([{ status: "fail", setting: "base_url" }]);
});

test("N2: without doctor_chat, the doctor says that a wrong secret went unchecked", async () => {
  const { adapter } = await talkRig(keep, { secret: "x".repeat(40) });
  const message = expect.stringMatching(/secret was not checked.*doctor_chat/);
  expect((await adapter.diagnose(never))[1]).toMatchObject({ status: "warning", setting: "doctor_chat", message });
});

test("a 401 is reported to the admins with its cure", async () => {
  const { rig, adapter } = await talkRig(keep, { secret: "x".repeat(40) });
  await failure(adapter.send(inRoom(), outgoing("hi"), never));
  expect(rig.logs).toMatchObject([{ level: "warn", cure: expect.stringContaining("Enable the bot") }]);
});
