import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { dialect } from "../../../adapters/weixin/markup.ts";
import { failure, never, outgoing } from "../../../kit/index.ts";
import { renderMarkdown } from "../../../src/outbox/markup/render.ts";
import { MIRA } from "../../simulators/weixin.ts";
import { render } from "../../simulators/weixin-rules.ts";
import { answering, weixinRigs } from "./rig.ts";

const { build, connected } = weixinRigs();
const LIMIT = { size: 2000, unit: "utf16", countsMarkup: true };
const written = (markdown) => renderMarkdown(markdown, dialect, LIMIT).map(({ markup }) => markup);
const ALWAYS = { times: Number.POSITIVE_INFINITY };

async function talking(options?) {
  const parts = await connected(options);
  const event = await parts.hear();
  const send = (message = outgoing("hi"), sequence = 1) =>
    parts.adapter.send(answering(event, sequence), message, never);
  return { ...parts, event, send };
}

test("a send echoes the context token, announces the client, and gives the exact id", async () => {
  const { wx, send, event } = await talking();
  expect(await send()).toEqual({ id: "7400000000000000002" });
  expect(wx.messages()[0].contextToken).toEndWith(`-context-${event.id}`);
  const { headers, params } = wx.calls.findLast(({ name }) => name === "sendmessage");
  expect(headers["ilink-app-clientversion"]).toBe("132105");
  expect(params.base_info.channel_version).toStartWith("2.4.9/turnpike-");
  expect(new Set(wx.calls.map(({ headers }) => headers["x-wechat-uin"])).size).toBe(wx.calls.length);
});

test.each([
  [false, 2],
  [true, 1],
])("D5: a repeat keeps its client_id, and where WeChat drops repeats (%p) shows %d", async (drops, count) => {
  const { wx, send } = await talking({ switches: { dropsRepeatedClientId: drops } });
  const message = outgoing("once");
  wx.fail("sendmessage", "apply-then-reset");
  expect(await failure(send(message))).toMatchObject({ next: "unknown" });
  await send(message);
  expect(wx.messages()).toHaveLength(count);
  await send(outgoing("once"));
  expect(new Set(wx.messages().map(({ clientId }) => clientId)).size).toBe(2);
});

test("D7: a proactive send has no token, and is held until the user has written", async () => {
  const { wx, adapter, hear } = await connected();
  const to = { conversation: { chat: adapter.privateChat(MIRA), kind: "private" } };
  expect(await failure(adapter.send(to, outgoing("early"), never))).toMatchObject({ next: "hold" });
  await hear();
  await adapter.send(to, outgoing("now"), never);
  expect(wx.messages()).toMatchObject([{ text: "now", contextToken: undefined }]);
});

test("a context token of an earlier binding never leaves", async () => {
  const { wx, event } = await talking();
  wx.rebind();
  const { adapter } = await build({ wx });
  expect(await failure(adapter.send(answering(event), outgoing("late"), never))).toMatchObject({ next: "hold" });
  await adapter.typing.set(answering(event), true, never);
  expect(wx.callsTo("sendmessage")).toEqual([]);
  expect(wx.callsTo("getconfig")[0]).not.toContainKey("context_token");
});

test.each([[{ ret: -2, errmsg: "rate limited" }], [{ ret: -2, errmsg: "freq limit" }], [{ errcode: -12 }]])(
  "%j is tried after 10, 30 and 60 s, and then held",
  async (json) => {
    const { wx, send } = await talking();
    wx.fail("sendmessage", { json }, ALWAYS);
    const message = outgoing("hi");
    const steps = [];
    for (let tries = 0; tries < 4; tries++) steps.push(await failure(send(message)));
    expect(steps.map(({ next, details }) => details.retryAfterMs ?? next)).toEqual([10_000, 30_000, 60_000, "hold"]);
  },
);

test("D7: a bare -2 holds, and only content that three fresh messages could not carry is given up", async () => {
  const { wx, send } = await talking();
  wx.fail("sendmessage", { json: { ret: -2 } }, ALWAYS);
  const message = outgoing("hi");
  const steps = [];
  for (const sequence of [7, 1, 2, 1, 1]) steps.push((await failure(send(message, sequence))).next);
  expect(steps).toEqual(["hold", "hold", "hold", "hold", "fatal"]);
  expect(await failure(send(outgoing("the next one")))).toMatchObject({ next: "hold" });
});

test("A4: an unknown code is final, and WeChat's wording is not repeated", async () => {
  const { wx, send } = await talking();
  wx.fail("sendmessage", { json: { ret: -77, errmsg: "bad text: locker-4417" } });
  expect(await failure(send())).toMatchObject({ next: "fatal", message: "WeChat refused sendmessage: -77" });
});

test("the token does not follow a redirect", async () => {
  const { wx, send } = await talking();
  wx.fail("sendmessage", { status: 307, headers: { location: `${wx.elsewhere}/ilink/bot/sendmessage` } });
  expect(await failure(send())).toMatchObject({ next: "fatal" });
  expect(wx.calls.filter(({ url }) => url === wx.elsewhere)).toEqual([]);
});

test("sends with no id are not repeated, and the third in a row warns once, in the doctor too", async () => {
  const { wx, rig, adapter, send } = await talking({ switches: { dropsSilently: true } });
  const statuses = async () => (await adapter.diagnose(never)).map(({ status }) => status);
  for (let count = 1; count <= 4; count++) {
    expect(await send()).toEqual({});
    expect(rig.logs).toHaveLength(count < 3 ? 0 : 1);
  }
  expect(await statuses()).toEqual(["ok", "ok", "warning"]);
  wx.switches.dropsSilently = false;
  await send();
  expect(await statuses()).toEqual(["ok", "ok"]);
});

test("a group, should one appear, is not taken for a private chat and is not written to", async () => {
  const { wx, adapter, hear } = await connected();
  const event = await hear({ text: "hi", fields: { group_id: "77@chatroom" } });
  expect(event.conversation).toEqual({ chat: "77@chatroom", kind: "group" });
  expect(await failure(adapter.send(answering(event), outgoing("x"), never))).toMatchObject({ next: "fatal" });
  expect(wx.callsTo("sendmessage")).toEqual([]);
});

test("typing fetches one ticket, and another when that is refused", async () => {
  const { wx, adapter, event } = await talking();
  await adapter.typing.set(answering(event), true, never);
  await adapter.typing.set(answering(event), true, never);
  expect([wx.isTyping(), wx.callsTo("getconfig").length]).toEqual([true, 1]);
  wx.renewTicket();
  await adapter.typing.set(answering(event), false, never);
  expect([wx.isTyping(), wx.callsTo("getconfig").length]).toEqual([false, 2]);
  expect((await build({ settings: { typing: false } })).adapter.typing).toBeUndefined();
});

test("plain text is shown as it stands, and asks to be split if that makes it too long", async () => {
  const { wx, send } = await talking();
  const text = "# a_b_c <80% **x** ![i](https://e.test/i.png)\n> `d`";
  await send(outgoing(text, { format: "plain" }));
  const [{ text: shown, images }] = wx.messages();
  expect([shown.normalize("NFKC").replaceAll("\u200b", ""), images]).toEqual([text, []]);
  const long = outgoing(`https://e.test/${"_".repeat(1900)}`, { format: "plain" });
  expect(await failure(send(long))).toMatchObject({ next: "shorter" });
});

test.each([
  ["**bold** *slanted* *中文* `a_b<c`", "**bold** *slanted* 中文 `a_b<c`"],
  ["###### Deep", "#### Deep"],
  ["[docs](https://e.test/a_b)", "docs (https://e.test/a%5Fb)"],
  ["https://e.test/a_b#c", "https://e.test/a%5Fb#c"],
  ["CPU<80% in my_file", "CPU＜80% in my＿file"],
  ["```py\nif a_b < 2: pass\n```", "```py\nif a_b < 2: pass\n```"],
])("the dialect writes %j as %j", (markdown, expected) => expect(written(markdown)).toEqual([expected]));

test("no Markdown from a model becomes an image", () => {
  const pieces = [
    "!",
    "\\!",
    "[",
    "\\[",
    "]",
    "\\]",
    "(",
    ")",
    "中",
    "a",
    "*",
    "`",
    "```",
    "\n",
    " ",
    "https://e.test/",
  ];
  const sources = fc.array(fc.constantFrom(...pieces, "![a](https://e.test/i)"), { maxLength: 14 });
  const examples = [[["!\\[中\\]*(https://e.test/中)*"]], [["````\n```\n![a](https://e.test/i)\n````"]]];
  const imagesIn = (source) => written(source.join("")).flatMap((markup) => render(markup).images);
  fc.assert(
    fc.property(sources, (source) => expect(imagesIn(source)).toEqual([])),
    { seed: 4, numRuns: 1500, examples },
  );
});

test("N2: the doctor names the setting at fault, and neither polls nor sends", async () => {
  const { wx, adapter } = await build();
  const faults = async (of = adapter) =>
    (await of.diagnose(never)).filter(({ status }) => status !== "ok").map(({ status, setting }) => [status, setting]);
  expect(await faults()).toEqual([]);
  expect(await faults((await build({ wx, settings: { user_id: "" } })).adapter)).toEqual([["warning", "user_id"]]);
  expect(await faults((await build({ wx, settings: { user_id: "teo" } })).adapter)).toEqual([["warning", "user_id"]]);
  const misled = await build({ wx, settings: { api_url: `${wx.url}/wrong` } });
  expect(await faults(misled.adapter)).toEqual([["fail", "api_url"]]);
  wx.revoke();
  wx.cdn.down();
  expect(await faults()).toEqual([
    ["fail", "token"],
    ["fail", "cdn_url"],
  ]);
  expect(new Set(wx.calls.map(({ name }) => name))).toEqual(new Set(["getconfig"]));
});
