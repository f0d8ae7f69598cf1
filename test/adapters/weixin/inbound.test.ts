import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { weixin } from "../../../adapters/weixin/definition.ts";
import { adapterRig } from "../../../kit/index.ts";
import { MIRA } from "../../simulators/weixin.ts";
import { weixinRigs } from "./rig.ts";

const { connected, build } = weixinRigs();
const FIXTURES = join(import.meta.dir, "../../../fixtures/weixin");
const text = (words) => ({ type: 1, text_item: { text: words } });

test.each(readdirSync(FIXTURES))("the fixture %s", async (name) => {
  const { payload, events } = await Bun.file(join(FIXTURES, name)).json();
  expect((await adapterRig(weixin, weixin.sample)).adapter.translate(payload)).toEqual(events);
});

test("D4: 64-bit ids that round to the same number stay apart, in quotes too", async () => {
  const { hear } = await connected();
  const first = await hear();
  const second = await hear({ text: "and this?", quote: { svr_id: JSON.rawJSON(first.id) } });
  expect([first.id, second.id]).toEqual(["7400000000000000001", "7400000000000000002"]);
  expect(Number(first.id)).toBe(Number(second.id));
  expect(second.quote).toEqual({ id: first.id, parts: [] });
});

test("an id that a text mentions is left as text", async () => {
  const { hear } = await connected();
  const words = '{"message_id":7400000000000000123}';
  expect((await hear({ text: words })).parts).toEqual([{ type: "text", text: words }]);
});

test("D4: with no message_id, the item's id is used, and then one that a second 'yes' does not share", async () => {
  const { adapter } = await build();
  const idOf = (fields) => adapter.translate({ from_user_id: MIRA, item_list: [text("yes")], ...fields })[0].id;
  expect(idOf({ message_id: 0, item_list: [{ ...text("yes"), msg_id: "v1:77" }] })).toBe("v1:77");
  expect(idOf({ create_time_ms: 1000, context_token: "a" })).toBe(idOf({ create_time_ms: 1000, context_token: "b" }));
  expect(idOf({ create_time_ms: 1000 })).not.toBe(idOf({ create_time_ms: 2000 }));
  expect(idOf({ seq: 1 })).not.toBe(idOf({ seq: 2 }));
});

test("a message of the bot's own, and whatever is no message, yields nothing and logs no words", async () => {
  const { adapter, rig } = await build();
  const own = { from_user_id: MIRA, message_type: 2, item_list: [text("secret")] };
  const broken = [null, "secret", [], { item_list: [text("secret")] }, { from_user_id: MIRA, item_list: [] }];
  expect([own, ...broken].flatMap(adapter.translate)).toEqual([]);
  expect(rig.logs).toHaveLength(broken.length);
  expect(JSON.stringify(rig.logs)).not.toContain("secret");
});

test("a quote that cannot be read does not cost the message", async () => {
  const { hear } = await connected();
  const { parts, quote } = await hear({ text: "hi", quote: { svr_id: [] } });
  expect([parts, quote]).toEqual([[{ type: "text", text: "hi" }], undefined]);
});
