import { expect, spyOn, test } from "bun:test";
import { PlatformError } from "../../src/contract/index.ts";
import { exportStream } from "../../src/people/export.ts";
import { sweepRooms } from "../../src/rooms/retention.ts";
import { DAY } from "../../src/runtime/clock.ts";
import { use } from "../tools/support.ts";
import { guest, inGroup, OWNER, refusalOf, roomWorld } from "./support.ts";

test("it shows each message, talk and send of its chats in one order, through threads and a move", async () => {
  const world = await roomWorld({ config: { turns: { heard_messages: 1 } } });
  const { platform } = world;
  await world.hear("one", inGroup("ops", "teo", { name: "Teo" }));
  await world.hear("elsewhere", inGroup("lounge"));
  await world.hear("unheard", { chat: "lounge" });
  await world.hear("chatter", { chat: "dev", from: "zed" });
  await world.hear("more", { chat: "dev", from: "zed" });
  await world.hear("two", inGroup("ops", "teo", { thread: "t1" }));
  await platform.emit([{ type: "conversation", conversation: { chat: "ops2", kind: "group" }, formerChat: "ops" }]);
  await world.hear("moved", { chat: "ops2", from: "zed" });
  platform.fail("send", new PlatformError("fatal", "the bot was muted"));
  await world.hear("three", { from: "teo" });

  expect(world.lines()).toEqual([
    "Office Teo: one",
    "Office assistant: re: one",
    "Fake zed: chatter",
    "Fake zed: more",
    "Office teo: two",
    "Office assistant: re: two",
    "Office zed: moved",
    "Teo teo: three",
    "Teo assistant: re: three",
  ]);
  const entries = world.entries();
  expect(entries.map(({ status }) => status).join()).toBe("replied,sent,heard,heard,replied,sent,heard,replied,failed");
  expect(entries[5]).toMatchObject({
    direction: "out",
    place: { platform: "fake" },
    owner: { channel: "chat", chat: "ops2", thread: "t1", messageId: platform.sent.at(-1).id },
  });
  expect(entries[8].owner.detail).toContain("muted");

  await world.crash();
  expect(world.entries()).toEqual(entries);
});

test("pages give every entry once, whatever arrives meanwhile, and take no other cursor", async () => {
  const world = await roomWorld({ config: { turns: { max_waiting: 500 } } });
  const say = (text, thread, addressee?) => ({
    ...{ type: "message", id: text, sender: { id: "teo" }, parts: [{ type: "text", text }], addressee },
    conversation: { chat: "ops", thread, kind: "group" },
  });
  const texts = Array.from({ length: 130 }, (_, index) => `n${index}`);
  await world.platform.emit(texts.map((text, index) => say(text, `t${index % 70}`, index % 40 ? undefined : "self")));
  await world.quiet();

  const read = [];
  let page = world.rooms().timeline(OWNER, "team");
  const { older } = page;
  for (; ; page = world.rooms().timeline(OWNER, "team", page.older)) {
    read.unshift(...page.entries.toReversed());
    await world.hear("late", inGroup("dev"));
    if (!page.older) break;
  }
  expect(read.filter(({ direction }) => direction === "in").map(({ text }) => text)).toEqual(texts);
  expect(new Set(read.map(({ ref }) => ref)).size).toBe(134);

  await world.configure({ rooms: { other: {} } });
  for (const [room, cursor] of [
    ["other", older],
    ["team", older.slice(1)],
    ["team", ""],
  ])
    expect(await refusalOf(() => world.rooms().timeline(OWNER, room, cursor))).toBe("bad-request");
});

test("what it stores goes with its person, and with its age", async () => {
  const world = await roomWorld({ config: { turns: { heard_messages: 1 } } });
  const { store } = world.app;
  await world.hear("zed's talk", { chat: "ops", from: "zed" });
  await world.hear("kept talk", { chat: "ops", from: "ann" });
  await world.hear(use("send_message", { text: "from teo", to: "Fake" }), inGroup("ops"));
  await world.writeAs(guest("sam"), "sam's words");
  await world.quiet();
  await world.writeAs(OWNER, "hello");
  await world.quiet();

  const erasures = await world.app.identities.erasures();
  for (const [channel, sender] of [
    ["chat", "zed"],
    ["chat", "teo"],
    ["@rooms", "home/sam"],
  ])
    await erasures.erase({ channel, sender });
  expect(world.entries().map(({ text }) => text)).toEqual(["kept talk", "hello", "re: hello"]);
  const counts = () => ["talk", "operations", "sends"].map((table) => store.all(`SELECT 1 FROM room_${table}`).length);
  expect(counts()).toEqual([1, 1, 0]);

  const exported = await exportStream(world.app, [{ channel: "chat", sender: "ann" }]).json();
  expect(exported.roomTalk).toMatchObject([{ chat: "ops", text: "kept talk", attachments: [] }]);

  await world.configure({ retention: { message_days: 0.5 } });
  let now = world.clock.now();
  using _ = spyOn(world.clock, "now").mockImplementation(() => now);
  // The second is a leap of the clock, which ages nothing.
  for (const [days, left] of [
    [0, 1],
    [3000, 1],
    [0.6, 0],
  ]) {
    now += days * DAY;
    await sweepRooms(world.app);
    expect(counts()).toEqual([left, left, 0]);
  }
});

test("an entry opens by the adapter's own safe links, the preferred first", async () => {
  const links = ({ chat }, id) => {
    if (chat === "dev") throw new Error("broken");
    return {
      "side-panel": " JavaScript:alert(1)",
      browser: `https://chat.example/${chat}/${id}`,
      "native-app": `fake://open/${id}`,
      "app-home": "https://chat.example/",
    };
  };
  const world = await roomWorld({ platform: { extend: (adapter) => ({ ...adapter, links }) } });
  const { id } = await world.platform.say("talk", { chat: "ops" });
  await world.platform.say("talk", { chat: "dev" });
  const [first, broken] = world.entries();
  expect([first.owner.open[0], broken.owner.open]).toEqual([
    { way: "browser", url: `https://chat.example/ops/${id}` },
    [],
  ]);

  for (const [navigation, ways] of [
    [{ prefer: "side-panel" }, ["browser", "app-home"]],
    [{ prefer: "app-home" }, ["app-home", "browser"]],
    [{ schemes: ["fake"], platforms: { fake: "native-app" } }, ["native-app", "app-home", "browser"]],
    [{ channels: { chat: "browser" } }, ["browser", "native-app", "app-home"]],
  ]) {
    await world.configure({ navigation });
    expect(world.entries()[0].owner.open.map(({ way }) => way)).toEqual(ways);
  }
});
