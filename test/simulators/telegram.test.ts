import { expect, test } from "bun:test";
import { Api } from "grammy/web";
import { failure, stoppedAfterEach } from "../adapters/rig.ts";
import { fakeClock, until } from "../support/clock.ts";
import { telegramSimulator } from "./telegram.ts";
import { parseHtml } from "./telegram-rules.ts";

const keep = stoppedAfterEach();

function start(options?) {
  const tg = keep(telegramSimulator(options));
  const client = (token) => new Api(token, { apiRoot: tg.url, baseFetchConfig: { proxy: false } });
  tg.know(5001);
  return { tg, client, api: client(tg.token) };
}

test.each([
  "a < b",
  "a & b",
  "&nbsp;",
  "<b>open",
  "<b><i>x</b></i>",
  "<p>x</p>",
  "<code><b>x</b></code>",
  "<blockquote><blockquote>x</blockquote></blockquote>",
  '<a href="a"b">x</a>',
])("the HTML %p is refused", (html) => {
  expect(() => parseHtml(html)).toThrow("can't parse entities");
});

test("the limit counts code points, and General is no thread", async () => {
  const { api } = start();
  await api.sendMessage(5001, "👋".repeat(4096));
  expect((await failure(api.sendMessage(5001, "👋".repeat(4097)))).description).toContain("too long");
  expect((await failure(api.sendMessage(5001, "x", { message_thread_id: 1 }))).description).toContain("thread");
});

test("an update comes again until it is acknowledged, and the filter is remembered", async () => {
  const { tg, api } = start();
  tg.say({ from: 5001, text: "hi" });
  const [{ update_id }] = await api.getUpdates({ allowed_updates: ["callback_query"] });
  tg.say({ from: 5001, text: "filtered" });
  expect(await api.getUpdates({})).toMatchObject([{ update_id }]);
  expect(await api.getUpdates({ offset: update_id + 1 })).toEqual([]);
  expect(await api.getUpdates({})).toEqual([]);
});

test("rates are enforced on request", async () => {
  const clock = fakeClock();
  const { api } = start({ rateLimits: true, now: clock.now });
  for (let sent = 0; sent < 5; sent++) await api.sendMessage(5001, "x");
  expect(await failure(api.sendMessage(5001, "x"))).toMatchObject({ error_code: 429, parameters: { retry_after: 1 } });
  await clock.advance(1000);
  await api.sendMessage(5001, "x");
});

test("a fault meets only the calls that it names, until it is lifted", async () => {
  const { tg, api } = start();
  const lift = tg.fail("sendMessage", "reset", { times: Number.POSITIVE_INFINITY, when: ({ text }) => text === "a" });
  tg.fail("sendMessage", "apply-then-reset", { when: ({ text }) => text === "b" });
  for (const text of ["a", "a", "b"]) await failure(api.sendMessage(5001, text));
  lift();
  await api.sendMessage(5001, "a");
  expect(tg.messages(5001).map(({ text }) => text)).toEqual(["b", "a"]);
});

test("the port closes and opens again, and a token can be replaced", async () => {
  const { tg, api, client } = start();
  tg.down();
  expect((await failure(api.getMe())).name).toBe("HttpError");
  tg.up();
  const polling = failure(api.getUpdates({ timeout: 30 }));
  await until(tg.polling);
  const token = tg.accept();
  expect((await polling).error_code).toBe(401);
  expect((await client(token).getMe()).username).toBe("pike_bot");
});
