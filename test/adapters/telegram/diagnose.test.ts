import { expect, test } from "bun:test";
import { never, stoppedAfterEach, until } from "../../../kit/index.ts";
import { channelFetch } from "../../../src/channels/fetch.ts";
import { telegramRig, WEBHOOK } from "./rig.ts";

const keep = stoppedAfterEach();
const OURS = "https://bot.test/channels/telegram/main/webhook";

/** The findings that are not ok, when the simulator's answers have these fields changed. */
async function faults(settings, changes = {}, prepare = () => {}) {
  async function fetch(url, init) {
    const answer = await (await channelFetch("")(url, init)).json();
    return Response.json({ ...answer, result: { ...answer.result, ...changes[String(url).split("/").at(-1)] } });
  }
  const { tg, adapter } = await telegramRig(keep, settings, { fetch });
  prepare(tg);
  const findings = await adapter.diagnose(never);
  expect(JSON.stringify(findings)).not.toMatch(new RegExp(`${tg.token}|their-secret`));
  return findings.filter(({ status }) => status !== "ok");
}

test("a sound bot has no fault, and its running poll is left alone", async () => {
  const { tg, rig, adapter } = await telegramRig(keep);
  rig.connect();
  await until(tg.polling);
  const before = tg.calls.length;
  expect((await adapter.diagnose(never)).map(({ status }) => status)).toEqual(["ok", "ok"]);
  expect([tg.calls.slice(before).map(({ method }) => method), tg.polling()]).toEqual([
    ["getMe", "getWebhookInfo"],
    true,
  ]);
});

test("a refused token and an absent server each name their setting", async () => {
  expect(await faults({}, {}, (tg) => tg.revoke())).toMatchObject([
    { status: "fail", setting: "token", cure: expect.stringContaining("@BotFather") },
  ]);
  expect(await faults({}, {}, (tg) => tg.down())).toMatchObject([{ status: "fail", setting: "api_url" }]);
});

test.each([
  [{ can_read_all_group_messages: false }, "/setprivacy"],
  [{ can_join_groups: false }, "/setjoingroups"],
])("a bot with %j is told to use %s", async (getMe, command) => {
  expect(await faults({}, { getMe })).toMatchObject([{ status: "warning", cure: expect.stringContaining(command) }]);
});

const failing = (secondsAgo) => ({
  url: OURS,
  pending_update_count: 2,
  last_error_date: Date.now() / 1000 - secondsAgo,
  last_error_message: "SSL error",
});

test.each([
  ["is set while it polls", {}, { url: "https://other.test/their-secret" }, [{ status: "warning", setting: "mode" }]],
  ["is not registered", WEBHOOK, {}, [{ status: "warning", setting: "mode" }]],
  ["is another's", WEBHOOK, { url: "https://other.test/their-secret" }, [{ status: "fail", setting: "mode" }]],
  ["fails", WEBHOOK, failing(0), [{ setting: "public_url", message: expect.stringContaining("SSL error") }]],
  ["failed long ago", WEBHOOK, failing(3600), []],
])("a webhook that %s", async (_, settings, getWebhookInfo, expected) => {
  expect(await faults(settings, { getWebhookInfo })).toMatchObject(expected);
});
