import { describe, expect, test } from "bun:test";
import { controlRoutes } from "../../src/http/control.ts";
import { HOUR } from "../../src/runtime/clock.ts";
import { until } from "../support/clock.ts";
import { begin, finish, reasons } from "../support/flows.ts";
import { startWorld } from "../support/world.ts";
import { obedient, use } from "../tools/support.ts";
import { asOperator, duringTurn } from "./support.ts";

describe("a turn's token", () => {
  test("acts as the turn's actor in the turn's chat, whatever the caller names, and answers only the caller", async () => {
    const world = await startWorld();
    const { invoke, post } = await duringTurn(world, { from: "teo", chat: "ops", addressee: "self" });
    const claimed = { sender: "mira", admin: true, channel: "other", chat: "ann", target: "ann" };
    const { text } = await invoke("channel.whoami", claimed);
    expect([text.includes("teo"), text.includes("admin"), text.includes("ops")]).toEqual([true, false, true]);
    expect(world.platform.sent).toEqual([]);

    const body = { name: "channel.send", input: { text: "hello", ...claimed }, ...claimed, place: claimed };
    expect((await (await post("invoke", body)).json()).ok).toBe(true);
    await until(() => world.platform.sent.length > 0);
    expect(world.platform.sent.map(({ chat, text }) => [chat, text])).toEqual([["ops", "hello"]]);
  });

  test("is refused when forged, expired, finished or for another channel", async () => {
    const world = await startWorld();
    const { post, token, grant } = await duringTurn(world);
    const answer = async (...request) => {
      const response = await post("list", {}, ...request);
      return response.ok ? "ok" : `${response.status} ${await response.text()}`;
    };
    const [header, payload, signature] = token.split(".");
    const claims = { ...JSON.parse(atob(payload)), aud: "other" };
    const altered = [header, Buffer.from(JSON.stringify(claims)).toString("base64url"), signature].join(".");
    const unsigned = `${Buffer.from('{"alg":"none"}').toString("base64url")}.${payload}.`;
    for (const forged of ["", "nonsense", altered, unsigned])
      expect(await answer({ token: forged })).toMatch(/^401 .*not one/);
    expect(await answer({ channel: "other" })).toMatch(/^401 .*another channel/);
    expect(await answer({ channel: "chat" })).toBe("ok");
    grant[Symbol.dispose]();
    expect(await answer()).toMatch(/^401 .*finished/);
    await world.clock.advance(HOUR + 1000);
    expect(await answer()).toMatch(/^401 .*expired/);
  });

  test("loses the rights that its actor loses meanwhile, and gains none", async () => {
    const world = await startWorld();
    const [mira, teo] = [await duringTurn(world), await duringTurn(world, { from: "teo" })];
    await world.configure({ channels: { chat: { admins: ["teo"], allow_users: ["mira"] } } });
    for (const { invoke } of [mira, teo]) expect((await invoke("channel.whoami")).text).not.toContain("admin");
    await world.configure({ channels: { chat: { allow_users: [] } } });
    expect(await mira.invoke("channel.send", { text: "hi" })).toMatchObject({ ok: false, reason: "refused" });
  });

  test("is told the cause of a wrong name, input or body, and sends no more than tools.max_sends", async () => {
    const world = await startWorld({ config: { tools: { max_sends: 2 } } });
    const { invoke, post } = await duringTurn(world);
    expect((await invoke("channel.whoamj")).text).toContain('Did you mean "channel.whoami"?');
    expect((await invoke("channel.constructor")).reason).toBe("unknown-command");
    expect((await invoke("channel.send", { text: 5 })).text).toMatch(/expected string.*\n.*at text/);
    expect((await post("invoke", [])).status).toBe(400);
    const sends = await Promise.all(["a", "b", "c", "d"].map((text) => invoke("channel.send", { text })));
    expect(sends.filter(({ ok }) => ok)).toHaveLength(2);
  });
});

describe("the operator", () => {
  test("sends to a chat that is known or listed, and to no other", async () => {
    const world = await startWorld();
    const send = (place) => asOperator(world, "channel.send", { text: "**hi**" }, place);
    expect((await send({ channel: "chat", chat: "ops" })).ok).toBe(true);
    await world.quiet();
    expect(world.platform.sent.map(({ chat }) => chat)).toEqual(["ops"]);
    await expect(send({ channel: "chat", chat: "nobody" })).rejects.toThrow("never been admitted");
    await expect(send({ channel: "caht", chat: "ops" })).rejects.toThrow('Did you mean "chat"?');
    await expect(send({ chat: "ops" })).rejects.toThrow("--channel and --chat together");
  });

  test("is listed every command with its input", async () => {
    const world = await startWorld();
    const response = await controlRoutes(world.app).request("/commands/list", { method: "POST", body: '{"place":{}}' });
    const listed = await response.json();
    expect(listed.find(({ name }) => name === "channel.auth.grant").input.required).toEqual(["code"]);
    expect(listed.filter(({ description }) => !description)).toEqual([]);
  });
});

test("an agent lists and runs commands with its tool, and the output is its own", async () => {
  const world = await startWorld();
  world.model.respond(obedient);
  expect(await world.ask(use("command", { name: "" }))).toContain("channel.auth.grant(code): ");
  for (const name of ["channel.models", "/models"])
    expect(await world.ask(use("command", { name }))).toBe("got: ▸ local (tiny)");
  expect(world.platform.sent).toHaveLength(3);
});

describe('with reply = "explicit"', () => {
  const explicit = () =>
    startWorld({
      config: {
        agents: { assistant: { tools: ["command"] } },
        links: [{ channel: "chat", chat: "mira", agent: "assistant", reply: "explicit" }],
      },
    });

  test("only what is sent is posted, and the trace tells why an answer was not", async () => {
    const world = await explicit();
    world.model.respond(obedient);
    for (const text of [
      "hi",
      use("send_message", { text: "one" }),
      use("command", { name: "channel.send", input: { text: "two" } }),
    ]) {
      await world.platform.say(text);
      await world.quiet();
    }
    expect(world.platform.texts()).toEqual(["one", "two"]);
    expect(reasons(world).toSorted()).toEqual(["nothing-sent", "replied", "replied"]);
  });

  test("no draft shows the agent's words, and a failure is still told", async () => {
    const world = await explicit();
    const stream = await begin(world, "hi");
    stream.text("thinking aloud. ".repeat(20));
    await world.advanceUntil(() => world.clock.now() - world.app.startedAt > 5000);
    finish(stream, "done");
    await world.quiet();
    expect(JSON.stringify(world.platform.calls)).not.toContain("aloud");
    await world.configure({ models: { local: undefined }, agents: { assistant: { model: undefined } } });
    expect(await world.ask("again")).toContain("No model is set");
  });
});
