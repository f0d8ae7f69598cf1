import { expect, test } from "bun:test";
import { until } from "../support/clock.ts";
import { asked, finish } from "../support/flows.ts";
import { toolWorld, UNLOCK, UNLOCKED, use } from "../tools/support.ts";
import { NO_SERVERS, webWorld, withBrowser } from "./support.ts";

const eventsIn = (text) => [...text.matchAll(/^data: (.*)\n/gm)].map(([, json]) => JSON.parse(json));
const linesOf = async (world) => (await world.get("chat/assistant")).lines;
const repliesOf = async (world) => (await linesOf(world)).filter(({ from }) => from === "agent");

/** Gives how the message ended. */
async function say(world, text, attachments?) {
  const { body } = await world.call("POST", "chat/assistant", { text, attachments });
  return eventsIn(body).at(-1).ended;
}

/** Sends a message whose answer the test writes, and waits until its first words have reached the page. */
async function beginAnswer(world, words) {
  const [held, page] = [world.model.hold(), new AbortController()];
  let received = "";
  const read = world
    .open("POST", "chat/assistant", { text: "hi" }, { signal: page.signal })
    .then(async ({ body }) => {
      for await (const text of body.pipeThrough(new TextDecoderStream())) received += text;
    })
    .catch((error) => expect(error.name).toBe("AbortError"));
  const stream = await held;
  stream.text(words);
  await world.advanceUntil(() => eventsIn(received).length > 0, { stepMs: 100 });
  return { stream, read, events: () => eventsIn(received), leave: () => page.abort() };
}

test("an answer streams as HTML, and is then in the transcript", async () => {
  const world = await webWorld();
  const { stream, read, events } = await beginAnswer(world, "**One**");
  expect(events()).toEqual([{ html: "<strong>One</strong>" }]);
  expect((await world.get("chat/assistant")).answering).toBe(true);
  finish(stream, " two");
  await read;
  expect(events().at(-1)).toEqual({ ended: { outcome: "replied" } });
  expect(await linesOf(world)).toMatchObject([
    { from: "operator", text: "hi" },
    { from: "agent", html: "<strong>One</strong> two" },
  ]);
  await world.quiet();
  expect(world.trace()).toMatchObject([{ channel: "@web", deliveries: [{ state: "sent" }] }]);
});

test("/stop ends the answer and the model's request, and keeps what was shown", async () => {
  const world = await webWorld();
  const { stream, read, events } = await beginAnswer(world, "Once upon");
  await say(world, "/stop");
  await read;
  expect(events().at(-1).ended.outcome).toBe("stopped");
  await until(() => stream.signal.aborted);
  expect((await world.get("chat/assistant")).lines.map(({ text }) => text)).toContain("Once upon …");
});

test("a page that is reloaded, and a config that is, lose no answer", async () => {
  const world = await webWorld();
  const { stream, leave } = await beginAnswer(world, "One");
  leave();
  await until(() => !world.app.callers.awaits(1));
  await world.save("agents", "assistant", { values: { prompt: "Rhyme." } });
  finish(stream, " two");
  await world.quiet();
  expect(await world.get("chat/assistant")).toMatchObject({ answering: false, lines: [{}, { text: "One two" }] });
  expect(world.trace()[0].deliveries).toMatchObject([{ state: "sent" }]);
});

test("HTML and javascript: links stay text, in the stream and in the transcript", async () => {
  const world = await webWorld();
  const words = [
    "<script>alert(1)</script>",
    "a <img src=x onerror=alert(1)> [b](javascript:alert(1)) <javascript:alert(1)> ![c](data:text/html,x)",
    '[d](https://e.test/"onclick="x) `<i>` &lt;u&gt;',
    "```<b>\n</code><iframe>\n```",
    "| <p> |\n|---|\n| <q> |",
  ].join("\n\n");
  const { stream, read, events } = await beginAnswer(world, words);
  stream.finish();
  await read;
  for (const { html } of [events()[0], ...(await repliesOf(world))]) {
    const found = [];
    const element = (tag) => void found.push([tag.tagName, ...[...tag.attributes].flat()].join(" "));
    new HTMLRewriter().on("*", { element }).transform(html);
    expect(found.filter((tag) => !/^(code|pre|strong)$/.test(tag))).toEqual([
      "a href https://e.test/%22onclick=%22x target _blank rel noopener noreferrer",
    ]);
    expect(html).toContain("&lt;script&gt;");
  }
});

async function withTools(config = {}) {
  const world = withBrowser(await toolWorld({ config: { ...NO_SERVERS, ...config } }));
  await world.signIn();
  return world;
}

test("an approval has buttons, and one of them runs the call once", async () => {
  const world = await withTools();
  expect((await say(world, UNLOCK)).outcome).toBe("blocked");
  const [{ buttons }] = await repliesOf(world);
  expect(world.home.calls).toEqual([]);
  for (const _ of [1, 2]) await say(world, buttons[0].value);
  expect(world.home.calls).toEqual(UNLOCKED);
  expect((await repliesOf(world)).map(({ text }) => text)).toContain("got: unlocked front");
});

test("an attachment reaches the agent, and a file comes back only as a download, and only in its own chat", async () => {
  const world = await withTools();
  await world.configure({ agents: { other: { model: "local" } } });
  const page = "<html><script>alert('own')</script></html>";
  await say(world, "read this", [{ name: "页'.html", data: Buffer.from(page).toBase64() }]);
  expect(asked(world)).toContain("页'.html");
  await say(world, use("send_message", { attachment: 1 }));
  await world.quiet();
  expect((await linesOf(world)).flatMap(({ files }) => files)).toMatchObject([{ name: "页'.html" }, { id: 1 }]);
  const { body, headers } = await world.call("GET", "chat/assistant/files/1");
  expect([body, headers.get("content-type")]).toEqual([page, "application/octet-stream"]);
  expect(headers.get("content-disposition")).toStartWith("attachment; filename*=UTF-8''%E9%A1%B5");

  const source = { kind: "data", uri: "data:text/plain;base64,dGVvJ3M=" };
  await world.hear("", {
    from: "teo",
    parts: [
      { type: "text", text: "mine" },
      { type: "file", name: "t.txt", source },
    ],
  });
  expect(world.app.store.get("SELECT name FROM attachments WHERE id = 2")).toEqual({ name: "t.txt" });
  await world.call("POST", "chat/other", { text: "hi" });
  for (const path of ["assistant/files/2", "other/files/1"])
    expect((await world.call("GET", `chat/${path}`)).status).toBe(404);
  expect(JSON.stringify(await linesOf(world))).not.toContain("mine");
});

test("a file near the size limit is taken, and bad input is refused by its field and not stored", async () => {
  const world = await webWorld();
  for (const [message, field] of [
    [{ text: " " }, "text"],
    [{ text: 1 }, "text"],
    [{ attachments: [{ name: "a", data: "not base64" }] }, "attachments.0.data"],
    [{ text: "hi", sender: "mira" }, "sender"],
  ]) {
    const { status, body } = await world.call("POST", "chat/assistant", message);
    expect([status, Object.keys(body.fields)]).toEqual([400, [field]]);
  }
  expect((await world.call("POST", "chat/nobody", { text: "hi" })).status).toBe(404);
  expect(world.trace()).toEqual([]);
  const data = Buffer.alloc(6_000_000).toBase64();
  expect((await say(world, "big", [{ name: "zeros.bin", data }])).outcome).toBe("replied");
}, 30_000);
