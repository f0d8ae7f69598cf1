import { expect, test } from "bun:test";
import { eventsOf } from "../../src/web/events.ts";
import { gather } from "../../src/web/paging.ts";
import { codeIn, hrefOf, parseRoute } from "../../src/web/route.ts";

test("events are read wherever the stream is cut", async () => {
  const events = [{ html: "one\n\ndata: two" }, { ended: null }];
  const text = events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("");
  for (let cut = 0; cut <= text.length; cut++) {
    const stream = new ReadableStream({
      start(controller) {
        for (const piece of [text.slice(0, cut), text.slice(cut)]) controller.enqueue(piece);
        controller.close();
      },
    });
    expect(await Array.fromAsync(eventsOf(stream.getReader()))).toEqual(events);
  }
});

test("empty pages are passed over until the oldest", async () => {
  const pages = { first: { entries: [], older: "b" }, b: { entries: [1], older: "c" }, c: { entries: [2] } };
  expect(await gather(async (cursor = "first") => pages[cursor], undefined)).toEqual({ entries: [1, 2] });
});

test("a search that finds nothing stops, and says where to go on", async () => {
  const endless = async (cursor) => ({ entries: [], older: String(Number(cursor) + 1) });
  expect(await gather(endless, "0")).toEqual({ entries: [], older: "10" });
});

test("any chat id survives the address, and is not taken for a sign-in code", () => {
  const chat = "a&b=?#code=1 群/%";
  const href = hrefOf("activity", { chat, channel: undefined });
  const { page, query } = parseRoute(href);
  expect([page, [...query], codeIn(href)]).toEqual(["activity", [["chat", chat]], undefined]);
  expect(codeIn(" http://127.0.0.1:8787/#code=ABC123 ")).toBe("ABC123");
});
