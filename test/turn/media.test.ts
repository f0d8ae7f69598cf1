import { describe, expect, onTestFinished, setDefaultTimeout, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { en } from "../../src/notices/en.ts";
import { SECOND } from "../../src/runtime/clock.ts";
import { extendsRequest, idle } from "../agents/support.ts";
import { pdf, png, shown } from "../media/extract/samples.ts";
import { inline } from "../media/support.ts";
import { loopback } from "../simulators/loopback.ts";
import { modelSimulator } from "../simulators/model.ts";
import { until } from "../support/clock.ts";
import { asked, begin, drained, finish, prompt, reasons } from "../support/flows.ts";
import { startWorld } from "../support/world.ts";

// Each file is read by a process of its own.
setDefaultTimeout(30_000);

const PICTURE = png(4, 4, () => [9, 9, 9, 255]);
const OGG = Buffer.concat([Buffer.from("OggS"), Buffer.alloc(24), Buffer.from("OpusHead"), Buffer.alloc(200)]);
const LONG = Array.from({ length: 2000 }, (_, line) => `line ${line}`).join("\n");

const image = (name = "photo.png") => inline(PICTURE, { type: "image", name });
const file = (name, content) => inline(content, { name });
const captioned = (text, ...parts) => ({ parts: [{ type: "text", text }, ...parts] });
const photo = (tg) => [{ ...tg.file(PICTURE), width: 4, height: 4 }];
const imagesIn = ({ body }) =>
  body.messages.flatMap(({ content, images = [] }) =>
    Array.isArray(content) ? content.filter((part) => part.image_url) : images,
  ).length;
const failed = (name, failure) => en.mediaFailed(name, en.media[failure]);
const stored = (world) => world.app.store.get("SELECT count(*) AS count FROM attachments").count;

function secondModel(options) {
  const model = modelSimulator(options);
  model.respond(() => "seen");
  onTestFinished(model.stop);
  return model;
}

describe("F1: images", () => {
  test.each([
    ["says so", {}, 0],
    ["does not say, and refuses them", { tells: false }, 1],
    ["is hosted, and refuses them", { kind: "openai" }, 1],
    ["says so, and would ignore them silently", { kind: "ollama" }, 0],
  ])("a text-only server that %s costs one notice, and the next question is answered", async (_name, model, tries) => {
    const world = await startWorld({ model });
    await world.ask("look", captioned("look", image()));
    await world.ask("what is 2+2?");
    expect(world.platform.texts()).toEqual(["re: look", en.cannotSee, "re: what is 2+2?"]);
    expect(world.model.requests.filter(imagesIn)).toHaveLength(tries);
    expect(prompt(world)).toContain("You cannot see this image");
  });

  test("a server that neither tells nor refuses is spared images by vision = false", async () => {
    const config = { models: { local: { vision: false } } };
    const world = await startWorld({ model: { kind: "ollama", tells: false }, config });
    await world.ask("look", captioned("look", image()));
    expect([world.platform.texts(), world.model.requests.map(imagesIn)]).toEqual([["re: look", en.cannotSee], [0]]);
  });

  test("a bare photo for such a model gets only the notice", async () => {
    const world = await startWorld();
    await world.platform.say("", { parts: [image()] });
    await world.clock.advance(2 * SECOND);
    await world.quiet();
    await world.ask("what is 2+2?");
    expect(world.platform.texts()).toEqual([en.cannotSee, "re: what is 2+2?"]);
  });

  test("history keeps an image that a text-only model is spared, for when /model switches back", async () => {
    const blind = secondModel({});
    const world = await startWorld({ model: { vision: true }, config: { models: { blind: { base_url: blind.url } } } });
    await world.ask("look", captioned("look", image()));
    for (const text of ["/model blind", "and?", "/model local", "again?"]) await world.ask(text);
    expect([blind.requests.map(imagesIn), world.model.requests.map(imagesIn)]).toEqual([[0], [1, 1]]);
    expect(world.platform.texts()).not.toContain(en.cannotSee);
  });

  test.each([
    ["agent", { agents: { assistant: { vision_model: "eyes" } }, channels: { chat: { vision_model: "local" } } }],
    ["channel", { channels: { chat: { vision_model: "eyes" } } }],
  ])("the %s's vision_model takes only the turns that bring an image", async (_name, config) => {
    const eyes = secondModel({ vision: true });
    const world = await startWorld({ config: { models: { eyes: { base_url: eyes.url } }, ...config } });
    await world.ask("look", captioned("look", image()));
    await world.ask("thanks");
    expect(world.platform.texts()).toEqual(["seen", "re: thanks"]);
    expect([eyes.requests.map(imagesIn), world.model.requests.map(imagesIn)]).toEqual([[1], [0]]);
  });

  test("a vision_model that is down is reported as that, with or without a caption", async () => {
    const eyes = secondModel({ vision: true });
    await eyes.stop();
    const config = { models: { eyes: { base_url: eyes.url } }, agents: { assistant: { vision_model: "eyes" } } };
    const world = await startWorld({ config });
    await world.ask("look", captioned("look", image()));
    await world.platform.say("", { parts: [image()] });
    await world.clock.advance(2 * SECOND);
    await world.quiet();
    const { unreachable } = en.modelFailed;
    expect(world.platform.texts()).toEqual(["re: look", en.sightFailed(unreachable), unreachable]);
    const detail = expect.stringContaining("models.eyes");
    expect(world.trace()).toMatchObject([{ detail }, { reason: "model-unreachable", detail }]);
  });

  describe("M2: in a small context", () => {
    const album = (count) => captioned("best?", ...Array.from({ length: count }, () => image()));
    const seeing = () => startWorld({ model: { vision: true, contextTokens: 4096 } });

    test("M3: an album loses its pictures once, and keeps its question and answer", async () => {
      const world = await seeing();
      await world.ask("best?", album(5));
      await idle(world);
      await world.ask("why?");
      expect(prompt(world)).toMatch(/Attached image 5.*best\?\nre: best\?.*why\?$/s);
      await world.ask("this?", captioned("this?", image()));
      await world.ask("and?");
      const { requests } = world.model;
      expect(requests.map(imagesIn)).toEqual([5, 0, 1, 1]);
      expect([2, 3].map((index) => extendsRequest(requests[index], requests[index - 1]))).toEqual([true, true]);
    });

    test("older pictures give way before those of the last exchange", async () => {
      const world = await seeing();
      await world.ask("best?", album(1));
      await world.ask("best?", album(2));
      await world.ask("why ".repeat(400));
      expect(world.model.requests.map(imagesIn)).toEqual([1, 3, 2]);
      expect(prompt(world)).toContain("Attached image 1");
    });

    test("a summary covers an album that is too large to show again", async () => {
      const world = await seeing();
      await world.ask("best?", album(5));
      expect(await world.ask("/compact")).toBe(en.compacted);
      expect([imagesIn(world.model.requests.at(-1)), prompt(world)]).toEqual([0, expect.stringContaining("re: best?")]);
    });
  });

  test("a quoted photo is downloaded when someone asks about it, and its sender is named", async () => {
    const world = await startWorld({ telegram: true, model: { vision: true } });
    const { tg } = world;
    const posted = tg.say({ chat: -100500, from: 5002, name: "Teo", photo: photo(tg) });
    tg.say({ chat: -100500, from: 5001, text: "what is it?", mention: true, replyTo: posted });
    await drained(world);
    expect(world.model.requests.map(imagesIn)).toEqual([1]);
    expect(asked(world)).toMatch(/\[Quoting Teo]\n\[Quoted image 1: .*]\nwhat is it\?$/);
  });
});

describe("downloads", () => {
  test.each([
    ["the platform refuses", {}, "download"],
    ["is over the cap", { media: { max_bytes: 1000 } }, "too-large"],
  ])("F2: of a file that %s, the user learns why and the model gets the caption", async (_name, config, failure) => {
    const world = await startWorld({ telegram: true, config });
    const document = { ...world.tg.file("x", 30e6), file_name: "big.pdf" };
    world.tg.say({ from: 5001, document, caption: "summarise" });
    await drained(world);
    const [answer, notice] = world.tg.messages(5001).map(({ text }) => text);
    expect([answer, notice]).toEqual(["re: summarise", failed("big.pdf", failure)]);
    expect(asked(world)).toContain(`big.pdf. You cannot use it: ${en.media[failure]}`);
  });

  test("F2: the cap holds while reading a file that claimed to be small", async () => {
    const world = await startWorld({ telegram: true, config: { media: { max_bytes: 1000 } } });
    world.tg.say({ from: 5001, document: { ...world.tg.file(LONG, 10), file_name: "a.txt" }, caption: "read" });
    await drained(world);
    expect(world.tg.messages(5001).at(-1).text).toBe(failed("a.txt", "too-large"));
    expect(readdirSync(join(world.folder, "data/media"))).toEqual([]);
  });

  test("they do not wait for the message's turn, by when the link may have expired", async () => {
    const world = await startWorld({ telegram: true });
    const { tg } = world;
    const held = world.model.hold();
    tg.say({ from: 5001, text: "slow" });
    const stream = await held;
    tg.say({ from: 5001, document: { ...tg.file("the code is 4417"), file_name: "a.txt" }, caption: "read" });
    await until(() => stored(world) === 1);
    tg.fail("getFile", { status: 400 }, { times: 99 });
    finish(stream, "done");
    await drained(world);
    expect(asked(world)).toContain("the code is 4417");
  });

  test("R1: 30 native files of 5 MB that wait behind a slow turn leave no base64 in the database", async () => {
    const world = await startWorld({ native: true });
    const key = Buffer.from(world.api.secret.replace("whsec_", ""), "base64");
    // The simulator's library hashes in JavaScript, which would take most of this test's time.
    async function post(text, attachments?) {
      const body = JSON.stringify({ chat: "c", sender: { id: "u" }, text, attachments });
      const headers = world.api.sign("");
      const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
      headers["webhook-signature"] = `v1,${new Bun.CryptoHasher("sha256", key).update(signed).digest("base64")}`;
      expect((await fetch(world.webhookUrl(), { method: "POST", headers, body, proxy: false })).status).toBe(202);
    }
    const held = world.model.hold();
    await post("slow");
    await held;
    const attachments = [{ name: "a.bin", data: Buffer.alloc(5e6, 1).toBase64() }];
    for (let count = 0; count < 30; count++) await post("keep", attachments);
    await post("/whoami", attachments);
    await until(
      () => world.app.store.get("SELECT max(octet_length(event)) AS most FROM messages").most < 1000,
      "none",
      40_000,
    );
    expect(stored(world)).toBe(30);
  }, 60_000);

  test("talk that the classifier declines leaves no file, on disk or in the database", async () => {
    const links = [{ channel: "chat", chat: "ops", agent: "assistant", respond: "auto" }];
    const world = await startWorld({ config: { links } });
    world.model.next(() => "NO");
    await world.platform.say("", { chat: "ops", ...captioned("look", image()) });
    await world.quiet();
    expect([stored(world), reasons(world)]).toEqual([0, ["not-addressed"]]);
    expect(world.app.store.get("SELECT event FROM messages").event).not.toContain("base64");
  });
});

describe("F3: gathering", () => {
  const startSeeing = (options?) => startWorld({ model: { vision: true, contextTokens: 32_768 }, ...options });

  test("three photos and the question 800 ms later are one turn, in order", async () => {
    const world = await startSeeing();
    for (const name of ["a.png", "b.png", "c.png"]) await world.platform.say("", { parts: [image(name)] });
    await world.clock.advance(800);
    expect(await world.ask("which is best?")).toBe("re: which is best?");
    expect(world.model.requests.map(imagesIn)).toEqual([3]);
    expect(asked(world)).toMatch(/a\.png]\n.*b\.png]\n.*c\.png]\nwhich is best\?$/);
  });

  test("the wait is capped, however many photos follow", async () => {
    const world = await startSeeing({ config: { media: { longest_gather_seconds: 3 } } });
    for (let count = 0; count < 3; count++) {
      await world.platform.say("", { parts: [image()] });
      expect(world.app.turns.runningCount).toBe(0);
      await world.clock.advance(SECOND);
    }
    await world.quiet();
    expect(world.model.requests.map(imagesIn)).toEqual([3]);
  });

  test("another sender's text does not wait, nor end the wait", async () => {
    const world = await startSeeing();
    const group = { chat: "ops", addressee: "self" };
    await world.platform.say("", { ...group, from: "teo", parts: [image()] });
    await world.platform.say("hi", { ...group, from: "ann" });
    await until(() => world.platform.sent.length === 1);
    await world.ask("my cat", { ...group, from: "teo" });
    expect(world.model.requests.map(imagesIn)).toEqual([0, 1]);
  });

  test("a command, and the text behind it, do not wait either", async () => {
    const world = await startSeeing();
    await world.platform.say("", { parts: [image()] });
    await world.platform.say("/new");
    expect(await world.ask("hi")).toBe("re: hi");
    expect(world.model.requests.map(imagesIn)).toEqual([1, 0]);
  });

  test("in a group, the mention on an album's first photo brings the rest, and nobody else's", async () => {
    const world = await startSeeing({ telegram: true });
    const { tg } = world;
    const album = { chat: -100500, from: 5001, media_group_id: "1" };
    tg.say({ ...album, photo: photo(tg), caption: "which?", mention: true });
    tg.say({ chat: -100500, from: 5002, photo: photo(tg) });
    tg.say({ ...album, photo: photo(tg) });
    tg.say({ ...album, photo: photo(tg) });
    await drained(world);
    expect([world.model.requests.map(imagesIn), stored(world)]).toEqual([[3], 3]);
  });
});

test("F4: a voice note is transcribed, or said not to be heard, and never makes an empty turn", async () => {
  const world = await startWorld({ telegram: true });
  const { tg } = world;
  const speak = async () => {
    tg.say({ from: 5001, voice: { ...tg.file(OGG), duration: 1, mime_type: "audio/ogg" } });
    await drained(world);
    return tg.messages(5001).at(-1).text;
  };
  expect(await speak()).toContain(en.media["no-transcriber"]);
  const transcriber = loopback(({ answer }) => answer({ status: 200, body: '{"text":"call Teo"}' }));
  onTestFinished(transcriber.down);
  await world.configure({ transcription: { base_url: `${transcriber.url}/v1` } });
  expect(await speak()).toBe("re: [Voice message] call Teo");
  transcriber.down();
  expect(await speak()).toContain(en.media["not-heard"]);
  await world.ask("", { parts: [inline(OGG, { type: "audio", transcript: "by the platform" })] });
  expect([world.model.requests.length, asked(world)]).toEqual([2, expect.stringContaining("by the platform")]);
});

describe("documents", () => {
  test.each([true, false])("a short one goes in whole (tools: %p)", async (tools) => {
    const world = await startWorld({ model: { tools } });
    await world.ask("", captioned("read", file("a.pdf", pdf([shown("(Pay 40 euros)")]))));
    expect(asked(world)).toMatch(/\[Attached file 1: a\.pdf]\n.*Pay 40 euros\s*\[End of file 1]\nread$/s);
    expect(world.platform.texts()).toEqual(["re: read"]);
  });

  test("a long one gives its first page, and the tool goes on from there, in its own conversation only", async () => {
    const world = await startWorld();
    const readOn = () => ({ calls: [{ name: "read_attachment", input: { id: 1, page: 2 } }] });
    const result = () => world.model.requests.at(-1).body.messages.at(-1).content;
    world.model.next(readOn);
    await world.ask("", captioned("read", file("a.txt", LONG)));
    const [, pages, first] = /Page 1 of (\d+); read_attachment gives more]\n(.*)\n\[End/s.exec(asked(world));
    expect(result()).toStartWith(`[Page 2 of ${pages}]\n`);
    expect(LONG).toStartWith(first + result().replace(/.*\n/, ""));
    expect(world.platform.texts()).toEqual(["re: read"]);

    world.model.next(readOn);
    await world.ask("show me", { from: "teo" });
    expect(result()).toBe("This conversation has no document 1.");
  });

  test.each([
    ["model", { model: { tools: false } }],
    ["agent", { config: { agents: { assistant: { tools: [] } } } }],
  ])("when the %s has no tools, both are told that only its start was read", async (_name, options) => {
    const world = await startWorld(options);
    await world.ask("", captioned("read", file("a.txt", LONG)));
    expect(asked(world)).toContain("Only its start; you cannot read more]\nline 0\n");
    expect(world.platform.texts()).toEqual(["re: read", failed("a.txt", "only-start")]);
  });

  test("several long ones share the room", async () => {
    const world = await startWorld({ model: { contextTokens: 2048 } });
    const files = ["a", "b", "c", "d", "e", "f"].map((name) => file(`${name}.txt`, LONG));
    expect(await world.ask("", captioned("compare", ...files))).toBe("re: compare");
    expect(asked(world).match(/Only its start; read_attachment gives more]\nline 0\n/g)).toHaveLength(6);
  });

  test("switched off, they are not read and their tool is not offered", async () => {
    const world = await startWorld({ config: { media: { documents: false } } });
    await world.ask("", captioned("read", file("a.txt", "the code is 4417")));
    expect(world.platform.texts()).toEqual(["re: read", failed("a.txt", "documents-off")]);
    expect(JSON.stringify(world.model.requests)).not.toMatch(/4417|read_attachment/);
  });

  test("a broken one gives the cause with no model call, and the next message works", async () => {
    const world = await startWorld();
    await world.platform.say("", { parts: [file("a.pdf", pdf([shown("(x)")]).subarray(0, 60))] });
    await world.clock.advance(2 * SECOND);
    await world.quiet();
    await world.ask("hi");
    expect(world.platform.texts()).toEqual([failed("a.pdf", "damaged"), "re: hi"]);
    expect([reasons(world), world.model.requests.length]).toEqual([["media-damaged", "replied"], 1]);
  });
});

test("link previews are off by default, and when on tell of three links a turn and skip those that fail", async () => {
  const visits = [];
  const site = loopback(({ url, answer }) => {
    visits.push(url.pathname);
    const body = `<title>Trains "]</title><meta name="description" content="All the times">`;
    answer({ status: url.pathname === "/gone" ? 404 : 200, headers: { "content-type": "text/html" }, body });
  });
  onTestFinished(site.down);
  const { port } = new URL(site.url);
  const network = {
    resolve: async (name) => (name === "site.test" ? ["127.0.0.1"] : []),
    isPublic: (address, to) => address === "127.0.0.1" && to === Number(port),
  };
  const world = await startWorld({ network });
  const link = (path) => `http://site.test:${port}/${path}`;
  await world.ask(link("a"));
  expect(visits).toEqual([]);

  await world.configure({ fetch: { link_previews: true } });
  const stream = await begin(world, "wait");
  for (const path of ["a", "gone", "b", "c"]) await world.platform.say(link(path));
  finish(stream, "done");
  await world.quiet();
  expect(visits.toSorted()).toEqual(["/a", "/b", "/gone"]);
  expect(asked(world).match(/^\[The page.*/gm)).toEqual(
    ["a", "b"].map((path) => `[The page at "${link(path)}" calls itself "Trains \\"]. All the times"]`),
  );
});

test.each([
  ["a.txt", "", "empty"],
  ["a.csv", " \n", "empty"],
  ["a.pdf", pdf(["0 0 9 9 re f"]), "no-text"],
])("only a file that can be a scan is taken for one: %s", async (name, content, failure) => {
  const world = await startWorld();
  await world.ask("read", captioned("read", file(name, content)));
  expect(world.platform.texts()).toEqual(["re: read", failed(name, failure)]);
});
