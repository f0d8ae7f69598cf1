import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { adapterRig, stoppedAfterEach } from "../../../kit/index.ts";
import { definition } from "./rig.ts";

const keep = stoppedAfterEach();
const folder = join(import.meta.dir, "../../../fixtures/qq");
const fixtures = await Promise.all(readdirSync(folder).map((name) => Bun.file(join(folder, name)).json()));
const offline = async () => keep(await adapterRig(definition, definition.sample));

test.each(fixtures)("$description", async ({ payload, events }) => {
  const { adapter, logs } = await offline();
  expect([adapter.translate(payload), logs]).toEqual([events, []]);
});

test("a payload with any field spoilt is translated or skipped", async () => {
  const { adapter } = await offline();
  const spoilt = fc
    .constantFrom(...fixtures)
    .chain(({ payload }) =>
      fc
        .tuple(fc.constantFrom(...Object.keys(payload.d)), fc.jsonValue())
        .map(([key, value]) => ({ ...payload, d: { ...payload.d, [key]: value } })),
    );
  const hasPlace = ({ conversation }) => typeof conversation.chat === "string" && conversation.chat !== "";
  fc.assert(
    fc.property(spoilt, (payload) => adapter.translate(payload).every(hasPlace)),
    { seed: 17, numRuns: 500 },
  );
});

test("a group's message that names no group is skipped, and never taken for a private one", async () => {
  const { adapter, logs } = await offline();
  const d = { id: "m", content: "hi", author: { user_openid: "U1", member_openid: "M1" } };
  expect([adapter.translate({ op: 0, t: "GROUP_AT_MESSAGE_CREATE", d }), logs.length]).toEqual([[], 1]);
});
