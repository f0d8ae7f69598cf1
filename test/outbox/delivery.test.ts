import { describe, expect, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/runtime/clock.ts";
import { until } from "../support/clock.ts";
import { startWorld } from "../support/world.ts";
import {
  answering,
  atRest,
  deliveries,
  marked,
  PARTS,
  pass,
  refusal,
  SMALL,
  states,
  streamingWorld,
  tell,
} from "./support.ts";

const ALWAYS = { times: Number.POSITIVE_INFINITY };
const worldWith = (capabilities) => startWorld({ platform: { capabilities } });
const sends = (world) => world.platform.callsOf("send");

describe("D3: a crash between the parts of", () => {
  const posts = {
    "an answer": (world, text) => {
      world.model.next(() => text);
      return tell(world, "hi");
    },
    "a notice with no turn": ({ app }, text) => app.alerts.tell(() => text),
  };
  test.each(Object.keys(posts))("%s sends the rest in order, unmarked, with no model call", async (kind) => {
    const world = await worldWith({ ...SMALL, pacing: { chat: { intervalMs: SECOND, burst: 1 } } });
    await posts[kind](world, PARTS.join("\n\n"));
    await atRest(world);
    expect(world.platform.texts()).toEqual(PARTS.slice(0, 1));
    const asked = world.model.requests.length;
    await world.crash();
    await pass(world, 5 * SECOND);
    expect(world.platform.texts()).toEqual(PARTS);
    expect(states(world)).toEqual(["sent", "sent", "sent"]);
    expect(world.model.requests).toHaveLength(asked);
  });
});

describe("D5: a send", () => {
  test("that cannot connect is retried ever more slowly, and arrives unmarked", async () => {
    const world = await startWorld();
    world.platform.fail("send", refusal("retry"), { times: 9 });
    await tell(world, "hi");
    await pass(world, 5 * MINUTE);
    expect(world.platform.texts()).toEqual(["re: hi"]);
    const times = sends(world).map(({ at }) => at);
    for (const [index, seconds] of [1, 2, 4, 8, 16, 32, 60, 60, 60].entries())
      expect(times[index + 1] - times[index]).toBeWithin(seconds * 500, seconds * 1000 + 1);
  });

  test("that is read and never answered is resent three times, marked, and then uncertain", async () => {
    const world = await startWorld();
    const lift = world.platform.fail("send", "hang", { ...ALWAYS, applied: true });
    await tell(world, "hi");
    await pass(world, HOUR);
    expect(world.platform.texts()).toEqual(["re: hi", ...Array(3).fill(marked("re: hi"))]);
    expect(sends(world).map(({ at }) => (at - sends(world)[0].at) / SECOND)).toEqual([0, 35, 95, 245]);
    expect(deliveries(world)).toMatchObject([{ state: "uncertain", attempts: 4, possibleRepeat: true }]);
    lift();
    expect(await world.ask("again")).toBe("re: again");
  });

  test("keeps its key and gets no mark on an idempotent platform, however often, even across a crash", async () => {
    const world = await worldWith({ idempotentForMs: HOUR });
    world.platform.fail("send", refusal("unknown"), { times: 6 });
    world.platform.fail("send", "hang");
    await tell(world, "hi");
    while (sends(world).length < 7) await pass(world, SECOND);
    await world.crash();
    await pass(world, SECOND);
    expect(world.platform.sent).toMatchObject([{ text: "re: hi", possibleRepeat: true }]);
    expect(new Set(sends(world).map(({ key }) => key)).size).toBe(1);
  });

  test("is marked once the platform has forgotten its key", async () => {
    const world = await worldWith({ idempotentForMs: 10 * SECOND });
    world.platform.fail("send", refusal("unknown"), ALWAYS);
    await tell(world, "hi");
    await pass(world, HOUR);
    const late = sends(world).filter(({ at }) => at >= sends(world)[0].at + 10 * SECOND);
    expect(late.map(({ text }) => text)).toEqual(Array(3).fill(marked("re: hi")));
    expect(states(world)).toEqual(["uncertain"]);
  });

  test("keeps its resends while the network swallows everything for two hours, through restarts too", async () => {
    const world = await startWorld();
    const { platform } = world;
    const lifts = [platform.fail("send", "hang", ALWAYS), platform.fail("listen", "hang", ALWAYS)];
    await tell(world, "hi");
    platform.connections.get("chat").alive(45 * SECOND);
    for (let restart = 0; restart < 4; restart++) {
      await pass(world, 30 * MINUTE);
      await world.crash();
    }
    expect(deliveries(world)).toMatchObject([{ state: "queued", attempts: 2 }]);
    for (const lift of lifts) lift();
    await pass(world, 10 * MINUTE);
    expect(platform.texts()).toEqual([marked("re: hi")]);
  });

  test.each(["crash", "stop"])(
    "that a %s interrupts is repeated with a mark, and the next part has none",
    async (how) => {
      const world = await worldWith(SMALL);
      world.model.next(() => PARTS.join("\n\n"));
      world.platform.fail("send", "hang", { applied: true, when: ({ text }) => text === PARTS[1] });
      await tell(world, "hi");
      await (how === "crash" ? world.crash() : world.stop().then(world.start));
      await pass(world, 10 * SECOND);
      expect(world.platform.texts()).toEqual([PARTS[0], PARTS[1], marked(PARTS[1]), PARTS[2]]);
    },
  );

  test("that kills the process every time ends as uncertain", async () => {
    const world = await startWorld();
    world.platform.fail("send", "hang", ALWAYS);
    await tell(world, "hi");
    for (let crash = 0; crash < 6; crash++) await world.crash().then(() => atRest(world));
    expect(deliveries(world)).toMatchObject([{ state: "uncertain", attempts: 4 }]);
  });

  test("of a full part still fits the limit with its mark, in Chinese and counted in bytes", async () => {
    const world = await startWorld({
      platform: { capabilities: { textLimit: { size: 200, unit: "bytes", countsMarkup: true } } },
      config: { server: { language: "zh-CN" } },
    });
    world.model.next(() => "x".repeat(400));
    world.platform.fail("send", refusal("unknown"));
    await tell(world, "hi");
    await pass(world, 10 * SECOND);
    expect(world.platform.texts()[0]).toContain("重复");
    expect(Math.max(...world.platform.texts().map((text) => Buffer.byteLength(text)))).toBeLessThanOrEqual(200);
  });
});

test("D6: one chat fails, one is retried, one expires; none blocks another or returns at a start", async () => {
  const world = await startWorld();
  const { platform } = world;
  const to = (name) => ({ when: ({ chat }) => chat === name });
  const lift = platform.fail("send", refusal("retry"), { ...ALWAYS, ...to("ann") });
  platform.fail("send", refusal("fatal"), { ...ALWAYS, ...to("mira") });
  platform.fail("send", refusal("retry"), { times: 2, ...to("teo") });
  for (const from of ["ann", "mira", "teo"]) await tell(world, "hi", { from });
  await pass(world, 3 * SECOND);
  expect(platform.texts("teo")).toEqual(["re: hi"]);

  lift();
  const tried = sends(world).length;
  await world.crash(() => world.clock.advance(3 * DAY));
  await pass(world, MINUTE);
  await world.crash();
  await pass(world, MINUTE);
  expect(sends(world)).toHaveLength(tried);
  expect(deliveries(world)).toMatchObject([
    { state: "expired", detail: "refused: retry" },
    { state: "failed", attempts: 1, detail: "refused: fatal" },
    { state: "sent", attempts: 3 },
  ]);
  expect(world.status().deliveries).toEqual({ expired: 1, failed: 1 });
  expect(world.logs.filter((line) => /a reply (expired|could not)/.test(line))).toHaveLength(2);
});

describe("D7: held deliveries", () => {
  test("wait through a restart, then go in order as replies to the user's next message, before its answer", async () => {
    const world = await worldWith(SMALL);
    world.model.next(() => PARTS.join("\n\n"));
    world.platform.fail("send", refusal("hold"));
    await tell(world, "hi");
    await world.crash(() => world.clock.advance(2 * DAY));
    await tell(world, "elsewhere", { from: "teo" });
    expect(states(world)).toEqual(["held", "held", "held", "sent"]);

    const { id } = await tell(world, "still there?", { replyContext: "fresh" });
    expect(world.platform.texts("mira")).toEqual([...PARTS, "re: still there?"]);
    expect(world.platform.sent.slice(1).map(({ inReplyTo }) => inReplyTo)).toEqual(
      Array(4).fill({ id, replyContext: "fresh" }),
    );
  });

  test("are not held, nor hold the next answer, when the user has written meanwhile", async () => {
    const world = await startWorld();
    world.platform.fail("send", refusal("retry"));
    world.platform.fail("send", refusal("hold"), { ...ALWAYS, when: ({ inReplyTo }) => !inReplyTo.replyContext });
    await tell(world, "one");
    await tell(world, "two", { replyContext: "fresh" });
    await pass(world, SECOND);
    expect(world.platform.texts()).toEqual(["re: one", "re: two"]);
  });

  test("are not overtaken by the later paragraphs of a streamed answer", async () => {
    const world = await worldWith({ streaming: "multi" });
    world.platform.fail("send", refusal("hold"));
    const model = await answering(world);
    await model.write("One.\n\nTwo.");
    await pass(world, SECOND);
    await model.end();
    expect(states(world)).toEqual(["held", "held"]);
    await tell(world, "well?");
    expect(world.platform.texts().map((text) => text.trim())).toEqual(["One.", "Two.", "re: well?"]);
  });
});

describe("a refused send", () => {
  test("S3: goes again as plain text under a new key, and fails only if that is refused too", async () => {
    const world = await startWorld();
    world.platform.fail("send", refusal("plainer"));
    expect(await world.ask("hi")).toBe("re: hi");
    expect(sends(world).map(({ format }) => format)).toEqual(["markup", "plain"]);
    expect(sends(world)[1].key).not.toBe(sends(world)[0].key);

    world.platform.fail("send", refusal("plainer"), ALWAYS);
    await tell(world, "again");
    expect(deliveries(world).at(-1)).toMatchObject({ state: "failed", attempts: 2 });
  });

  test("S2: is halved until it fits, and stays ahead of what was queued behind it", async () => {
    const world = await startWorld();
    const words = Array.from({ length: 500 }, (_, index) => `w${index}`);
    world.model.next((_, stream) => {
      stream.text(words.join(" "));
      stream.finish("length");
    });
    world.platform.fail("send", refusal("shorter"), { ...ALWAYS, when: ({ text }) => text.length > 500 });
    await tell(world, "hi");
    await world.quiet();
    expect(world.platform.texts().at(-1)).toBe(en.tooLongAnswer);
    expect(world.platform.texts().slice(0, -1).join(" ").split(/\s+/)).toEqual(words);
  });

  test("is not halved without end", async () => {
    const world = await startWorld();
    world.model.next(() => "word ".repeat(60));
    world.platform.fail("send", refusal("shorter"), ALWAYS);
    await tell(world, "hi");
    await world.quiet();
    expect(states(world)).toEqual(["failed", "failed"]);
  });

  test("L4: waits while the token is refused, and goes once it is replaced", async () => {
    const world = await startWorld({ config: { channels: { chat: { token: "old-token", admins: [] } } } });
    const lift = world.platform.fail("send", refusal("login"), ALWAYS);
    world.platform.fail("listen", refusal("login"), { ...ALWAYS, when: ({ token }) => token === "old-token" });
    await tell(world, "hi", { from: "teo" });
    await pass(world, HOUR);
    expect(deliveries(world)).toMatchObject([{ state: "queued", attempts: 1 }]);
    lift();
    await world.configure({ channels: { chat: { token: "new-token" } } });
    await world.quiet();
    expect(world.platform.texts()).toEqual(["re: hi"]);
  });
});

describe.each(["removed", "disabled"])("a channel that is %s during a turn", (how) => {
  async function answeredMeanwhile() {
    const world = await streamingWorld("edit", { config: { delivery: { expire_hours: 0.05 } } });
    const chat = { ...world.settings.channels.chat, enabled: true };
    const model = await answering(world);
    await world.configure({ channels: { chat: how === "removed" ? undefined : { enabled: false } } });
    await model.write("Hello");
    await pass(world, 10 * SECOND);
    await model.end();
    return { world, restore: () => world.configure({ channels: { chat } }).then(world.quiet) };
  }

  test("is not called any more, and sends the answer when it is back", async () => {
    const { world, restore } = await answeredMeanwhile();
    expect(world.platform.calls.map(({ method }) => method)).toEqual(["listen"]);
    await restore();
    expect(world.platform.texts()).toEqual(["Hello"]);
  });

  test("lets the answer expire visibly if it stays away", async () => {
    const { world, restore } = await answeredMeanwhile();
    await pass(world, 3 * MINUTE);
    await restore();
    expect(deliveries(world)).toMatchObject([{ state: "expired", detail: "its channel was not running" }]);
    expect(world.platform.sent).toEqual([]);
  });
});

describe("a 15 s send outage at Telegram loses nothing", () => {
  const outages = {
    "refused connections": (tg) => {
      tg.down();
      return tg.up;
    },
    "429": (tg) => tg.fail("sendMessage", { status: 429, retryAfter: 5 }, ALWAYS),
    "502": (tg) => tg.fail("sendMessage", { status: 502 }, ALWAYS),
    reset: (tg) => tg.fail("sendMessage", "reset", ALWAYS),
    hang: (tg) => tg.fail("sendMessage", "hang", ALWAYS),
    "apply-then-reset": (tg) => tg.fail("sendMessage", "apply-then-reset", ALWAYS),
    "apply-then-hang": (tg) => tg.fail("sendMessage", "apply-then-hang", ALWAYS),
  };
  test.each(Object.keys(outages))("D5: %s", async (kind) => {
    // The simulator's polls wait in real time, so their deadline is put out of the clock's reach.
    const config = { models: { local: { concurrency: 3 } }, channels: { tg: { grace_seconds: 3600 } } };
    const world = await startWorld({ telegram: true, config });
    const { tg, clock } = world;
    const users = [5001, 5002, 5003];
    const held = users.map(() => world.model.hold());
    for (const from of users) tg.say({ from, text: "hi" });
    const streams = await Promise.all(held);
    const lift = outages[kind](tg);
    for (const stream of streams) {
      stream.text("Hello");
      stream.finish();
    }
    await until(() => deliveries(world).filter(({ attempts }) => attempts > 0).length === 3);
    if (kind !== "refused connections")
      await until(() => tg.calls.filter(({ method }) => method === "sendMessage").length === 3);
    for (let second = 0; second < 15; second++) {
      if (!kind.endsWith("hang")) await world.quiet();
      await clock.advance(SECOND);
    }
    lift();
    if (kind.endsWith("hang")) await clock.advance(15 * SECOND);
    await world.advanceUntil(() => world.quiet().then(() => states(world).every((state) => state === "sent")), {
      stepMs: 2 * SECOND,
    });
    for (const user of users) {
      const [first, ...repeats] = tg.messages(user).map(({ text }) => text);
      expect(first).toEndWith("Hello");
      expect(repeats).toEqual(repeats.map(() => marked("Hello")));
      if (!kind.startsWith("apply")) expect(repeats).toEqual([]);
    }
  });
});
