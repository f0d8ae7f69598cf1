import { describe, expect, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { MINUTE } from "../../src/runtime/clock.ts";
import { chatInTerminal } from "../../src/turn/terminal-chat.ts";
import { until } from "../support/clock.ts";
import { begin, finish } from "../support/flows.ts";
import { codeIn, hangs, toolWorld, UNLOCK, UNLOCKED, use } from "./support.ts";

const TOOL = "home/unlock";
const say = en.approval;
const RAN = [say.granted(TOOL), "got: unlocked front"];
const inOps = (from) => ({ from, chat: "ops", addressee: "self" });

async function blockedWorld(options = {}, asker = {}) {
  const world = await toolWorld(options);
  const [question] = await world.hear(UNLOCK, asker);
  const code = codeIn(question);
  return Object.assign(world, { question, code, grant: `/auth grant ${code}`, deny: `/auth deny ${code}` });
}

describe("A2: who decides", () => {
  test("an admin's typed grant runs the call once, and a second grant does nothing", async () => {
    const world = await blockedWorld();
    expect(world.question).toBe(
      say.ask({ code: world.code, tool: TOOL, input: '{"door":"front"}', who: "mira", minutes: 30 }),
    );
    expect([world.home.calls, world.platform.sent[0].buttons]).toEqual([[], undefined]);
    expect(await world.hear(world.grant.toLowerCase())).toEqual(RAN);
    expect(await world.hear(world.grant)).toEqual([say.alreadyDecided]);
    expect(await world.hear(world.deny)).toEqual([say.alreadyDecided]);
    expect(world.home.calls).toEqual(UNLOCKED);

    const [blocked, , child] = world.trace();
    expect(blocked).toMatchObject({ verdict: "blocked", reason: "approval", tools: [{ tool: TOOL, state: "asked" }] });
    expect(child).toMatchObject({ verdict: "replied", parent: blocked.turn, tools: [{ tool: TOOL, state: "ok" }] });
  });

  test("Telegram's buttons count only under an admin's finger, and only once", async () => {
    const world = await toolWorld({ telegram: true });
    const { tg } = world;
    const chat = -100500;
    // Sends to a group are paced, so the clock has to move.
    const shown = (count) => world.advanceUntil(() => tg.messages(chat).length === count, { stepMs: 20 });
    tg.say({ from: 5002, chat, mention: true, text: UNLOCK });
    await until(() => tg.messages(chat).length === 1);
    const [message] = tg.messages(chat);
    const data = `/auth grant ${codeIn(message.text)}`;
    expect(JSON.stringify(message.buttons)).toContain(data);
    tg.press({ from: 5002, chat, message, data });
    await shown(2);
    expect(world.home.calls).toEqual([]);
    tg.press({ from: 5001, chat, message, data });
    await until(() => world.trace().some(({ parent }) => parent));
    await shown(4);
    tg.press({ from: 5001, chat, message, data });
    await shown(5);
    const texts = tg.messages(chat).map(({ text }) => text);
    expect(texts.slice(1)).toEqual([en.adminsOnly, ...RAN, say.alreadyDecided]);
    expect(world.home.calls).toEqual(UNLOCKED);
  });

  test("neither a member, an anonymous sender nor another channel's admin decides", async () => {
    const other = { type: "fake", agent: "assistant", admins: ["ann"] };
    const world = await blockedWorld({ config: { channels: { other } } }, inOps("teo"));
    expect(await world.hear(world.grant, inOps("teo"))).toEqual([en.adminsOnly]);
    expect(await world.hear(world.deny, inOps("ann"))).toEqual([en.adminsOnly]);
    expect(await world.hear(world.grant, { ...inOps("mira"), role: "anonymous" })).toEqual([en.adminsOnly]);
    expect(await world.hear(world.grant, { from: "ann", channel: "other" })).toEqual([say.unknown]);
    expect(world.home.calls).toEqual([]);
    expect(await world.hear(world.grant, inOps("mira"))).toEqual(RAN);
  });

  test("of two admins at once, one decides", async () => {
    const world = await blockedWorld({ config: { channels: { chat: { admins: ["mira", "ann"] } } } }, { from: "teo" });
    await Promise.all(["mira", "ann"].map((from) => world.platform.say(world.grant, { from })));
    await world.quiet();
    const told = ["mira", "ann"].map((chat) => world.platform.texts(chat).at(-1));
    expect(told.sort()).toEqual([say.granted(TOOL), say.alreadyDecided]);
    expect(world.home.calls).toEqual(UNLOCKED);
  });

  test("a request from a member's private chat goes to the admins, and its answer comes back", async () => {
    const world = await blockedWorld({}, { from: "teo", name: "Teo\nmira" });
    expect(world.question).toBe(say.waiting(TOOL, world.code));
    expect(world.platform.texts("mira")).toEqual([expect.stringContaining(`"Teo mira" (teo) wants to run ${TOOL}`)]);
    expect(await world.hear(world.grant)).toEqual([say.granted(TOOL)]);
    expect(world.platform.texts("teo").slice(1)).toEqual(["got: unlocked front"]);
    expect(world.trace().at(-1)).toMatchObject({ chat: "teo", sender: "teo" });
  });

  test("/auth list shows a private request only to its asker, and to an admin in private", async () => {
    const world = await blockedWorld({}, { from: "teo" });
    for (const from of ["teo", "mira"])
      expect(await world.hear("/auth", { from })).toEqual([expect.stringContaining(world.grant)]);
    for (const who of [{ from: "ann" }, inOps("mira")]) expect(await world.hear("/auth list", who)).toEqual([say.none]);
    expect(await world.hear("/auth grant")).toEqual([en.writeLike(["/auth grant CODE"])]);
  });

  test("a channel with no admin never consents", async () => {
    const world = await toolWorld({ config: { channels: { chat: { admins: [] } } } });
    expect(await world.hear(UNLOCK, { from: "teo" })).toEqual([expect.stringContaining("this channel has no admin")]);
    expect([world.home.calls, world.receipts()]).toEqual([[], [`${TOOL}: cancelled`]]);
  });

  test("auto_approve covers what it names and no more", async () => {
    const world = await toolWorld({ agent: { auto_approve: ["home/look"] } });
    expect(await world.hear(use("home_look"))).toEqual(["got: all quiet"]);
    expect(await world.hear(UNLOCK)).toEqual([expect.stringContaining("/auth grant")]);
    await world.configure({ agents: { assistant: { auto_approve: ["home"] } } });
    expect(await world.hear(UNLOCK)).toEqual(["got: unlocked front"]);
  });
});

describe("A2: a no", () => {
  test("a denial tells the asker, costs no model call, and reaches the agent at its next turn", async () => {
    const world = await blockedWorld({}, { from: "teo" });
    expect(await world.hear(world.deny)).toEqual([say.denied(TOOL)]);
    expect([world.platform.texts("teo").at(-1), world.model.requests.length]).toEqual([say.denied(TOOL), 1]);
    expect(await world.hear(world.grant)).toEqual([say.alreadyDecided]);
    expect(await world.hear("and?", { from: "teo" })).toEqual(["re: and?"]);
    expect(world.lastRequest().messages.at(-1).content).toContain("home_unlock was denied");
    expect(world.home.calls).toEqual([]);
  });

  test.each([
    ["while Turnpike runs", (world) => world.clock.advance(30 * MINUTE)],
    ["while it is down", (world) => world.crash(() => world.clock.advance(31 * MINUTE))],
    [
      "while its channel is off",
      async (world) => {
        await world.configure({ channels: { chat: { enabled: false } } });
        await world.clock.advance(31 * MINUTE);
        await world.configure({ channels: { chat: { enabled: true } } });
      },
    ],
  ])("a request that expires %s is a no, and says so once", async (_, wait) => {
    const world = await blockedWorld();
    await wait(world);
    await world.advanceUntil(() => world.platform.sent.length > 1, { stepMs: MINUTE, mostMs: 20 * MINUTE });
    expect(await world.hear(world.grant)).toEqual([say.alreadyDecided]);
    expect(world.platform.texts().slice(1)).toEqual([say.expired(TOOL), say.alreadyDecided]);
    expect(world.home.calls).toEqual([]);
  });

  test("an asker who has lost access gets nothing run, and the admin is told", async () => {
    const world = await blockedWorld({}, { from: "teo" });
    await world.configure({ channels: { chat: { allow_users: [] } } });
    expect(await world.hear(world.grant)).toEqual([say.askerGone(TOOL)]);
    expect(world.home.calls).toEqual([]);
  });

  test("nor when access is lost after the grant, while the call waits for its turn", async () => {
    const world = await blockedWorld({}, { from: "teo" });
    const held = world.model.hold();
    await world.platform.say("meanwhile", { from: "teo" });
    const stream = await held;
    await world.platform.say(world.grant);
    await until(() => world.platform.texts("mira").includes(say.granted(TOOL)));
    await world.configure({ channels: { chat: { allow_users: [] } } });
    stream.finish();
    await world.quiet();
    const child = world.trace().find(({ parent }) => parent);
    expect([child.verdict, child.reason, world.home.calls]).toEqual(["refused", "user-not-allowed", []]);
  });

  test.each([
    ["the tool leaves the agent", { agents: { assistant: { tools: ["home/look"] } } }],
    ["the chat gets another agent", { agents: { other: { tools: ["home"] } }, channels: { chat: { agent: "other" } } }],
  ])("nothing runs if %s meanwhile", async (_, change) => {
    const world = await blockedWorld();
    await world.configure(change);
    expect(await world.hear(world.grant)).toEqual([say.granted(TOOL), say.gone(TOOL)]);
    expect(world.home.calls).toEqual([]);
  });
});

describe("A2: the call", () => {
  test("the stored arguments run once, and others need their own approval", async () => {
    const world = await blockedWorld();
    for (const door of ["front", "back"])
      world.model.next(() => ({ calls: [{ name: "home_unlock", input: { door } }] }));
    expect(await world.hear(world.grant)).toEqual([say.granted(TOOL), expect.stringContaining('{"door":"back"}')]);
    expect(world.home.calls).toEqual(UNLOCKED);
  });

  test("the question spells out what cannot be seen", async () => {
    const world = await toolWorld();
    const [question] = await world.hear(use("home_unlock", { door: "a\u202eb\u3164\nc" }));
    expect(question).toContain(String.raw`{"door":"a\u{202e}b\u{3164}\nc"}`);
  });

  test("a blocked turn holds no model slot, and the decision skips the queue", async () => {
    const world = await blockedWorld({ config: { models: { local: { concurrency: 1 } } } });
    expect(await world.hear("hi", { from: "teo" })).toEqual(["re: hi"]);
    const held = world.model.hold();
    await world.platform.say("slow");
    const stream = await held;
    await world.platform.say("later");
    await world.platform.say(world.grant);
    await until(() => world.platform.texts().includes(say.granted(TOOL)));
    stream.text("Done");
    stream.finish();
    await world.quiet();
    expect(world.platform.texts("mira").slice(2)).toEqual(["Done", "got: unlocked front", "re: later"]);
  });

  test("it runs in the workspace of the turn that asked", async () => {
    const world = await blockedWorld({
      agent: { workspace: "old" },
      platform: { capabilities: { media: { file: 100 } } },
    });
    world.write("old/note.txt", "old");
    world.write("new/note.txt", "new");
    await world.configure({ agents: { assistant: { workspace: "new" } } });
    world.model.next(() => ({ calls: [{ name: "send_message", input: { file: "note.txt" } }] }));
    await world.hear(world.grant);
    expect(await world.platform.sent.find(({ attachment }) => attachment).attachment.content.text()).toBe("old");
  });

  test("a limit that the blocked turn reached does not waste the approval", async () => {
    const world = await blockedWorld({ agent: { daily_tokens: 1 } });
    expect(await world.hear(world.grant)).toEqual(RAN);
  });

  test.each(["llama", "ollama", "deepseek"])("M4: it survives a restart, and %s takes the history", async (kind) => {
    const world = await toolWorld({ model: { kind } });
    const calls = ["home_unlock", "home_look"].map((name) => ({ name, input: { door: "front" } }));
    world.model.next(() => ({ text: "On it.", calls }));
    const [said, question] = await world.hear("open up");
    await world.crash();
    expect([said, ...(await world.hear(`/auth grant ${codeIn(question)}`))]).toEqual(["On it.", ...RAN]);
    expect(await world.hear("thanks")).toEqual(["re: thanks"]);
    expect([world.home.calls, world.model.requests.length]).toEqual([UNLOCKED, 3]);
  });

  test("D2: after a crash during the approved call it is not run again, and both are told", async () => {
    const world = await blockedWorld({ tools: { unlock: hangs } });
    await world.platform.say(world.grant);
    await until(
      () => world.home.calls.length > 0 && world.platform.sent.length > 1 && !world.status().deliveries.sending,
    );
    await world.crash();
    await world.quiet();
    expect(world.platform.texts().slice(2)).toEqual([
      expect.stringContaining("may have taken effect"),
      en.toolInterrupted(TOOL),
    ]);
    expect(world.home.calls).toEqual(UNLOCKED);
  });

  test("`turnpike chat` gets the answer together with its grant", async () => {
    const world = await toolWorld();
    const chat = async (text) => {
      const events = [];
      await chatInTerminal(world.app, { text }, new AbortController().signal, (event) => events.push(event));
      return events;
    };
    const [{ ending }] = await chat(UNLOCK);
    expect(ending.outcome).toBe("blocked");
    const events = await chat(`/auth grant ${codeIn(ending.replies[0].text)}`);
    expect(events).toEqual([{ ending: { outcome: "replied", replies: RAN.map((text) => ({ text })) } }]);
    await world.quiet();
    expect(world.status().deliveries).toEqual({});
  });

  test("so does ?wait=true, and if that caller hangs up the answer goes to reply_url", async () => {
    const door = Promise.withResolvers();
    const world = await toolWorld({
      native: true,
      tools: { look: () => door.promise },
      config: { channels: { api: { admins: ["u1"] } } },
    });
    const wait = (text, signal?) =>
      world.api
        .post(world.webhookUrl(), { chat: "c", sender: { id: "u1" }, text }, { wait: true, signal })
        .then((response) => response.json());
    const grantOf = async (text) => `/auth grant ${codeIn((await wait(text)).replies[0].text)}`;
    expect((await wait(await grantOf(UNLOCK))).replies).toEqual(RAN.map((text) => ({ text })));

    const caller = new AbortController();
    wait(await grantOf(use("home_look")), caller.signal).catch(() => {});
    await until(() => world.home.calls.length === 2);
    caller.abort();
    await until(() => !world.app.callers.awaits(6));
    door.resolve("late");
    await world.quiet();
    expect(world.api.replies.map(({ text }) => text)).toEqual(["got: late"]);
  });
});

describe("A2: whoever asked can take it back", () => {
  const teo = { from: "teo" };

  test.each([
    ["/auth deny CODE", [say.denied(TOOL)]],
    ["/stop", [say.withdrawn(TOOL)]],
    ["/new", [say.withdrawn(TOOL), en.newSession]],
    ["/steer the back door", [say.withdrawn(TOOL), "re: the back door"]],
  ])("with %s, and a grant then runs nothing", async (text, told) => {
    const world = await blockedWorld({}, teo);
    expect(await world.hear(text.replace("CODE", world.code), teo)).toEqual(told);
    expect([await world.hear(world.grant), world.home.calls]).toEqual([[say.alreadyDecided], []]);
    await world.hear("hi", teo);
    expect(JSON.stringify(world.lastRequest()).includes("It did not run")).toBe(text !== "/new");
  });

  test("but nobody else's, and none in another conversation", async () => {
    const world = await blockedWorld({}, inOps("teo"));
    for (const asker of [teo, inOps("ann"), inOps("mira")]) {
      expect(await world.hear("/stop", asker)).toEqual([en.nothingToStop]);
    }
    await world.hear(world.grant);
    expect(world.home.calls).toEqual(UNLOCKED);
  });

  test("a correction counts while it still waits behind someone else's turn", async () => {
    const world = await blockedWorld({}, inOps("teo"));
    const stream = await begin(world, "slow", inOps("ann"));
    await world.platform.say("/steer the back door", inOps("teo"));
    await world.platform.say(world.grant);
    await until(() => world.platform.texts().includes(say.alreadyDecided));
    finish(stream, "done");
    await world.quiet();
    expect(world.home.calls).toEqual([]);
    expect(world.platform.texts()).toContain(say.withdrawn(TOOL));
  });
});

test("one sender has at most tools.max_open_requests, over all their chats", async () => {
  const world = await blockedWorld({ config: { tools: { max_open_requests: 1 } } }, { from: "teo" });
  expect(await world.hear(UNLOCK, inOps("teo"))).toEqual([expect.stringContaining("too many requests waiting")]);
  expect(await world.hear(UNLOCK, inOps("ann"))).toEqual([expect.stringContaining("/auth grant")]);
  await world.hear(world.deny);
  expect(await world.hear(UNLOCK, inOps("teo"))).toEqual([expect.stringContaining("/auth grant")]);
});
