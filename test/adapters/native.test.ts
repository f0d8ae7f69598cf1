import { describe, expect, test } from "bun:test";
import { definitions } from "../../adapters/index.ts";
import { adapterRig, failure, never, outgoing, stoppedAfterEach } from "../../kit/index.ts";
import { secretRule } from "../../src/contract/index.ts";
import { nativeSimulator } from "../simulators/native.ts";
import { hello } from "./native/harness.ts";

const definition = definitions.find(({ type }) => type === "native");

describe("Native", () => {
  const keep = stoppedAfterEach();
  const to = { conversation: { chat: "c1", thread: "t1", kind: "group" }, inReplyTo: { id: "m1" } };

  async function start(settings = {}) {
    const native = keep(nativeSimulator());
    const rig = keep(await adapterRig(definition, { secret: native.secret, reply_url: native.replyUrl, ...settings }));
    const send = (fields?) => rig.adapter.send(to, outgoing("**hi**", fields), never);
    return { native, rig, send, post: (body, options?) => native.post(rig.url, body, options) };
  }

  test("a secret must be whsec_ and base64 that holds a key", () => {
    const { pattern } = secretRule(definition.settings.shape.secret).format;
    const good = ["whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "whsec_c2VjcmV0cw==", "whsec_c2VjcmV0cw"];
    const bad = ["whsec_", "whsec_A", "whsec_====", "whsec_not base64!", "c2VjcmV0cw=="];
    expect([...good, ...bad].filter((secret) => pattern.test(secret))).toEqual(good);
  });

  test("a timestamp counts only within the tolerance, either way", async () => {
    const { rig, post } = await start({ tolerance_seconds: 60 });
    const statusAt = async (seconds) => (await post(hello, { now: rig.clock.now() + seconds * 1000 })).status;
    expect(await Promise.all([-61, -60, 60, 61].map(statusAt))).toEqual([401, 202, 202, 401]);
  });

  test("one good signature among several is enough", async () => {
    const { native, post } = await start();
    const headers = native.sign(JSON.stringify(hello));
    headers["webhook-signature"] = `v1a,abc v1,${"A".repeat(43)}= ${headers["webhook-signature"]}`;
    expect((await post(hello, { headers })).status).toBe(202);
  });

  test("numbers serve as ids, null as absent, and attachments become data", async () => {
    const { rig, post } = await start();
    const attachments = [
      { name: "../A.PNG", data: "aGk=" },
      { name: "a.pdf", data: "aGk=" },
      { mime_type: "audio/ogg", data: "aGk=" },
    ];
    const body = { chat: -5, thread: 0, sender: { id: 7, name: null, bot: true }, text: null, attachments };
    expect(await (await post(body, { id: "m1" })).json()).toEqual({ id: "m1" });
    expect(rig.events).toMatchObject([
      {
        id: "m1",
        conversation: { chat: "-5", thread: "0", kind: "private" },
        sender: { id: "7", role: "bot" },
        parts: [
          { type: "image", name: "../A.PNG", bytes: 2, source: { kind: "data", uri: "data:image/png;base64,aGk=" } },
          { type: "file", mimeType: "application/pdf" },
          { type: "audio", mimeType: "audio/ogg" },
        ],
      },
    ]);
    expect(rig.adapter.botId).toBe("main");
  });

  test("an attachment of several megabytes is taken", async () => {
    const { rig, post } = await start();
    await post({ ...hello, attachments: [{ data: Buffer.alloc(6_000_000).toBase64() }] });
    expect(rig.events[0].parts[1]).toMatchObject({ type: "file", bytes: 6_000_000 });
  });

  test.each([
    ["{", "body: not valid JSON"],
    ["[]", "body: "],
    [{ chat: undefined }, "chat: must be a string"],
    [{ chat: "" }, "chat: must not be empty"],
    [{ chat: 2 ** 53 }, "chat: must be a string, or a whole number below 2^53"],
    [{ chat: "a\nb" }, "chat: must not hold control"],
    [{ thread: "t".repeat(257) }, "thread: "],
    [{ chat_type: "channel" }, "chat_type: "],
    [{ mention_bot: true }, "mention_bot: unknown field"],
    [{ sender: { id: "u1", admin: true } }, "sender.admin: unknown field"],
    [{ text: " " }, "text: a message needs text or attachments"],
    [{ attachments: [{ data: "not base64" }] }, "attachments[0].data: must be base64"],
    [{ attachments: [{ data: "aGk=", mime_type: "a/b,c" }] }, "attachments[0].mime_type: "],
    [{ attachments: Array(33).fill(0) }, "attachments: "],
  ])("bad body %# is refused, naming the field", async (change, problem) => {
    const { rig, post } = await start();
    const response = await post(typeof change === "string" ? change : { ...hello, ...change });
    expect([response.status, rig.events]).toEqual([400, []]);
    expect(await response.text()).toStartWith(problem);
  });

  test("a bad id or wait flag is refused", async () => {
    const { native, rig, post } = await start();
    expect(await (await post(hello, { id: "m".repeat(257) })).text()).toStartWith("webhook-id: ");
    expect(await (await native.post(`${rig.url}?wait=ture`, hello)).text()).toBe("wait: must be true or false");
    expect((await native.post(`${rig.url}?wait=false`, hello)).status).toBe(202);
  });

  test.each([
    { outcome: "replied", replies: [{ text: "hello" }] },
    { outcome: "refused", reason: "not_allowed", replies: [] },
  ])("a caller that waits gets the ending %j", async (ending) => {
    const { rig, post } = await start();
    rig.store = async () => ending;
    const response = await post(hello, { wait: true });
    expect([response.status, await response.json()]).toEqual([200, ending]);
  });

  test("a delivery is signed under its key and holds only what applies", async () => {
    const { native, send } = await start();
    const attachment = { type: "file", name: "a.txt", mimeType: "text/plain", content: new Blob(["hi"]) };
    const buttons = [{ label: "Yes", value: "y" }];
    await send({ key: "k1" });
    await send({ key: "k2", text: "", possibleRepeat: true, buttons, attachment });
    const place = { chat: "c1", thread: "t1", in_reply_to: "m1" };
    const attachments = [{ name: "a.txt", mime_type: "text/plain", data: "aGk=" }];
    expect(native.replies).toEqual([
      { id: "k1", ...place, text: "**hi**", possible_repeat: false },
      { id: "k2", ...place, text: "", possible_repeat: true, buttons, attachments },
    ]);
  });

  test("a 408 is retried, at the date that Retry-After gives", async () => {
    const { native, rig, send } = await start();
    await rig.clock.advance(1000 - (rig.clock.now() % 1000));
    native.fail({ status: 408, retryAfter: new Date(rig.clock.now() + 9000).toUTCString() });
    expect(await failure(send())).toMatchObject({ next: "retry", details: { retryAfterMs: 9000 } });
  });

  test("a redirect is not followed", async () => {
    const { native, send } = await start();
    native.fail({ status: 307, headers: { location: native.replyUrl } });
    expect(await failure(send())).toMatchObject({
      next: "fatal",
      details: { cure: expect.stringMatching(/^Redirects/) },
    });
    expect(native.replies).toEqual([]);
  });

  test.each([
    [{ reply_url: undefined }, "fatal", "reply_url"],
    [{ secret: "" }, "login", "secret"],
    [{ secret: "whsec_b3RoZXI=" }, "fatal", "secret"],
  ])("with %j a delivery fails, with a cure", async (settings, next, cure) => {
    const { native, send } = await start(settings);
    expect(await failure(send())).toMatchObject({ next, details: { cure: expect.stringContaining(cure) } });
    expect(native.attempts).toEqual([]);
  });

  test("diagnose reaches reply_url without posting, and says when it is missing or down", async () => {
    const { native, rig } = await start();
    expect([await rig.adapter.diagnose(never), native.attempts]).toMatchObject([[{ status: "ok" }], []]);
    native.down();
    const [setting, cure] = ["reply_url", expect.any(String)];
    expect(await rig.adapter.diagnose(never)).toMatchObject([{ status: "fail", setting, cure }]);
    const { adapter } = (await start({ reply_url: undefined })).rig;
    expect(await adapter.diagnose(never)).toMatchObject([{ status: "warning", setting }]);
  });

  test.each([
    [405, "ok"],
    [308, "fail"],
    [502, "fail"],
  ])("diagnose takes an answer of %d as %s", async (code, status) => {
    const fetch = async (_, { method }) => new Response(null, { status: method === "OPTIONS" ? code : 500 });
    const { adapter } = keep(await adapterRig(definition, definition.sample, { fetch }));
    expect(await adapter.diagnose(never)).toMatchObject([{ status }]);
  });
});
