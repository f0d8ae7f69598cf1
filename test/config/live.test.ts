import { describe, expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { en } from "../../src/notices/en.ts";
import { modelSimulator } from "../simulators/model.ts";
import { until } from "../support/clock.ts";
import { startWorld } from "../support/world.ts";

describe("C1: a bad save", () => {
  test.each([
    ["half-written", (text) => text.slice(0, text.indexOf("admins") + 13), /admins|quote|bracket/],
    ["empty", () => "", /empty/],
    [
      "of a wrong type",
      (text) => text.replace("[models.local]", '[models.local]\nconcurrency = "many"'),
      /models\.local\.concurrency/,
    ],
    ["C4: with a typo", (text) => text.replace("[channels.chat]", '[channels.chat]\nalow_from = ["*"]'), /allow_users/],
  ])("%s leaves the last good config in force, and shows in status", async (_, spoil, named) => {
    const world = await startWorld();
    const good = world.configText();
    writeFileSync(world.configFile, spoil(good));
    await world.advanceUntil(() => !world.status().ok, { stepMs: 100 });
    expect(JSON.stringify(world.status().config.errors)).toMatch(named);
    expect(await world.ask("hi")).toBe("re: hi");
    expect(await world.ask("/status")).toEndWith(en.configRefused);
    await world.platform.say("hi", { from: "stranger" });
    expect(world.trace().find(({ sender }) => sender === "stranger").verdict).toBe("refused");

    writeFileSync(world.configFile, good);
    await world.advanceUntil(() => world.status().ok, { stepMs: 100 });
    expect(world.platform.callsOf("listen")).toHaveLength(1);
  });

  test("an edit that breaks a working channel's secret is refused", async () => {
    const world = await startWorld({
      env: { TOKEN: "right-token" },
      config: { channels: { chat: { token: "env:TOKEN" } } },
    });
    await world.configure({ channels: { chat: { token: "env:TOKNE" } } });
    expect(world.status().config.errors).toMatchObject([{ key: "channels.chat.token" }]);
    expect(await world.ask("hi")).toBe("re: hi");
  });

  test("a hook file that is named before it is written, and then mended, needs no further save", async () => {
    const world = await startWorld();
    const errors = () => JSON.stringify(world.status().config.errors);
    await world.configure({ hooks: { files: ["hook.ts"] } });
    expect(errors()).toContain("does not exist");
    await world.clock.advance(10_000);
    writeFileSync(join(world.folder, "hook.ts"), "export const nothing = 1;");
    await world.advanceUntil(() => !errors().includes("does not exist"), { stepMs: 10 });
    writeFileSync(join(world.folder, "hook.ts"), "export function messageSent() {}");
    await world.advanceUntil(() => world.status().ok, { stepMs: 10 });
    expect(world.app.hooks.has("messageSent")).toBe(true);
  });

  test("a replacement that cannot be built leaves the running channel alone", async () => {
    let broken = false;
    const extend = (adapter) => {
      if (broken) throw new Error("bad setting");
      return adapter;
    };
    const world = await startWorld({ platform: { extend } });
    broken = true;
    await world.configure({ channels: { chat: { token: "another" } } });
    expect(world.status().config.errors[0].message).toContain("bad setting");
    expect(await world.ask("hi")).toBe("re: hi");
  });
});

describe("C2: a good save", () => {
  test("during a turn: it finishes, three changes apply from the next message, and no connection is touched", async () => {
    const world = await startWorld();
    const { platform } = world;
    const other = modelSimulator();
    other.respond(() => "from the new model");
    const held = world.model.hold();
    await platform.say("A");
    const stream = await held;

    await world.configure({
      models: { local: { base_url: other.url } },
      channels: { chat: { allow_users: ["ann"] }, added: { type: "fake", agent: "assistant", admins: ["mira"] } },
    });
    stream.text("from the old model");
    stream.finish();
    await world.quiet();
    await platform.say("B", { from: "teo" });
    await world.ask("C");
    await world.ask("D", { channel: "added" });
    await other.stop();

    expect(platform.texts()).toEqual(["from the old model", "from the new model", "from the new model"]);
    expect(world.trace().find(({ sender }) => sender === "teo").reason).toBe("user-not-allowed");
    expect(platform.callsOf("listen").map(({ channel }) => channel)).toEqual(["chat", "added"]);
  });

  test("a new token restarts only that channel, and its running turn is still delivered", async () => {
    const world = await startWorld({ config: { channels: { other: { type: "fake", agent: "assistant" } } } });
    const { platform } = world;
    const held = world.model.hold();
    await platform.say("A");
    const stream = await held;
    const old = platform.connections.get("chat");
    await world.configure({ channels: { chat: { token: "new-token" } } });
    expect(old.signal.aborted).toBe(true);
    stream.text("done");
    stream.finish();
    await world.quiet();
    expect(platform.texts()).toEqual(["done"]);
    expect(platform.callsOf("listen").map(({ channel, token }) => channel + token)).toEqual([
      "chat",
      "other",
      "chatnew-token",
    ]);
  });

  test("a secret's file is followed too", async () => {
    const world = await startWorld();
    writeFileSync(join(world.folder, "token"), "first-token\n");
    await world.configure({ channels: { chat: { token: "file:token" } } });
    await world.clock.advance(10_000);
    writeFileSync(join(world.folder, "token"), "second-token\n");
    await world.advanceUntil(() => world.platform.callsOf("listen").at(-1).token === "second-token");
    expect(world.status().ok).toBe(true);
  });

  test("a setting that needs a restart says so", async () => {
    const world = await startWorld();
    await world.configure({ server: { listen: "127.0.0.1:1", data_dir: "elsewhere" } });
    expect(world.status().config.needsRestart).toEqual(["server.listen", "server.data_dir"]);
    expect(world.logs.join("\n")).toContain("server.listen has changed, and takes effect only after a restart");
  });

  test("a disabled channel stops, and takes up its waiting messages when it is enabled again", async () => {
    const world = await startWorld();
    const held = world.model.hold();
    await world.platform.say("A");
    const stream = await held;
    await world.platform.say("B");
    await world.configure({ channels: { chat: { enabled: false } } });
    stream.text("first");
    stream.finish();
    await until(() => world.status().deliveries.queued === 1);
    expect([world.health("chat").state, world.platform.connections.size, world.platform.sent]).toEqual([
      "disabled",
      0,
      [],
    ]);
    await world.configure({ channels: { chat: { enabled: true } } });
    await world.quiet();
    expect(world.platform.texts()).toEqual(["first", "re: B"]);
  });
});
