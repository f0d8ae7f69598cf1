import { expect, onTestFinished, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { webRoutes } from "../../src/http/web.ts";
import { mcpSimulator } from "../simulators/mcp.ts";
import { until } from "../support/clock.ts";
import { webWorld } from "./support.ts";

test("A4: secrets of every kind are in no response, log or metric", async () => {
  const mcp = mcpSimulator({ tools: {} });
  onTestFinished(mcp.stop);
  const world = await webWorld({ telegram: true, env: { KEY: "planted-env" } });
  const { model, tg } = world;
  writeFileSync(join(world.folder, "key"), "planted-file\n");
  await world.app.secrets.set("kept", "planted-stored");
  const fake = (more) => ({ type: "fake", agent: "assistant", ...more });
  await world.configure({
    log: { level: "debug" },
    metrics: { token: "planted-metrics" },
    models: { local: { api_key: "env:KEY", extra_body: { access_token: "planted-body" } } },
    mcp: { home: { url: mcp.url, headers: { Authorization: "Bearer planted-header" } } },
    channels: {
      chat: { token: "planted-typed" },
      filed: fake({ token: "file:key" }),
      kept: fake({ token: "secret:kept", proxy: `http://mira:planted-proxy@${new URL(tg.url).host}` }),
    },
  });
  expect(world.app.liveConfig.refusal).toBeUndefined();

  const saves = [
    await world.save("channels", "tg", { secrets: { token: "planted-misshapen" } }),
    await world.save("channels", "tg", { secrets: { token: "7000001:planted-refused" } }),
    await world.save("channels", "tg", { values: { poll_seconds: 0 }, secrets: { token: "1:planted-unsaved" } }),
    await world.save("channels", "tg", { values: { token: "planted-misplaced" } }),
    await world.save("channels", "tg", { secrets: { proxy: "socks5://a:planted-socks@127.0.0.1:1" } }),
    await world.call("PUT", "config/channels/tg", '{"secrets":{"token":"planted-malformed'),
    await world.save("channels", "fresh", { type: "fake", secrets: { token: "planted-saved" } }),
    await world.call("POST", "models/list", { base_url: model.url, api_key: "planted-listing" }),
  ];
  expect(saves.map(({ status }) => status)).toEqual([400, 422, 400, 400, 400, 400, 200, 200]);

  model.respond((_, stream) => stream.fail(401, { error: { message: "Incorrect API key: planted-env" } }));
  expect((await world.call("POST", "chat/assistant", { text: "hi" })).body).toContain('"outcome":"failed"');
  await world.call("POST", "models/local/test");
  await world.call("POST", "channels/tg/test");
  const readAll = async () => {
    for (const { method, path } of webRoutes(world.app).routes)
      if (method === "GET" && path !== "/" && !path.startsWith("/assets"))
        await world.call("GET", path.replace(/:\w+/g, "assistant"));
  };
  await readAll();
  const { entries } = await world.get("config");
  expect(Object.fromEntries(entries.channels.map(({ name, secrets }) => [name, secrets.token]))).toMatchObject({
    chat: { set: true, changeable: true },
    filed: { set: true, changeable: false },
    fresh: { set: true, changeable: true },
  });

  // Files that are refused, whose secrets the process has therefore never resolved.
  const good = world.configText();
  for (const more of [
    '[models.bad]\nbase_url = "http://mira:planted-address@127.0.0.1:1"\napi_key = "planted-unread"',
    '[models.bad]\napi_key = "planted-unclosed',
  ]) {
    writeFileSync(world.configFile, `${good}\n${more}\n`);
    await world.app.liveConfig.reload();
    await until(() => world.app.liveConfig.refusal);
    await readAll();
  }

  const shown = [...world.seen, ...world.logs].join("\n");
  expect(shown).toContain("turnpike_turns_failed_total 1");
  expect(shown.match(/planted-\w+/g)).toBeNull();
  expect(shown).not.toContain(tg.token);
});
