import { expect, mock, spyOn, test } from "bun:test";
import { statSync, writeFileSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { PlatformError } from "../../src/contract/index.ts";
import { labelOf } from "../../src/media/labels.ts";
import { site, stalled } from "../fetcher/support.ts";
import { until } from "../support/clock.ts";
import { inline, mediaRig, reference } from "./support.ts";

const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==",
  "base64",
);
const failed = (failure, detail) => ({ as: "nothing", failure, detail: expect.stringContaining(detail) });

test("a message without media touches nothing", async () => {
  const rig = mediaRig();
  const message = await rig.arrive([{ type: "text", text: "hi" }]);
  rig.store.close();
  rig.media.receive(rig.channel, message);
  expect([await rig.read(message), rig.files(), rig.logs]).toEqual([[], [], []]);
});

test("A5: a file is stored privately under a generated name, and only its conversation reaches it", async () => {
  const rig = mediaRig();
  const message = await rig.arrive([reference("locker 4417", { name: "../note.txt" })]);
  const [{ id, ...read }] = await rig.read(message);
  expect(read).toEqual({ kind: "file", name: "note.txt", quoted: false, reading: { as: "document", textBytes: 11 } });
  const [{ file }] = rig.rows();
  expect(file).toMatch(/^[0-9a-f-]{36}$/);
  expect(rig.files().sort()).toEqual([file, `${file}.out`]);
  const modes = ["", ...rig.files()].map((name) => statSync(join(rig.mediaFolder, name)).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600, 0o600]);
  expect(await rig.media.page(message.conversation, id, 1, 100)).toEqual({ text: "locker 4417", page: 1, pages: 1 });
  expect(await rig.media.open(message.conversation, id).content.text()).toBe("locker 4417");
  const { conversation: other } = await rig.arrive([], { chat: "teo" });
  expect([await rig.media.page(other, id, 1, 100), rig.media.open(other, id)]).toEqual([undefined, undefined]);
});

test("A5: a name is one short line with no folders", () => {
  const names = ["C:\\a\\b.txt", "..", "a/", undefined, "a\n\u202eb.pdf", `${"茶".repeat(500)}.csv`];
  const labels = ["b.txt", "file", "file", "file", "a b.pdf", `${"茶".repeat(95)}….csv`];
  expect(names.map((name) => labelOf(name, "file"))).toEqual(labels);
});

test("every kind of source is read, the quote's last, with one log line that holds no name or address", async () => {
  const { url, fetcher } = site(() => new Response("from a url"));
  const rig = mediaRig({ fetcher });
  const path = join(rig.folder, "local.txt");
  writeFileSync(path, "local");
  const parts = [
    { type: "file", source: { kind: "url", url: `${url}/a?token=sesame` }, name: "diary.txt" },
    { type: "file", source: { kind: "local", path } },
    { type: "file", source: { kind: "local", path: `${path}.gone` } },
  ];
  const message = await rig.arrive(parts, { quote: { parts: [inline(PNG, { name: "mislabelled.txt" })] } });
  rig.media.receive(rig.channel, message);
  const read = await rig.read(message);
  expect(read.map(({ quoted, reading }) => [quoted, reading.as])).toEqual([
    [false, "document"],
    [false, "document"],
    [false, "nothing"],
    [true, "image"],
  ]);
  expect(await rig.media.image(message.conversation, read[3].id)).toMatch(/^data:image\/\w+;base64,.{20}/);
  expect(await rig.media.image(message.conversation + 1, read[3].id)).toBeUndefined();
  expect(await rig.read(message)).toEqual(read);
  expect(rig.logs).toEqual([
    "media: file 10 B, file 5 B, file 0 B download (the source could not be read (ENOENT)), image 70 B",
  ]);
});

test("a URL goes only through the guard, however it is declared", async () => {
  const { url, fetcher, requests, connections } = site(() => new Response("x"), {
    names: { "lan.test": ["10.0.0.1"] },
  });
  const rig = mediaRig({ fetcher });
  const sources = [
    { kind: "url", url: "http://lan.test/a" },
    { kind: "data", uri: url.replace("site.test", "127.0.0.1") },
  ];
  expect(await rig.readings(...sources.map((source) => ({ type: "file", source })))).toEqual([
    failed("download", "lan.test is not a public address"),
    failed("download", "not a data URI"),
  ]);
  expect([requests, connections]).toEqual([[], []]);
});

test("D2: inline bytes leave the stored message once they are on disk, and are read after a restart", async () => {
  const rig = mediaRig();
  const message = await rig.arrive([{ type: "text", text: "see" }, inline("hello")]);
  const stored = () => JSON.parse(rig.store.get("SELECT event FROM messages").event);
  rig.media.receive(rig.channel, message);
  await until(() => stored().parts[1].source.uri === "");
  expect(rig.rows()).toMatchObject([{ bytes: 5, reading: null }]);
  await rig.restart();
  expect(await rig.read({ ...message, event: stored() })).toMatchObject([{ reading: { textBytes: 5 } }]);
});

test("D2: a download that a shutdown cut short is made again, and a finished one is not", async () => {
  let stalls = true;
  const rig = mediaRig({ download: (text) => (stalls && text === "b" ? stalled("b") : new Blob([text]).stream()) });
  const message = await rig.arrive([reference("a"), reference("b")]);
  rig.media.receive(rig.channel, message);
  await until(() => rig.rows().length === 1 && rig.files().length === 2);
  await rig.restart();
  expect(rig.files()).toHaveLength(1);
  stalls = false;
  expect((await rig.read(message)).map(({ reading }) => reading.as)).toEqual(["document", "document"]);
  expect(rig.downloads).toEqual(["a", "b", "b"]);
});

test("F2: a declared size over the cap is refused unasked, and an undeclared one while reading", async () => {
  let pulled = 0;
  const cancel = mock();
  const pull = (controller) => controller.enqueue(new Uint8Array(100).fill(++pulled));
  const download = () => new ReadableStream({ pull, cancel });
  const rig = mediaRig({ settings: { media: { max_bytes: 1000 } }, download });
  const tooLarge = failed("too-large", "media.max_bytes (1000");
  expect(await rig.readings(reference("a", { bytes: 1001 }), reference("b", { bytes: 5 }))).toEqual([
    tooLarge,
    tooLarge,
  ]);
  expect([rig.downloads, cancel.mock.calls.length, rig.files(), rig.logs.length]).toEqual([["b"], 1, [], 1]);
  expect(pulled).toBeLessThan(14);
});

test("F2: passing faults are retried a few times, from the start, and lasting ones are not", async () => {
  const broken = new ReadableStream({
    start: (c) => c.enqueue(Buffer.from("half of it")),
    pull: (c) => c.error(Error()),
  });
  const flaky = [broken, new Blob(["whole"]).stream()];
  const rig = mediaRig({
    download: (next) =>
      next === "flaky"
        ? flaky.shift()
        : Promise.reject(new PlatformError(next, "sesame failed", { retryAfterMs: 9000 })),
  });
  rig.redactor.add("sesame");
  const reading = rig.readings(reference("flaky"), reference("retry"), reference("fatal"));
  // Each download has a deadline, and a second timer while it waits.
  for (const timers of [4, 2, 2]) {
    await until(() => rig.clock.pending().includes(9000) && rig.clock.pending().length === timers);
    await rig.clock.advance(9000);
    await until(() => rig.rows().length >= 2);
  }
  const refused = failed("download", "******** failed");
  expect(await reading).toEqual([{ as: "document", textBytes: 5 }, refused, refused]);
  expect(rig.downloads.sort().join(" ")).toBe("fatal flaky flaky retry retry retry retry");
});

test("F2: four downloads run at once, each under its own deadline", async () => {
  const rig = mediaRig({ download: () => stalled("x") });
  const reading = rig.readings(..."abcde".split("").map((name) => reference(name)));
  await until(() => rig.files().length === 4);
  expect(rig.downloads).toHaveLength(4);
  await rig.clock.advance(300_000);
  await until(() => rig.rows().length === 4 && rig.downloads.length === 5);
  await rig.clock.advance(300_000);
  expect(await reading).toEqual(Array(5).fill(failed("download", "media.download_seconds")));
  expect(rig.files()).toEqual([]);
});

test("a stopped turn does not wait for its download", async () => {
  const rig = mediaRig({ download: () => stalled("x") });
  const stop = new AbortController();
  const reading = rig.read(await rig.arrive([reference("a")]), stop.signal).catch((reason) => reason);
  stop.abort("stopped");
  expect(await reading).toBe("stopped");
});

test("R3: a full disk is a failure with its cause, and leaves no file", async () => {
  const rig = mediaRig();
  await using handle = await open(import.meta.path);
  const full = (code) => () => Promise.reject(Object.assign(new Error("/a/path"), { code }));
  for (const [owner, method, code] of [
    [Object.getPrototypeOf(handle), "sync", "ENOSPC"],
    [rig.store, "commit", "SQLITE_FULL"],
  ]) {
    using _ = spyOn(owner, method).mockImplementation(full(code));
    expect(await rig.readings(reference("a"))).toEqual([failed("download", "the disk is full")]);
    expect(rig.files()).toEqual([]);
  }
  expect(rig.downloads).toHaveLength(2);
});

test("what a tool made is typed by its bytes, can be sent and read, and is capped", async () => {
  const rig = mediaRig({ settings: { media: { max_bytes: 100 } } });
  const { conversation } = await rig.arrive([]);
  const picture = await rig.media.keep(conversation, "out/chart", new Blob([PNG]));
  const table = await rig.media.keep(conversation, "a.csv", new Blob(["a,b\n"]));
  expect(rig.media.open(conversation, picture)).toMatchObject({ type: "image", name: "chart", mimeType: "image/png" });
  expect(rig.media.open(conversation, table)).toMatchObject({ type: "file", mimeType: "text/csv" });
  const pages = await Promise.all([1, 2].map((page) => rig.media.page(conversation, table, page, 100)));
  expect(pages.map(({ text }) => text.trim())).toEqual(["a,b", ""]);
  const error = await rig.media.keep(conversation, "big", new Blob(["x".repeat(101)])).catch((error) => error);
  expect(error.message).toContain("media.max_bytes (100 bytes)");
});
