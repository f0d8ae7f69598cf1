import { describe, expect, test } from "bun:test";
import { existsSync, linkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { png } from "../media/extract/samples.ts";
import { until } from "../support/clock.ts";
import { toolWorld, use } from "./support.ts";

const QUEUED = "got: Queued for sending.";
const OUTSIDE = [expect.stringContaining("files outside it cannot be sent")];
const OWN = "data/workspaces/chat/1";
const send = (input) => use("send_message", input);
const filesWorld = (options = {}) =>
  toolWorld({ platform: { capabilities: { media: { file: 100_000 } } }, ...options });
const withFile = (words, name, content) => ({
  parts: [
    { type: "file", name, source: { kind: "data", uri: `data:text/plain;base64,${Buffer.from(content).toBase64()}` } },
    { type: "text", text: words },
  ],
});

describe("read_attachment", () => {
  const text = Array.from({ length: 400 }, (_, line) => `line ${line} 茶`).join("\n");

  test("its pages continue the one in the message, with nothing lost or repeated", async () => {
    const world = await filesWorld();
    await world.hear("", withFile("read it", "long.txt", text));
    const [, pages, first] = /Page 1 of (\d+)[^\n]*\n(.*)\n\[End of/s.exec(world.lastRequest().messages.at(-1).content);
    const read = [];
    world.model.respond(({ messages }) => {
      if (messages.at(-1).role === "tool") read.push(messages.at(-1).content);
      return read.length > pages
        ? "Done"
        : { calls: [{ name: "read_attachment", input: { id: "1", page: read.length + 1 } }] };
    });
    await world.hear("go on");
    expect(read.pop()).toBe(`Document 1 has only ${pages} pages.`);
    const bodies = read.map((page, index) => page.replace(`[Page ${index + 1} of ${pages}]\n`, ""));
    expect(bodies.length).toBeGreaterThan(1);
    expect([bodies[0], bodies.join("")]).toEqual([first, text]);
  });

  test("another conversation can neither read nor send the file", async () => {
    const world = await filesWorld();
    await world.hear("", withFile("keep it", "code.txt", "4417"));
    const teo = { from: "teo" };
    expect(await world.hear(use("read_attachment", { id: 1, page: 1 }), teo)).toEqual([
      "got: This conversation has no document 1.",
    ]);
    expect(await world.hear(send({ attachment: 1 }), teo)).toEqual([expect.stringContaining("has no attachment 1")]);
    expect(await world.hear(send({ attachment: 1 }))).toEqual(["code.txt", QUEUED]);
  });

  test("bad arguments are explained to the model, and with documents off it is not offered", async () => {
    const world = await filesWorld();
    expect(await world.hear(use("read_attachment", { id: "that one" }))).toEqual([expect.stringContaining("at id")]);
    await world.configure({ media: { documents: false } });
    await world.hear("hi");
    expect(JSON.stringify(world.lastRequest().tools)).not.toContain("read_attachment");
  });
});

describe("send_message", () => {
  test("G2: goes to the asking thread whatever recipient the model names, and only once", async () => {
    const world = await filesWorld();
    const call = { name: "send_message", input: { text: "Working", chat: "teo", to: "teo", thread: "12" } };
    world.model.next(() => ({ calls: [call, call] }));
    await world.hear("go", { chat: "ops", thread: "11", addressee: "self" });
    expect(world.platform.sent).toMatchObject([
      { chat: "ops", thread: "11", text: "Working", interim: true },
      { chat: "ops", thread: "11", text: "got: That has been sent already." },
    ]);
  });

  test("a turn that has said all by it needs no further answer", async () => {
    const world = await filesWorld();
    world.model.next(() => ({ calls: [{ name: "send_message", input: { text: "Here" } }] }));
    world.model.next(() => "");
    expect([await world.hear("go"), world.trace()[0].verdict]).toEqual([["Here"], "replied"]);
  });

  test("F2: Telegram gets text, a photo and a file, and an image past its photo limit as a document", async () => {
    const world = await toolWorld({ telegram: true, agent: { workspace: "files" } });
    const image = png(8, 8, () => [1, 2, 3, 255]);
    const files = {
      "a.png": image,
      "big.png": Buffer.concat([image, Buffer.alloc(11 * 2 ** 20)]),
      "a.txt": Buffer.from("hi"),
    };
    for (const [name, content] of Object.entries(files)) world.write(`files/${name}`, content);
    const inputs = [{ text: "**Here**" }, ...Object.keys(files).map((file) => ({ file }))];
    world.model.next(() => ({ calls: inputs.map((input) => ({ name: "send_message", input })) }));
    world.tg.say({ from: 5001, text: "go" });
    await until(() => world.trace()[0]?.verdict === "replied");
    // Time moves only between uploads, so none can run out of it.
    const sent = () => world.tg.messages(5001).length === 5;
    await until(() => sent() || (!world.status().deliveries.sending && world.clock.advance(100)));
    const [words, ...rest] = world.tg.messages(5001);
    expect(words.html).toBe("<b>Here</b>");
    expect(rest.slice(0, 3).map(({ file }) => [file.kind, file.name, file.bytes.equals(files[file.name])])).toEqual([
      ["photo", "a.png", true],
      ["document", "big.png", true],
      ["document", "a.txt", true],
    ]);
  });

  test.each([
    ["too large", { file: 5 }, "123456", "the file has 6 bytes, and this chat takes at most 5"],
    ["empty", { file: 5 }, "", "the file is empty"],
    ["of a kind that the chat does not take", { image: 5 }, "123", "this chat cannot be sent such files"],
  ])("F2: a file that is %s is refused to the model, with its text", async (_, media, content, cause) => {
    const world = await toolWorld({ platform: { capabilities: { media } } });
    world.write(`${OWN}/a.txt`, content);
    expect(await world.hear(send({ text: "Here", file: "a.txt" }))).toEqual([`got: Nothing was sent: ${cause}.`]);
  });

  describe("on the native channel", () => {
    const REPLIES = [
      { text: "Here" },
      { text: "", attachments: [{ name: "a.txt", data: btoa("hi") }] },
      { text: QUEUED },
    ];
    async function nativeWorld() {
      const world = await toolWorld({ native: true });
      world.write("data/workspaces/api/1/a.txt", "hi");
      const body = { chat: "c", sender: { id: "u" }, text: send({ text: "Here", file: "a.txt" }) };
      return Object.assign(world, { post: (options?) => world.api.post(world.webhookUrl(), body, options) });
    }

    test("it goes to reply_url", async () => {
      const world = await nativeWorld();
      await world.post();
      await world.quiet();
      expect(world.api.replies).toMatchObject(REPLIES);
    });

    test("with ?wait=true it goes to the caller alone", async () => {
      const world = await nativeWorld();
      expect(await (await world.post({ wait: true })).json()).toMatchObject({ outcome: "replied", replies: REPLIES });
      await world.quiet();
      expect([world.api.attempts, world.status().deliveries]).toEqual([[], {}]);
    });

    test("D1: when that caller hangs up, all goes to reply_url in order", async () => {
      const world = await nativeWorld();
      const caller = new AbortController();
      world.model.next(() => ({ calls: [{ name: "send_message", input: { text: "Here" } }] }));
      const held = world.model.hold();
      world.post({ wait: true, signal: caller.signal }).catch(() => {});
      const stream = await held;
      caller.abort();
      await until(() => !world.app.callers.awaits(1));
      stream.call("send_message", { file: "a.txt" });
      stream.finish();
      await world.quiet();
      expect(world.api.replies).toMatchObject(REPLIES);
    });
  });
});

describe("A5: workspaces", () => {
  test("nothing outside the conversation's own folder is sent, by any path", async () => {
    const world = await filesWorld();
    const inside = world.write(`${OWN}/sub/..mine.txt`, "mine");
    const outside = world.write("outside/note.txt", "private");
    world.write("data/workspaces/chat/10/note.txt", "another conversation's");
    symlinkSync(outside, join(world.folder, OWN, "link.txt"));
    symlinkSync(join(world.folder, "outside"), join(world.folder, OWN, "folder"));
    symlinkSync(inside, join(world.folder, OWN, "alias.txt"));
    const paths = [
      "../../../../outside/note.txt",
      outside,
      "link.txt",
      "folder/note.txt",
      "../10/note.txt",
      "sub",
      ".",
      "a\0b",
      "missing",
    ];
    for (const file of paths) expect([file, await world.hear(send({ file }))]).toEqual([file, OUTSIDE]);
    expect(await world.hear(send({ file: inside }), { from: "teo" })).toEqual(OUTSIDE);
    for (const file of ["sub/..mine.txt", inside, "alias.txt"]) await world.hear(send({ file }));
    const sent = world.platform.sent.flatMap(({ attachment }) => attachment?.content.text() ?? []);
    expect(await Promise.all(sent)).toEqual(["mine", "mine", "mine"]);
  });

  test("a fixed folder that holds Turnpike's own files gives none of them away", async () => {
    const world = await filesWorld({ agent: { workspace: "." } });
    world.write("token.txt", "tok-3141592653");
    world.write(`${OWN}/note.txt`, "a conversation's");
    world.write("plain.txt", "plain");
    await world.configure({ channels: { chat: { token: "file:token.txt" } } });
    linkSync(world.configFile, join(world.folder, "copy.txt"));
    expect(existsSync(join(world.folder, "data/turnpike.db"))).toBe(true);
    for (const file of ["config.toml", "copy.txt", "token.txt", "data/turnpike.db", `${OWN}/note.txt`]) {
      expect([file, await world.hear(send({ file }))]).toEqual([file, OUTSIDE]);
    }
    expect(await world.hear(send({ file: "plain.txt" }))).toEqual(["plain.txt", QUEUED]);
  });

  test('with "none" no file is sent', async () => {
    const world = await filesWorld({ agent: { workspace: "none" } });
    for (const file of ["a.txt", world.write(`${OWN}/a.txt`, "a")])
      expect(await world.hear(send({ file }))).toEqual(OUTSIDE);
  });

  test("a folder is made only once an MCP tool may need it", async () => {
    const world = await filesWorld({ agent: { auto_approve: ["home"] } });
    await world.hear(send({ text: "hi" }));
    expect(existsSync(join(world.folder, OWN))).toBe(false);
    await world.hear(use("home_look"));
    expect(existsSync(join(world.folder, OWN))).toBe(true);
  });
});
