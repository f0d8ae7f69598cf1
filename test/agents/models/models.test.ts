import { afterEach, expect, test } from "bun:test";
import { until } from "../../support/clock.ts";
import { cleanUp, configs, connect, serve, simulate } from "./support.ts";

afterEach(cleanUp);

test("M8 three people go before a summary, one at a time, and waiting counts towards no deadline", async () => {
  const server = simulate();
  const { ask, clock, models } = connect(server.url, { first_token_seconds: 60 });
  let held = server.hold();
  const calls = [
    ask("mira"),
    ask("summary", { actor: "summary", priority: "background" }),
    ask("teo", { actor: "teo" }),
    ask("ada", { actor: "ada" }),
  ];
  for (let served = 1; served <= calls.length; served++) {
    const stream = await held;
    await clock.advance(50_000);
    expect(models.status()).toMatchObject([{ name: "local", running: 1, waiting: calls.length - served }]);
    held = server.hold();
    stream.finish();
  }
  for (const { result } of calls) expect((await result).finish).toBe("stop");
  expect(server.requests.map(({ body }) => body.messages[0].content)).toEqual(["mira", "teo", "ada", "summary"]);
  expect(models.status()).toMatchObject([{ running: 0, waiting: 0 }]);
});

test("M8 models on one server share its queue at the smallest concurrency", async () => {
  const server = simulate();
  const { ask, models } = connect(server.url);
  const other = { base_url: `http://localhost:${server.port}`, concurrency: 2 };
  models.reconcile(configs({ local: { base_url: server.url, concurrency: 5 }, other }));
  server.respond(() => {});
  ask();
  ask();
  ask("hi", { model: models.get("other") });
  const origin = `http://127.0.0.1:${server.port}`;
  expect(models.status()).toMatchObject([
    { server: origin, running: 2, waiting: 0 },
    { server: origin, running: 0, waiting: 1 },
  ]);
});

test("C2 a reload keeps unchanged models, and a running request keeps its settings and its slot", async () => {
  const server = simulate();
  const { ask, models } = connect(server.url, { model: "old" });
  const old = models.get("local");
  const held = server.hold();
  const running = ask();
  const stream = await held;
  models.reconcile(configs({ local: { base_url: server.url, model: "old" } }));
  expect(models.get("local")).toBe(old);

  models.reconcile(configs({ local: { base_url: server.url, model: "new" } }));
  const next = ask();
  expect(models.status()[0].waiting).toBe(1);
  stream.text("Hi");
  stream.finish();
  expect([(await running.result).text, (await next.result).text]).toEqual(["Hi", "echo: hi"]);
  expect(server.requests.map(({ body }) => body.model)).toEqual(["old", "new"]);

  models.reconcile(new Map());
  expect([models.get("local"), models.status()]).toEqual([undefined, []]);
});

test("a model with a fault says so and sends nothing", async () => {
  const server = simulate();
  const fault = { file: "config.toml", line: 3, key: "models.local.api_key", message: "is not set" };
  const { ask, facts, models } = connect(server.url, { fault });
  const expected = { kind: "key", message: "config.toml:3: models.local.api_key is not set." };
  expect(await ask().result).toMatchObject(expected);
  expect(await facts().catch((error) => error)).toMatchObject(expected);
  expect([models.status()[0].lastFault, server.probes]).toEqual([expected.message, []]);
});

test("closing ends running and waiting requests and leaves no timer", async () => {
  const server = simulate();
  const { ask, models, clock } = connect(server.url);
  const held = server.hold();
  const calls = [ask(), ask()];
  const stream = await held;
  models.close();
  for (const { result } of calls) expect((await result).kind).toBe("unreachable");
  await until(() => stream.signal.aborted);
  expect([clock.pending(), server.requests.length]).toEqual([[], 1]);
});

test("a local address bypasses the proxy variables", async () => {
  const server = simulate();
  const proxy = serve({});
  const script = `
    import { connect } from ${JSON.stringify(`${import.meta.dir}/support.ts`)};
    console.log((await connect(${JSON.stringify(server.url)}).ask().result).text);`;
  const env = { HTTP_PROXY: proxy.url, http_proxy: proxy.url };
  const child = Bun.spawn([process.execPath, "-e", script], { env });
  expect([await child.stdout.text(), proxy.paths]).toEqual(["echo: hi\n", []]);
});
