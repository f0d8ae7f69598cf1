import { expect, test } from "bun:test";
import * as z from "zod";
import { send } from "../../src/commands/send.ts";
import { sendInput } from "../../src/tools/send.ts";
import { use } from "../tools/support.ts";
import { guest, inGroup, roomWorld } from "./support.ts";

const NOTE = "a note";

test("an agent sends where it was asked, or by label to one of its own links in the room", async () => {
  const world = await roomWorld({
    agent: { tools: ["send_message", "command"] },
    room: { relay: undefined, chats: ["chat/ops", "chat/dev", "chat/teo", "chat/ann", "chat/hr"] },
  });
  await world.configure({
    agents: { other: { model: "local" } },
    links: [{ channel: "chat", chat: "hr", agent: "other" }],
  });
  const reached = async (request, from) => {
    const before = world.platform.sent.length;
    await world.hear(request, from);
    const sent = world.platform.sent.slice(before);
    return (
      sent
        .filter(({ text }) => text === NOTE)
        .map(({ chat }) => chat)
        .join() || sent.at(-1).text
    );
  };
  await world.hear("hello", { from: "teo" });
  for (const [to, from, expected] of [
    [undefined, inGroup("ops"), /^ops$/],
    ["Office", inGroup("ops"), /^ops$/],
    ["fake", inGroup("ops"), /^dev$/],
    ["Teo", inGroup("ops"), /^teo$/],
    ["Fake 2", inGroup("ops"), /nobody has written/],
    ["Fake 3", inGroup("ops"), /be one of "Fake", "Teo", "Fake 2"\./],
    ["dev", inGroup("ops"), /must be left out/],
    [["Fake", "Teo"], inGroup("ops"), /must be left out/],
    ["Office", { from: "teo" }, /nothing is sent from a private chat/],
    ["Office", inGroup("lounge"), /^lounge$/],
  ])
    expect(await reached(use("send_message", { text: NOTE, to }), from)).toMatch(expected);
  const byCommand = use("command", { name: "channel.send", input: { text: NOTE, to: "Office" } });
  expect(await reached(byCommand, inGroup("dev"))).toBe("ops");
  expect(await reached(byCommand, { from: "teo" })).toContain("private chat");
  expect(world.lines()).toContain(`Fake assistant: ${NOTE}`);

  await world.configure({ channels: { chat: { block_groups: ["dev"] } } });
  expect(await reached(use("send_message", { text: NOTE, to: "Fake" }), inGroup("ops"))).toContain("closed");
});

test("a file goes as a copy, and a shared room's hidden chats are no outlets", async () => {
  const world = await roomWorld({
    agent: { workspace: "files" },
    platform: { capabilities: { media: { file: 1000 } } },
  });
  world.write("files/plan.txt", "the plan");
  await world.hear("hello", { from: "teo" });
  await world.writeAs(guest("sam"), use("send_message", { file: "plan.txt", to: "Office" }));
  await world.quiet();
  const { to } = world.lastRequest().tools.find((tool) => tool.function.name === "send_message").function
    .parameters.properties;
  expect(to.enum).toEqual(["Office", "Fake"]);
  const { chat, attachment } = world.platform.sent.at(-1);
  expect([chat, await attachment.content.text()]).toEqual(["ops", "the plan"]);
  expect(world.entries(guest("viv"))[1]).toMatchObject({ attachments: ["plan.txt"], place: { label: "Office" } });
});

test("without a room nothing is loaded, and a chat outside one is asked the same bytes", async () => {
  const world = await roomWorld({ config: { rooms: {}, relays: {} } });
  const askedIn = async (from) => {
    await world.hear("/new", from);
    await world.hear("hi", from);
    return JSON.stringify(world.lastRequest());
  };
  const before = [await askedIn(inGroup("lounge")), await askedIn({ from: "teo" })];
  await world.hear("talk", { chat: "ops" });
  expect([world.app.layer(), world.app.channels.get("@rooms"), world.status().relays].filter(Boolean)).toEqual([]);
  expect(await world.call("GET", "/rooms")).toEqual({ status: 200, rooms: [], relays: [] });
  expect(await world.call("GET", "/shared-rooms")).toEqual({ status: 200, rooms: [], unreachable: [] });

  await world.setRoom({ chats: ["chat/ops", "chat/dev", "chat/teo"] });
  expect([await askedIn(inGroup("lounge")), await askedIn({ from: "teo" })]).toEqual(before);
  const listed = (input) => JSON.stringify(z.toJSONSchema(input, { io: "input", unrepresentable: "any" }));
  expect(listed(send[""].input)).toBe(listed(sendInput));
  await world.configure({ rooms: undefined });
  expect(world.app.channels.get("@rooms")).toBeUndefined();
});
