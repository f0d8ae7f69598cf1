import { expect, test } from "bun:test";
import { weixin } from "../../../adapters/weixin/definition.ts";
import { failure, fakeClock, never, until } from "../../../kit/index.ts";
import { channelFetch } from "../../../src/channels/fetch.ts";
import { MIRA } from "../../simulators/weixin.ts";
import { weixinRigs } from "./rig.ts";

const { simulate } = weixinRigs();

async function begin(settings?) {
  const wx = simulate({ bound: false });
  const context = { channel: "wx", clock: fakeClock(), fetch: channelFetch("") };
  const flow = (await weixin.logins[0].load())(weixin.settings.parse({ ...wx.addresses, ...settings }), context);
  const step = (code?) => flow({ signal: never, code });
  expect(await step()).toMatchObject({ phase: "waiting-for-scan", qr: wx.phone.qrCodes()[0] });

  async function stepAnswered(status) {
    const stepping = step();
    await until(wx.phone.isPolled);
    wx.phone.answerPoll(status);
    return stepping;
  }
  return { wx, phone: wx.phone, step, stepAnswered };
}

test("a scan with a redirect and a verification code gives the settings and the person", async () => {
  const { wx, phone, step, stepAnswered } = await begin();
  expect(await stepAnswered("wait")).toEqual({ phase: "waiting-for-scan", waitMs: 1000 });
  phone.scan(MIRA, { redirect: true, code: "4417", askAs: "confirmed_but_need_verifycode" });
  expect(await step()).toMatchObject({ phase: "scanned" });
  expect(await step()).toEqual({ phase: "verification-required", waitMs: 0 });
  expect(await step("1111")).toMatchObject({ phase: "verification-required", detail: "That code was wrong." });

  wx.fail("get_qrcode_status", { json: { status: "wait" } });
  expect(await step(" 4417 ")).toMatchObject({ phase: "waiting-for-confirmation" });
  expect(await step()).toMatchObject({ phase: "scanned" });
  expect(await stepAnswered("a status of tomorrow")).toMatchObject({ phase: "scanned" });
  phone.confirm();
  const { phase, settings, account } = await step();
  const { token, bot_id } = wx.settings;
  expect([phase, account]).toEqual(["authorized", MIRA]);
  expect(settings).toEqual({ token, bot_id, user_id: MIRA, api_url: wx.elsewhere });
});

test("three QR codes are shown, each from the login host, whether they expire or are blocked", async () => {
  const { phone, step } = await begin();
  phone.scan(MIRA, { redirect: true, code: "4417" });
  for (const code of [undefined, undefined, "1", "2"]) await step(code);
  expect(await step("3")).toMatchObject({ qr: phone.qrCodes()[1], detail: expect.stringContaining("wrong codes") });
  phone.expire();
  expect(await step()).toMatchObject({ qr: phone.qrCodes()[2], detail: "The last QR code expired." });
  phone.expire();
  expect(await step()).toEqual({ phase: "expired" });
  expect(phone.qrCodes()).toHaveLength(3);
});

test.each([[{ status: 404 }], [{ status: 504 }], ["reset"]])("a poll that gets %j is tried again", async (fault) => {
  const { wx, phone, step } = await begin();
  phone.scan(MIRA);
  const mend = wx.fail("get_qrcode_status", fault, { times: 2 });
  expect(await failure(step())).toMatchObject({ next: "retry" });
  mend();
  expect(await step()).toMatchObject({ phase: "scanned" });
});

test("a redirect with no host stays put, and an empty baseurl means the login host", async () => {
  const { wx, phone, step, stepAnswered } = await begin({ api_url: "http://127.0.0.1:9/of-an-earlier-login" });
  await stepAnswered("scaned_but_redirect");
  phone.scan(MIRA, { confirmed: true, answer: { baseurl: "" } });
  await step();
  expect((await step()).settings.api_url).toBe(wx.url);
});

test("a host that is not trusted gets neither the QR key nor the token", async () => {
  const stranger = simulate();
  const refused = { next: "fatal", details: { cure: expect.stringContaining("trusted_domains") } };
  for (const redirectHost of [new URL(stranger.url).host, `ilinkai.weixin.qq.com@${new URL(stranger.url).host}`]) {
    const { phone, step } = await begin();
    phone.scan(MIRA, { redirect: true, redirectHost });
    expect(await failure(step())).toMatchObject(refused);
  }
  const { phone, step } = await begin();
  phone.scan(MIRA, { confirmed: true, answer: { baseurl: stranger.url } });
  await step();
  expect(await failure(step())).toMatchObject(refused);
  expect(stranger.calls).toEqual([]);
});

test("a confirmation with no bot fails", async () => {
  const { phone, step } = await begin();
  phone.scan(MIRA, { confirmed: true, answer: { ilink_bot_id: undefined } });
  await step();
  expect(await failure(step())).toMatchObject({ next: "fatal" });
});

test("binded_redirect keeps the login that there is, and fails if there is none", async () => {
  const kept = await begin({ token: "earlier" });
  expect(await kept.stepAnswered("binded_redirect")).toMatchObject({ phase: "authorized", settings: {} });
  expect(await failure((await begin()).stepAnswered("binded_redirect"))).toMatchObject({ next: "fatal" });
});
