import { describe, expect, test } from "bun:test";
import { z } from "zod";
import { definitions } from "../../adapters/index.ts";
import { plainDialect, secret, secretRule } from "../../src/contract/index.ts";
import { routes } from "../../src/http/routes.ts";
import { until } from "../support/clock.ts";
import { startWorld } from "../support/world.ts";

const hello = { chat: "c1", sender: { id: "u1", name: "Mira" }, text: "hello" };
const post = (url, init = {}) => fetch(url, { method: "POST", body: "{}", ...init });

/** A webhook platform that writes down each of its steps, and accepts whatever credential it is given. */
function spyPlatform() {
  const steps = [];
  const step =
    (name, result) =>
    (...args) => {
      steps.push(name);
      return result(...args);
    };
  const webhook = {
    challenge: step("challenge", ({ query }) => (query.has("echo") ? new Response(query.get("echo")) : undefined)),
    verify: step("verify", ({ headers }, credential) => (headers.get("x-key") ?? "") === credential),
    decode: step("decode", (body) => body.toReversed()),
    parse: step("parse", ({ text }) => ({
      events: [
        {
          type: "message",
          id: text,
          conversation: { chat: "c", kind: "private" },
          sender: { id: "u" },
          parts: [{ type: "text", text }],
        },
      ],
      acknowledge: step("acknowledge", () => new Response("ok")),
    })),
  };
  const capabilities = () => ({
    dialect: plainDialect,
    textLimit: { size: 100, unit: "utf16" },
    streaming: "buffered",
  });
  const definition = {
    type: "spy",
    settings: z.object({ key: secret("The key.") }),
    webhook: { credential: "key" },
    load: async () => () => ({ botId: "spy", webhook, capabilities, send: async () => ({}) }),
  };
  const start = (key, config = {}) =>
    startWorld({
      definitions: [definition],
      env: { BLANK: " " },
      config: { ...config, channels: { spy: { type: "spy", key, agent: "assistant", allow_users: ["*"] } } },
    });
  return { steps, start };
}

describe("A3: the webhook entry", () => {
  test("runs verify, decode, parse, store and answer, in that order", async () => {
    const { steps, start } = spyPlatform();
    const world = await start("right-key");
    const response = await post(world.webhookUrl("spy", "spy"), { headers: { "x-key": "right-key" }, body: "olleh" });
    expect([response.status, world.trace()[0].messageId]).toEqual([200, "hello"]);
    expect(steps).toEqual(["challenge", "verify", "decode", "parse", "acknowledge"]);
  });

  test("a wrong signature is 401, and nothing is decoded, parsed or stored", async () => {
    const { steps, start } = spyPlatform();
    const world = await start("right-key");
    expect((await post(world.webhookUrl("spy", "spy"), { headers: { "x-key": "wrong" } })).status).toBe(401);
    expect([steps, world.trace()]).toEqual([["challenge", "verify"], []]);
  });

  test.each([undefined, "", "  ", "env:UNSET", "env:BLANK", "file:missing", "secret:missing"])(
    "the secret %p is 401 before the adapter sees anything",
    async (key) => {
      const { steps, start } = spyPlatform();
      const world = await start(key);
      expect((await post(`${world.webhookUrl("spy", "spy")}?echo=1`)).status).toBe(401);
      expect([steps, world.trace({ channel: "spy" }), world.health("spy").state]).toEqual([[], [], "parked"]);
    },
  );

  test("a challenge is answered, and yields no message", async () => {
    const { steps, start } = spyPlatform();
    const world = await start("right-key");
    expect(await (await post(`${world.webhookUrl("spy", "spy")}?echo=abc`)).text()).toBe("abc");
    expect([steps, world.trace()]).toEqual([["challenge"], []]);
  });

  test.each([
    ["declared", () => "x".repeat(2000)],
    ["chunked", () => new Blob(["x".repeat(2000)]).stream().pipeThrough(new TransformStream())],
  ])("a %s body past the cap is 413, unread", async (_, body) => {
    const { steps, start } = spyPlatform();
    const world = await start("right-key", { server: { max_body_bytes: 1000 } });
    const response = await post(world.webhookUrl("spy", "spy"), { headers: { "x-key": "right-key" }, body: body() });
    expect([response.status, steps]).toEqual([413, []]);
  });

  test("a webhook channel cannot reach the inbox by the listeners' door", async () => {
    const world = await spyPlatform().start("right-key");
    expect(() => world.app.inbox.emit(world.app.channels.get("spy"), [])).toThrow("verification");
  });

  test("one route takes webhooks, and each platform on it is refused there without its declared secret", async () => {
    const receiving = definitions.filter(({ webhook }) => webhook);
    const tableOf = ({ type, sample, settings, webhook }) => ({
      type,
      ...sample,
      ...("mode" in settings.shape && { mode: "webhook" }),
      [webhook.credential]: undefined,
    });
    const channels = Object.fromEntries(receiving.map((definition) => [definition.type, tableOf(definition)]));
    const world = await startWorld({ config: { channels } });
    const posts = routes(world.app).routes.filter(({ method }) => method === "POST");
    expect(posts.map(({ path }) => path)).toEqual(["/channels/:type/:channel/webhook", "/oauth/start"]);
    for (const { type, settings, webhook } of receiving) {
      expect(secretRule(settings.shape[webhook.credential])).toBeDefined();
      expect([type, world.health(type).state, (await post(world.webhookUrl(type, type))).status]).toEqual([
        type,
        "parked",
        401,
      ]);
    }
  });

  test("other channels, types and the control endpoint are not found there", async () => {
    const world = await startWorld({ native: true });
    const paths = ["fake/chat", "telegram/api", "native/nobody", "terminal/@terminal", "native/constructor"].map(
      (path) => `/channels/${path}/webhook`,
    );
    for (const path of [...paths, "/chat", "/reload"])
      expect((await post(new URL(path, world.app.url))).status).toBe(404);
    expect((await fetch(new URL("/status", world.app.url))).status).toBe(404);
  });
});

test("D1: a webhook is acknowledged once stored, and answered after the caller has gone", async () => {
  const { api, model, clock, webhookUrl } = await startWorld({ native: true });
  const held = model.hold();
  expect((await api.post(webhookUrl(), hello)).status).toBe(202);
  const stream = await held;
  await clock.advance(90_000);
  stream.text("at last");
  stream.finish();
  await until(() => api.replies.length > 0);
  expect(api.replies).toMatchObject([{ chat: "c1", text: "at last" }]);
});

test("a message that cannot be stored is not acknowledged", async () => {
  const world = await startWorld({ native: true });
  world.app.store.run("PRAGMA query_only = ON");
  expect((await world.api.post(world.webhookUrl(), hello)).status).toBe(503);
});

test("a verified body that makes no sense is 400, naming the field", async () => {
  const { api, webhookUrl } = await startWorld({ native: true });
  const response = await api.post(webhookUrl(), { ...hello, sender: undefined });
  expect([response.status, (await response.json()).error]).toEqual([400, expect.stringContaining("sender")]);
});

test("Telegram registers its webhook, and is answered through the public host", async () => {
  const config = {
    server: { public_url: "https://bot.example.com" },
    channels: { tg: { mode: "webhook", webhook_secret: "tp_Test-01" } },
  };
  const { tg, app, health } = await startWorld({ telegram: true, config });
  tg.routeWebhook(app.url.origin);
  await until(() => health("tg").state === "healthy");
  expect(tg.webhookUrl()).toBe("https://bot.example.com/channels/telegram/tg/webhook");
  tg.say({ from: 5001, text: "hi" });
  await until(() => tg.messages(5001).length > 0);
  expect(tg.messages(5001)[0].text).toBe("re: hi");
});

test.each([
  { host: "bot.example.com" },
  { host: "BOT.example.com.:443" },
  { "x-forwarded-host": "bot.example.com" },
  { forwarded: 'for=1.2.3.4;host="bot.example.com"' },
])("the public host, named by %j, serves only webhooks and public_paths", async (headers) => {
  const world = await startWorld({ native: true, config: { server: { public_url: "https://bot.example.com" } } });
  const health = async (init) => (await fetch(new URL("/healthz", world.app.url), init)).status;
  expect([await health({ headers }), await health({})]).toEqual([404, 200]);
  expect((await world.api.post(world.webhookUrl(), hello, { headers })).status).toBe(202);
  await world.configure({ server: { public_paths: ["/healthz"] } });
  expect(await health({ headers })).toBe(200);
});
