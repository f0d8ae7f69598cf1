import { afterAll, expect, test } from "bun:test";
import { MASK } from "../../../src/runtime/redactor.ts";
import { loopback } from "../../simulators/loopback.ts";
import { mcpSimulator } from "../../simulators/mcp.ts";
import { until } from "../../support/clock.ts";
import { rigs } from "./support.ts";

const rig = rigs();
const stops = [];
afterAll(() => {
  for (const stop of stops) stop();
});
function simulate(tools, options) {
  const simulator = mcpSimulator({ tools, ...options });
  stops.push(simulator.stop);
  return simulator;
}
const echo = ({ text }) => text;
const forever = () => new Promise(() => {});

test("M3: tools come in one order, from all pages, and only those wanted", async () => {
  const { url, sessions } = simulate({ c: echo, a: echo, b: echo }, { pageSize: 2 });
  const { tools, lines, servers } = await rig({ x: { url }, y: { url }, unused: { url } });
  const wanted = ["y/c", "fetch_url", "x", "y/a", "x/a", "y/cc"];
  expect((await tools(...wanted)).map(({ name }) => name)).toEqual(["x_a", "x_b", "x_c", "y_a", "y_c"]);
  expect((await tools(...wanted))[0]).toEqual({
    name: "x_a",
    source: "x/a",
    description: "Does a.",
    parameters: { type: "object", properties: {} },
    run: expect.any(Function),
  });
  expect(lines).toEqual([expect.stringContaining("y has no tool named cc")]);
  expect(servers.status().map(({ state, tools }) => [state, tools])).toEqual([
    ["running", 3],
    ["running", 3],
    ["idle", undefined],
  ]);
  expect(sessions.size).toBe(2);
  await servers.close();
  expect(sessions.size).toBe(0);
});

test("names are valid, unique, not built in, and the same whatever else is wanted", async () => {
  const names = ["message", "b_c", "c", "a.b", "a_b", "a/b", "茶", "水", "x".repeat(70), "x".repeat(71)];
  const { url, calls } = simulate(Object.fromEntries(names.map((name) => [name, () => "ok"])));
  const { tools, call } = await rig({ send: { url }, send_b: { url }, 文件: { url } });
  const all = await tools("send", "send_b", "文件");
  expect(new Set([...all.map(({ name }) => name), "send_message"]).size).toBe(31);
  for (const { name, source } of all) {
    expect(name).toMatch(/^[\w-]{1,64}$/);
    expect((await tools(source)).map((tool) => tool.name)).toEqual([name]);
  }
  await call("send/a/b");
  expect(calls).toEqual([{ name: "a/b", input: {} }]);
});

test("parameters lose their dead weight and nothing else", async () => {
  const title = { title: "Title", anyOf: [{ type: "integer", title: "N", minimum: 0, maximum: 2 ** 53 - 1 }] };
  const properties = { title, page: { default: { title: "kept" } } };
  const inputSchema = { $schema: "https://example.com/schema", type: "object", properties, required: ["title"] };
  const { tools } = await rig({ s: { url: simulate({ t: { run: echo, inputSchema } }).url } });
  expect((await tools("s"))[0].parameters).toEqual({
    type: "object",
    properties: { title: { anyOf: [{ type: "integer", minimum: 0 }] }, page: properties.page },
    required: ["title"],
  });
});

test("results become text and files, within bounds", async () => {
  const { call } = await rig({ s: { url: simulate({ t: (result) => result }).url } });
  const text = (text) => ({ type: "text", text });
  const image = { type: "image", data: btoa("png"), mimeType: "image/png" };
  const resources = [{ blob: btoa("pdf") }, { text: "茶" }].map((body) => ({
    type: "resource",
    resource: { uri: "file:///a/b.pdf", ...body },
  }));
  const mixed = await call("s/t", { content: [text("one"), image, ...resources], structuredContent: { a: 1 } });
  expect(mixed.text).toBe("one\n茶");
  expect(await Promise.all(mixed.files.map(async ({ name, content }) => [name, await content.text()]))).toEqual([
    ["image.png", "png"],
    ["b.pdf", "pdf"],
  ]);
  expect(await call("s/t", { content: [], structuredContent: { a: 1 } })).toEqual({ text: '{"a":1}' });
  expect(await call("s/t", { content: [text("no")], isError: true })).toEqual({ text: "no", failed: true });

  const huge = await call("s/t", { content: [text("x".repeat(1_500_000)), ...Array(12).fill(image)] });
  expect(huge.text.slice(999_999)).toBe(
    "…\n[Cut: the result had 1500000 characters.]\n[Only the first 10 of 12 files were kept.]",
  );
  expect(huge.files).toHaveLength(10);
});

test("an answer past the size limit fails alone", async () => {
  const { call } = await rig({ s: { url: simulate({ echo, flood: () => "x".repeat(17 * 1024 * 1024) }).url } });
  expect(await call("s/flood")).toMatchObject({ failed: true, uncertain: true });
  expect(await call("s/echo", { text: "hi" })).toEqual({ text: "hi" });
}, 30_000);

test("A4: headers are sent, and never come back", async () => {
  const { url } = simulate({ leak: () => "it is x9Qp2" }, { token: "x9Qp2" });
  const server = (Authorization) => ({ url, headers: { Authorization } });
  const { call, tools, servers, lines } = await rig(
    { good: server("Bearer env:KEY"), bad: server("Bearer wrong"), unset: server("env:UNSET") },
    { KEY: "x9Qp2" },
  );
  expect(await call("good/leak")).toEqual({ text: `it is ${MASK}` });
  expect(await tools("bad", "unset")).toEqual([]);
  expect(servers.status().slice(1)).toMatchObject([
    { state: "failed", fault: expect.stringContaining("HTTP 401") },
    { state: "failed", fault: expect.stringContaining("UNSET, which is not set") },
  ]);
  expect(lines).toHaveLength(2);
});

test("a forgotten session is reopened, and each call runs once", async () => {
  const { url, sessions, calls } = simulate({ echo });
  const { call, tools } = await rig({ s: { url } });
  await tools("s");
  sessions.clear();
  const results = await Promise.all(["a", "b", "c"].map((text) => call("s/echo", { text })));
  expect(results).toEqual([{ text: "a" }, { text: "b" }, { text: "c" }]);
  expect([calls.length, sessions.size]).toEqual([3, 1]);
});

test("R2: a call that times out or is cut off is uncertain and is not repeated, and one never sent is certain", async () => {
  const { url, calls, stop } = simulate({ forever, echo });
  const { call, clock } = await rig({ s: { url, call_seconds: 7 } });
  const slow = call("s/forever");
  await until(() => calls.length === 1);
  await clock.advance(7000);
  expect(await slow).toEqual({ text: expect.stringContaining("within 7 s"), failed: true, uncertain: true });

  const cut = call("s/forever");
  await until(() => calls.length === 2);
  stop();
  expect(await cut).toMatchObject({ failed: true, uncertain: true });
  expect(await call("s/echo")).toEqual({ text: expect.stringContaining("cannot be reached"), failed: true });
  expect(calls).toHaveLength(2);
});

test.each([
  ["a reset", { status: 200 }, "reset", true],
  [
    "a stream that ends",
    { status: 200, headers: { "content-type": "text/event-stream" }, body: ":\n\n" },
    undefined,
    true,
  ],
  ["a 502", { status: 502 }, undefined, true],
  ["a 429", { status: 429 }, undefined, undefined],
])("R2: a call that meets %s is sent once", async (_, reply, fault, uncertain) => {
  const { url } = simulate({ echo });
  let sent = 0;
  const front = loopback(async ({ method, headers, body, answer }) => {
    if (body.includes("tools/call") && ++sent) return answer(reply, fault);
    const response = await fetch(url, { method, headers, body: body.length > 0 ? body : undefined });
    const type = response.headers.get("content-type") ?? "text/plain";
    answer({ status: response.status, headers: { "content-type": type }, body: await response.text() });
  });
  stops.push(front.down);
  const result = await (await rig({ s: { url: front.url } })).call("s/echo");
  expect([result.failed, result.uncertain, sent]).toEqual([true, uncertain, 1]);
});

test("a list that never ends is a fault", async () => {
  const { tools, servers } = await rig({ s: { url: simulate({ echo }, { pageSize: 0 }).url } });
  expect(await tools("s")).toEqual([]);
  expect(servers.status()[0].fault).toContain("100 pages");
}, 30_000);
