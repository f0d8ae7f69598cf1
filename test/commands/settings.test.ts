import { describe, expect, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { zhCN } from "../../src/notices/zh-CN.ts";
import { anotherModel } from "../agents/support.ts";
import { startWorld } from "../support/world.ts";

const twoModels = (config = {}) =>
  startWorld({
    config: {
      models: { Big: { base_url: anotherModel().url, model: "big:70b", api_key: "sk-very-secret" } },
      ...config,
    },
  });

describe("/model", () => {
  test("changes one chat's model, keeps its history, and lasts through /new and a crash until `default`", async () => {
    const world = await twoModels();
    await world.ask("one");
    expect(await world.ask("/model big")).toBe(en.modelChanged("Big"));
    expect(await world.ask("/session")).toContain("1 of your turns");
    await world.ask("/new");
    await world.crash();
    expect(await world.ask("two")).toBe("other re: two");
    expect(await world.ask("hi", { from: "teo" })).toBe("re: hi");
    expect(await world.ask("/model default")).toBe(en.modelChanged("local"));
    expect(await world.ask("three")).toBe("re: three");
  });

  test("is for admins, unless the link allows it", async () => {
    const world = await twoModels({
      links: [{ channel: "chat", chat: "ops", agent: "assistant", allow_model_change: true }],
    });
    expect(await world.ask("/model Big", { from: "teo" })).toBe(en.adminsOnly);
    expect(await world.ask("/model", { from: "teo" })).toBe(en.currentModel("local"));
    expect(await world.ask("/model Big", { from: "teo", chat: "ops" })).toBe(en.modelChanged("Big"));
    expect(await world.ask("hi", { from: "ann", chat: "ops", addressee: "self" })).toBe("other re: hi");
  });

  test("is the whole conversation's, also where each sender has a history of their own", async () => {
    const world = await twoModels({
      links: [{ channel: "chat", chat: "ops", agent: "assistant", history: "per-sender" }],
    });
    const ann = { from: "ann", chat: "ops", addressee: "self" };
    await world.ask("one", ann);
    await world.ask("/model Big", { chat: "ops" });
    expect(await world.ask("two", ann)).toBe("other re: two");
    expect(await world.ask("/session", ann)).toContain("2 of your turns");
  });

  test("gives way to the agent's model when the chosen one leaves the config", async () => {
    const world = await twoModels();
    await world.ask("/model Big");
    await world.configure({ models: { Big: undefined } });
    expect(await world.ask("hi")).toBe("re: hi");
    expect(await world.ask("/model")).toBe(en.currentModel("local"));
  });

  test("names the choices after a wrong one, in the server's language", async () => {
    const world = await twoModels({ server: { language: "zh-CN" } });
    expect(await world.ask("/model huge")).toBe(zhCN.unknownModel(["local", "Big"]));
  });
});

test("/models marks the one in use", async () => {
  const world = await twoModels();
  await world.ask("/model Big");
  expect(await world.ask("/models")).toBe("• local (tiny)\n▸ Big (big:70b)");
});

test("/config shows no secret, address or prompt, and a path only to an admin in private", async () => {
  const world = await twoModels();
  await world.ask("/model Big");
  const [own, group, others] = [
    await world.ask("/config"),
    await world.ask("/config", { chat: "ops" }),
    await world.ask("/config", { from: "teo" }),
  ];
  expect(own).toContain('model = "Big"');
  expect(own).toContain(world.folder);
  expect(group).toContain('respond = "mentions"');
  expect(group + others).not.toContain(world.folder);
  expect(own + group + others).not.toMatch(/very-secret|127\.0\.0\.1|Be brief/);
});
