import { describe, expect, test } from "bun:test";
import { dialect } from "../../../adapters/dingtalk/markup.ts";
import { failure, never, outgoing, stoppedAfterEach } from "../../../kit/index.ts";
import { renderMarkdown } from "../../../src/outbox/markup/render.ts";
import { SENDS, TEMPLATE } from "../../simulators/dingtalk.ts";
import { dingtalkRig, GROUP, MIRA } from "./rig.ts";

const keep = stoppedAfterEach();
const CARDS = { card_template_id: TEMPLATE };
const rendered = (markdown) =>
  renderMarkdown(markdown, dialect, { size: 7000, unit: "bytes", countsMarkup: true })[0].markup;
const attached = (type, name, mimeType) =>
  outgoing("", { attachment: { type, name, mimeType, content: new Blob(["abc"]) } });
const opening = (text) => ({ id: 1, text, format: "markup", handle: undefined });

describe("routes", () => {
  test.each([undefined, GROUP])(
    "D7: the webhook is used while it lasts, and only the API is metered (%p)",
    async (group) => {
      const { dt, rig, adapter, hear } = await dingtalkRig(keep);
      const { to } = await hear({ group, text: "hi" });
      await adapter.send(to, outgoing("soon"), never);
      expect(rig.countedCalls).toBe(0);
      await rig.clock.advance(90 * 60_000);
      await adapter.send(to, outgoing("late"), never);
      await adapter.send({ conversation: to.conversation }, outgoing("unasked", { format: "plain" }), never);
      const shown = dt.messages(group ?? MIRA).map(({ via, type }) => `${via} ${type}`);
      expect(shown).toEqual(["webhook markdown", "api markdown", "api text"]);
      expect([rig.countedCalls, dt.meteredCalls, dt.callsTo(...SENDS).length]).toEqual([2, 2, 3]);
      expect(dt.callsTo("accessToken")).toHaveLength(1);
    },
  );

  test("D7: a session that ends early is seen in the body of an HTTP 200", async () => {
    const { dt, adapter, hear } = await dingtalkRig(keep);
    const { to } = await hear();
    dt.endSessions();
    await adapter.send(to, outgoing("still"), never);
    expect(dt.messages(MIRA)).toMatchObject([{ via: "api", text: "still" }]);
  });

  test("a session webhook on another origin is not used", async () => {
    const { dt, adapter, hear } = await dingtalkRig(keep);
    const { to } = await hear({ text: "hi", sessionWebhook: "https://example.test/robot/sendBySession" });
    await adapter.send(to, outgoing("x"), never);
    expect(dt.messages(MIRA)).toMatchObject([{ via: "api" }]);
  });

  test("an answer in a group names the asker, and the model's words name nobody", async () => {
    const { dt, adapter, hear } = await dingtalkRig(keep);
    const { to } = await hear({ group: GROUP, text: "hi" });
    for (const format of ["markup", "plain"])
      await adapter.send(to, outgoing("@all @0452", { quote: true, format }), never);
    await adapter.send(to, outgoing("more"), never);
    expect(dt.messages(GROUP).map(({ mentions }) => mentions)).toEqual([[MIRA], [MIRA], []]);
  });

  test("a token that DingTalk has dropped is renewed once", async () => {
    const { dt, adapter, hear } = await dingtalkRig(keep, {}, { sessionMs: -1 });
    const { to } = await hear();
    for (const message of [outgoing("a"), outgoing("b"), attached("file", "a.pdf", "application/pdf")]) {
      await adapter.send(to, message, never);
      dt.expireToken();
    }
    expect([dt.messages(MIRA).length, dt.callsTo("accessToken").length]).toEqual([3, 3]);
  });

  test.each([
    ["batchSend", { code: "Forbidden.AccessDenied.QpsLimitForApi", status: 403 }, "retry"],
    ["batchSend", { code: "send.byToken.tooFast" }, "retry"],
    ["batchSend", { answer: { processQueryKey: "k", flowControlledStaffIdList: [MIRA] } }, "retry"],
    ["batchSend", { answer: { processQueryKey: "k", invalidStaffIdList: [MIRA] } }, "fatal"],
    ["batchSend", { answer: [] }, "unknown"],
    ["batchSend", { code: "invalidParameter.msgParam.tooLong" }, "shorter"],
    ["batchSend", { code: "invalidParameter.msgParam.invalid" }, "plainer"],
    ["batchSend", { code: "contain.unsafe.url" }, "fatal"],
    ["batchSend", { code: "invalidParameter.robotCode.notExsit" }, "hold"],
    ["batchSend", { code: "InvalidAuthentication" }, "hold"],
    ["batchSend", { code: "Forbidden.AccessDenied.ApiCountLimitForOrg", status: 403 }, "hold"],
    ["batchSend", { code: "Forbidden.AccessDenied.AccessTokenPermissionDenied", status: 403 }, "hold"],
    ["accessToken", { code: "Forbidden.AccessDenied.IpNotInWhiteList", status: 403 }, "hold"],
    ["accessToken", { code: "invalidClientIdOrSecret" }, "login"],
    ["accessToken", "reset", "retry"],
  ])("%s answered by %j says %s", async (call, fault, next) => {
    const { dt, adapter, hear } = await dingtalkRig(keep, {}, { sessionMs: -1 });
    const { to } = await hear();
    dt.fail(call, fault, { times: Number.POSITIVE_INFINITY });
    expect(await failure(adapter.send(to, outgoing("x"), never))).toMatchObject({ next });
  });

  test.each([
    ["send.forbidden", 1],
    ["template.stopped", 1],
    ["chatbotId.notAllow.sendOTO", 1],
    ["Forbidden.AccessDenied.AccessTokenPermissionDenied", 1],
    ["contain.unsafe.url", 0],
    ["send.byToken.tooFast", 0],
  ])("a send refused with %s raises %d alerts", async (code, alerts) => {
    const { dt, rig, adapter, hear } = await dingtalkRig(keep, {}, { sessionMs: -1 });
    const { to } = await hear();
    dt.fail("batchSend", { code });
    expect((await failure(adapter.send(to, outgoing("x"), never))).next).not.toBe("login");
    expect(rig.logs.filter(({ cure }) => cure)).toHaveLength(alerts);
  });

  test("the default pace stays within a webhook's 20 sends a minute", async () => {
    const { adapter, hear } = await dingtalkRig(keep, {}, { webhookSendsPerMinute: 20 });
    const { to } = await hear();
    const { burst, intervalMs } = adapter.capabilities(to.conversation).pacing.chat;
    for (let sent = 0; sent < burst + 60_000 / intervalMs; sent++) await adapter.send(to, outgoing("x"), never);
    expect(await failure(adapter.send(to, outgoing("x"), never))).toMatchObject({ next: "retry" });
  });

  test.each([undefined, GROUP])("a reaction finds its message from the id alone (%p)", async (group) => {
    const { dt, adapter, hear } = await dingtalkRig(keep);
    const { event, message } = await hear({ group, text: "hi" });
    await adapter.react(event.conversation, event.id, true, never);
    expect([...dt.reactions]).toEqual([message.msgId]);
    await adapter.react(event.conversation, event.id, false, never);
    expect([...dt.reactions]).toEqual([]);
  });
});

describe("attachments", () => {
  test("F2: an image of a type that DingTalk does not show goes as a file", async () => {
    const { dt, adapter, hear } = await dingtalkRig(keep);
    const { to } = await hear();
    await adapter.send(to, attached("image", "a.png", "image/png"), never);
    await adapter.send(to, attached("image", '茶 "b".WEBP', "image/webp"), never);
    const bytes = new TextEncoder().encode("abc");
    expect(dt.messages(MIRA)).toMatchObject([
      { type: "image", bytes },
      { type: "file", bytes, fileName: '茶 "b".WEBP', fileType: "webp" },
    ]);
  });

  test("someone without a staff id gets an image inside Markdown, and no file", async () => {
    const { dt, adapter, hear } = await dingtalkRig(keep);
    const { to } = await hear({ guest: true, text: "hi" });
    await adapter.send(to, attached("image", "a.png", "image/png"), never);
    expect(dt.messages(MIRA)).toMatchObject([{ via: "webhook", active: [expect.stringMatching(/^image @media/)] }]);
    expect(await failure(adapter.send(to, attached("file", "a.txt", "text/plain"), never))).toMatchObject({
      next: "fatal",
    });
  });
});

describe("markup", () => {
  const HOSTILE = '<img src="https://e.test/a"> <a atId=all>x</a> ![i](https://e.test/i) [b](dtmd://dingtalkclient/x)';

  test.each([true, false])("a model's text fetches and commands nothing (client knows code: %p)", async (fences) => {
    const { dt, adapter, hear } = await dingtalkRig(keep, CARDS, { fences });
    const { to } = await hear();
    const markup = rendered(`${HOSTILE}\n\n\`${HOSTILE}\`\n\n\`\`\`\n${HOSTILE}\n\n[r]\n\n[r]: dtmd://x\n\`\`\``);
    await adapter.send(to, outgoing(markup), never);
    await adapter.draft.update(to, { ...opening(HOSTILE), format: "plain" }, never);
    const active = dt.messages(MIRA).flatMap((message) => message.active);
    expect(active.filter((target) => !target.startsWith("https://") && !target.includes("\u200b"))).toEqual([]);
    expect(dt.messages(MIRA)[1].text).toBe(HOSTILE.replace("dtmd", "dtmd\u200b"));
  });

  test.each([90 * 60_000, -1])(
    "a bare command is disarmed in prose and in plain text (session: %p ms)",
    async (sessionMs) => {
      const { dt, adapter, hear } = await dingtalkRig(keep, CARDS, { sessionMs });
      const { to } = await hear();
      const bare = "see dtmd://dingtalkclient/x or 1DingTalk://dingtalkclient/y";
      await adapter.send(to, outgoing(rendered(bare)), never);
      await adapter.send(to, outgoing(bare, { format: "plain" }), never);
      await adapter.draft.update(to, opening(rendered(bare)), never);
      expect(dt.messages(MIRA).map(({ text }) => text)).toEqual(Array(3).fill(bare.replaceAll("://", "\u200b://")));
    },
  );

  test("line breaks survive in messages and in cards, and code keeps its own", async () => {
    const { dt, adapter, hear } = await dingtalkRig(keep, CARDS);
    const { to } = await hear();
    const markup = rendered(
      "# Tea\none\n**two**\n\n> three\n> four\n\n- five\n- six\n\n````\n```\n  seven\neight\n````\nnine\nten",
    );
    await adapter.send(to, outgoing(markup), never);
    await adapter.draft.update(to, opening(markup), never);
    const text = "Tea\n\none\ntwo\n\nthree\nfour\n\nfive\nsix\n\n```\n  seven\neight\n\nnine\nten";
    expect(dt.messages(MIRA)).toMatchObject([{ text, title: "Tea one two three four five si" }, { text }]);
  });

  test("S2: text that doubles in JSON still fits at the default limit", async () => {
    const { dt, adapter, hear } = await dingtalkRig(keep, {}, { sessionMs: -1 });
    const { to } = await hear();
    const text = '"'.repeat(adapter.capabilities(to.conversation).textLimit.size);
    await adapter.send(to, outgoing(text), never);
    expect(dt.messages(MIRA)).toMatchObject([{ text }]);
  });
});

describe("cards", () => {
  test("only a channel with a template streams, and not to someone without a staff id", async () => {
    const [plain, carded] = [await dingtalkRig(keep), await dingtalkRig(keep, CARDS)];
    const modeFor = ({ adapter }, chat) => adapter.capabilities({ chat, kind: "private" }).streaming;
    const modes = [modeFor(plain, MIRA), modeFor(carded, MIRA), modeFor(carded, "guest:x")];
    expect(modes).toEqual(["buffered", "native", "buffered"]);
  });

  test("S3: a missing template is logged once, and not tried in every turn", async () => {
    const { dt, rig, adapter, hear } = await dingtalkRig(keep, { card_template_id: "missing.schema" });
    const tryCard = async () => (await failure(adapter.draft.update((await hear()).to, opening("x"), never))).next;
    expect([await tryCard(), await tryCard()]).toEqual(["anew", "anew"]);
    expect(rig.logs).toMatchObject([{ level: "warn", cure: expect.stringContaining("card_template_id") }]);
    expect(dt.callsTo("createAndDeliver")).toHaveLength(1);
    await rig.clock.advance(600_000);
    await tryCard();
    expect(dt.callsTo("createAndDeliver")).toHaveLength(2);
  });

  test("S3: a card that was created and not delivered is given up", async () => {
    const { adapter } = await dingtalkRig(keep, CARDS);
    const to = { conversation: { chat: "nobody", kind: "private" } };
    expect(await failure(adapter.draft.update(to, opening("x"), never))).toMatchObject({ next: "anew" });
  });

  test("S3: finishing is tried again after one server error, and given up after two", async () => {
    const { dt, adapter, hear } = await dingtalkRig(keep, CARDS);
    const { to } = await hear();
    const handle = await adapter.draft.update(to, opening("x"), never);
    dt.fail("streaming", { code: "system.error", status: 500 }, { times: 2 });
    const finish = (possibleRepeat) =>
      failure(adapter.draft.finish(to, handle, outgoing("xy", { possibleRepeat }), never));
    expect([(await finish(false)).next, (await finish(true)).next]).toEqual(["unknown", "anew"]);
    expect(dt.messages(MIRA)).toMatchObject([{ loading: false }]);
  });

  test("a finished card keeps its text when a later part is repeated, and is known by its carrier id", async () => {
    const { dt, adapter, hear } = await dingtalkRig(keep, CARDS);
    const { to } = await hear();
    const { id } = await adapter.draft.finish(
      to,
      await adapter.draft.update(to, opening("x"), never),
      outgoing("one"),
      never,
    );
    await adapter.send(to, outgoing("two", { possibleRepeat: true }), never);
    expect(dt.messages(MIRA)).toMatchObject([{ id, text: "one", loading: false }, { text: "two" }]);
  });
});

describe("N2: the doctor", () => {
  const faultsOf = async (adapter) => (await adapter.diagnose(never)).filter(({ status }) => status !== "ok");

  test("finds nothing wrong with a working app, and leaves its connection alone", async () => {
    const { dt, adapter } = await dingtalkRig(keep, CARDS);
    expect((await adapter.diagnose(never)).map(({ status }) => status)).toEqual(Array(4).fill("ok"));
    expect([dt.stream.counts.opened, dt.stream.connections(), dt.callsTo(...SENDS)]).toEqual([1, 1, []]);
  });

  test("does not take a token that it already has as proof of the secret", async () => {
    const { dt, adapter } = await dingtalkRig(keep);
    await adapter.diagnose(never);
    dt.revoke();
    expect(await adapter.diagnose(never)).toMatchObject([{ status: "fail", setting: "client_secret" }]);
  });

  test("fails a robot that does not exist", async () => {
    const { dt, adapter } = await dingtalkRig(keep);
    dt.fail("readStatus", { code: "invalidParameter.robotCode.notExsit" });
    expect(await faultsOf(adapter)).toMatchObject([{ status: "fail", setting: "robot_code" }]);
  });

  test("names missing permissions, a refused secret and a wrong address", async () => {
    const { dt, rig, adapter } = await dingtalkRig(keep, CARDS, { scopes: [] });
    const missing = { status: "warning", cure: expect.stringContaining("Card.Streaming.Write") };
    expect(await faultsOf(adapter)).toMatchObject([missing, missing]);
    dt.revoke();
    await rig.clock.advance(7_200_000);
    expect(await faultsOf(adapter)).toMatchObject([{ status: "fail", setting: "client_secret" }]);
    dt.down();
    expect(await faultsOf(adapter)).toMatchObject([{ status: "fail", setting: "api_url" }]);
  });
});
