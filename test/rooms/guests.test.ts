import { expect, test } from "bun:test";
import { until } from "../support/clock.ts";
import { prompt } from "../support/flows.ts";
import { codeIn, UNLOCK, UNLOCKED, use } from "../tools/support.ts";
import { guest, inGroup, OWNER, refusalOf, roomWorld } from "./support.ts";

const [VIV, SAM, ABE, MAX] = ["viv", "sam", "abe", "max"].map((name) => guest(name));

test("each right opens only its own door, and private chats show only if they are shared", async () => {
  const world = await roomWorld();
  expect(world.status().relays).toMatchObject([{ state: "parked", cause: "relays.home.token is missing" }]);
  await world.hear("secret", { from: "teo", name: "Teo" });
  const acts = {
    view: (visitor) => world.rooms().timeline(visitor, "team"),
    send: (visitor) => world.writeAs(visitor, "hi"),
    approve: (visitor) => world.change(visitor, { kind: "decide", request: "none", grant: true }),
    manage: (visitor) => world.change(visitor, { kind: "set-rights", account: "new", rights: [] }),
  };
  for (const [visitor, expected] of [
    [VIV, "accepted forbidden forbidden forbidden"],
    [SAM, "accepted accepted forbidden forbidden"],
    [ABE, "accepted forbidden not-found forbidden"],
    [MAX, "accepted forbidden forbidden accepted"],
    [guest("constructor"), "not-found not-found not-found not-found"],
    [guest("max", "other"), "not-found not-found not-found not-found"],
  ]) {
    const results = await Array.fromAsync(Object.values(acts), (act) => refusalOf(() => act(visitor)));
    expect(results.join(" ")).toBe(expected);
  }
  await world.quiet();

  expect(world.rooms().view(VIV, "team")).toEqual({
    title: "team",
    places: ["Office", "Fake"].map((label) => ({ label, platform: "fake" })),
    members: [{ ref: expect.any(String), label: "assistant" }],
    rights: ["view"],
  });
  expect(world.entries(VIV).map(({ author }) => author)).toEqual([expect.stringMatching(/^Guest \w{4}$/), "assistant"]);
  expect(world.lines(SAM)[0]).toBe("assistant sam: hi");
  await world.setRoom({ share_private: true });
  expect(world.lines(VIV).slice(0, 2)).toEqual(["Teo Teo: secret", "Teo assistant: re: secret"]);
});

test("an operation is done once, with its effect or not at all, within the limits", async () => {
  const world = await roomWorld({ room: { changes_per_minute: 6, max_characters: 20 } });
  const write = (text, operation) => world.writeAs(SAM, text, { operation });
  expect(await Promise.all([write("hi", "a"), write("hi", "a")])).toEqual([{ repeated: false }, { repeated: true }]);
  await world.quiet();
  await world.crash();
  expect(await write("hi", "a")).toEqual({ repeated: true });
  expect(await world.writeAs(OWNER, "mine", { operation: "a" })).toEqual({ repeated: false });
  await world.quiet();

  const { store } = world.app;
  const trigger = (sql) => store.note(() => store.run(sql));
  await trigger("CREATE TEMP TRIGGER t BEFORE INSERT ON room_operations BEGIN SELECT raise(ABORT, 'no'); END");
  await expect(write("lost", "b")).rejects.toThrow("no");
  await trigger("DROP TRIGGER t");
  expect(world.entries().map(({ text }) => text)).toEqual(["hi", "re: hi", "mine", "re: mine"]);

  for (const [attempt, code] of [
    [() => write("other", "a"), "conflict"],
    [() => world.change(SAM, { operation: "a", kind: "decide", request: "r", grant: true }), "conflict"],
    [() => write("x".repeat(21), "c"), "bad-request"],
    [() => write(" ", "c"), "bad-request"],
    [() => write("hi", ""), "bad-request"],
    [() => world.writeAs(SAM, "hi", { member: "assistant" }), "not-found"],
  ])
    expect(await refusalOf(attempt)).toBe(code);
  const flood = await Array.fromAsync("bcdefg", (id) => refusalOf(() => write("lost", id)));
  expect(flood.join(" ")).toBe("accepted accepted accepted accepted too-fast too-fast");
  expect(await write("hi", "a")).toEqual({ repeated: true });
});

test("a guest is no admin, and the room's chat recalls nothing private", async () => {
  const world = await roomWorld({ agent: { tools: ["memory", "command", "home"] } });
  await world.app.inbox.emit(world.app.channels.live("@terminal"), [
    {
      ...{ type: "message", id: "1", conversation: { chat: "assistant", kind: "private" }, sender: { id: "operator" } },
      parts: [{ type: "text", text: "/memory add the safe's code is walrus" }],
    },
  ]);
  await world.quiet();
  expect(world.app.store.all("SELECT text FROM memories")).toHaveLength(1);
  await world.writeAs(OWNER, "what is the safe's code");
  await world.quiet();
  expect(prompt(world)).not.toContain("walrus");

  await world.writeAs(SAM, UNLOCK);
  await world.quiet();
  await world.writeAs(SAM, `/auth grant ${codeIn(world.entries().at(-1).text)}`);
  await world.quiet();
  expect([world.home.calls, world.trace().at(-1).reason]).toEqual([[], "admins-only"]);
  expect(world.entries(SAM).some(({ request }) => request)).toBe(false);
});

test("approving reaches only the approvals that arose where the guest can see", async () => {
  const world = await roomWorld();
  await world.hear(use("home_unlock", { door: "private" }), { from: "teo" });
  await world.hear(use("home_unlock", { door: "outside" }), inGroup("lounge"));
  await world.hear(UNLOCK, inGroup("ops"));
  const requests = (visitor) => world.entries(visitor).flatMap(({ request }) => request ?? []);
  const [hidden, visible] = requests(OWNER);
  expect([requests(OWNER).length, requests(ABE), requests(SAM)]).toEqual([2, [visible], []]);
  expect(visible).toMatchObject({ tool: "home/unlock", input: '{"door":"front"}' });

  const decide = ({ ref }, operation) => world.change(ABE, { operation, kind: "decide", request: ref, grant: true });
  expect(await refusalOf(() => decide(hidden, "a"))).toBe("not-found");
  expect(await Promise.all([decide(visible, "b"), decide(visible, "b")])).toEqual([
    { repeated: false },
    { repeated: true },
  ]);
  await world.quiet();
  expect(await refusalOf(() => decide(visible, "c"))).toBe("not-found");
  expect([world.home.calls, world.lines(ABE).at(-1)]).toEqual([UNLOCKED, "Office assistant: got: unlocked front"]);
});

test("a manager's revoking is saved, and ends the guest's running and waiting messages", async () => {
  const world = await roomWorld();
  const held = world.model.hold();
  await world.writeAs(SAM, "first");
  const stream = await held;
  await world.writeAs(SAM, "second");
  const revoke = { operation: "r", kind: "set-rights", account: "sam", rights: ["view"] };
  await world.change(MAX, revoke);
  await until(() => stream.signal.aborted);
  await world.quiet();
  expect(world.entries().map(({ status }) => status)).toEqual(["refused", "refused"]);
  expect([world.model.requests.length, await refusalOf(() => world.writeAs(SAM, "third"))]).toEqual([1, "forbidden"]);
  expect(Bun.TOML.parse(world.configText()).rooms.team).toMatchObject({ view: ["viv", "sam"], send: [] });

  await world.change(OWNER, { kind: "set-rights", account: "sam", rights: ["send"] });
  expect(await world.change(MAX, revoke)).toEqual({ repeated: true });
  expect(world.rooms().view(MAX, "team").access.sam).toEqual(["view", "send"]);

  const again = world.model.hold();
  await world.writeAs(SAM, "fourth");
  await again;
  await world.configure({ rooms: undefined });
  await world.quiet();
  expect(world.trace().at(-1)).toMatchObject({ verdict: "refused", reason: "no-link" });
});

test("an external agent is closed to guests unless the room says otherwise", async () => {
  const world = await roomWorld({ agent: { command: ["never-run"], model: undefined, tools: undefined } });
  expect([world.rooms().view(SAM, "team").members, await refusalOf(() => world.writeAs(SAM, "/help"))]).toEqual([
    [],
    "not-found",
  ]);
  await world.setRoom({ share_external_agents: true });
  await world.writeAs(SAM, "/help");
  await world.quiet();
  expect(world.entries(SAM).map(({ status }) => status)).toEqual(["replied", "sent"]);
});
