// Every registered adapter is covered through its fixtures and its harness, with no line here.
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import * as fc from "fast-check";
import * as z from "zod";
import { definitions } from "../../adapters/index.ts";
import { adapterRig } from "../../kit/rig.ts";
import { BadPayload } from "../../src/contract/index.ts";
import { fixtureFiles } from "../../src/verify/fixtures.ts";
import { builtInSubject } from "../../src/verify/subject.ts";
import { withSample } from "../../src/verify/surface.ts";
import { fakeClock } from "../support/clock.ts";
import { mutated, runs } from "./mutations.ts";

const id = z.string().min(1);
const text = z.string().optional();
const sender = z.object({ id, name: text });
const conversation = z.object({ chat: id, thread: text, kind: z.enum(["private", "group"]), title: text });
const source = z.union(["url", "reference", "uri", "path"].map((key) => z.object({ [key]: z.string() })));
const parts = z.array(
  z.discriminatedUnion("type", [
    z.object({ type: z.enum(["text", "card"]), text: z.string() }),
    z.object({ type: z.literal("unsupported"), description: z.string() }),
    z.object({ type: z.literal("location"), latitude: z.number(), longitude: z.number(), label: text }),
    z.object({
      type: z.enum(["image", "file", "audio", "video"]),
      ...{ source, name: text, mimeType: text, transcript: text, bytes: z.number().optional() },
    }),
  ]),
);
// One that is no date is for shared code to cope with.
const time = z.custom((value) => typeof value === "number").optional();
const named = z.object({ id: z.string(), name: text });
const quote = z.object({ id: text, sender: named.optional(), parts }).optional();
const event = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("message"),
    ...{ id, conversation, sender, parts, quote, mentions: z.array(named).optional(), sentAt: time },
  }),
  z.object({ type: z.literal("button"), id, conversation, sender, value: z.string() }),
  z.object({ type: z.literal("reaction"), conversation, sender, messageId: z.string(), emoji: z.string() }),
  z.object({ type: z.literal("member"), conversation, member: sender }),
  z.object({ type: z.literal("conversation"), conversation, formerChat: text }),
]);

function expectWellFormed(events) {
  const { error } = z.array(event).safeParse(events);
  expect(error && z.prettifyError(error)).toBeUndefined();
}

/** Any other error would have the platform send the same thing again, for ever. */
async function unlessRefused(work) {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof BadPayload)) throw error;
  }
}

describe.each(definitions.map((definition) => [definition.type, definition]))("%s", (type, definition) => {
  const fixtures = fixtureFiles(builtInSubject(definition)).map((file) => JSON.parse(readFileSync(file, "utf8")));
  const payloads = (some) => mutated(some.map(({ payload }) => payload));

  test("a damaged payload gives well-formed events or none, and only a webhook may refuse it", async () => {
    expect(fixtures).not.toBeEmpty();
    for (const alike of Map.groupBy(fixtures, ({ settings }) => JSON.stringify(settings)).values()) {
      const check = ({ adapter }) => {
        // How a webhook refuses is the next test's subject. A listener that threw would never get past the payload.
        const refused = (error) => (adapter.webhook ? [] : Promise.reject(error));
        const holds = async (payload) =>
          expectWellFormed(await Promise.try(() => adapter.translate(payload)).catch(refused));
        return fc.assert(fc.asyncProperty(payloads(alike), holds), runs(Math.max(300, 25 * alike.length)));
      };
      await withSample(definition, check, alike[0]);
    }
  });

  if (!definition.webhook) return;

  test("its webhook verifies no damaged request, and parses or refuses any body", async () => {
    const harnesses = [(await import(`../adapters/${type}/harness.ts`)).default].flat();
    const clock = fakeClock(Date.now());
    const platform = await harnesses.find(({ receives }) => receives === "webhook").simulate(clock);
    const rig = await adapterRig(definition, platform.settings, { clock });
    const { webhook } = rig.adapter;
    const credential = rig.settings[definition.webhook.credential];
    const { authentic } = platform.requests();
    const [headers, query] = [new Headers(authentic.headers), new URLSearchParams()];
    // A fixture holds the body alone, or the body beside its headers.
    const json = payloads(fixtures.map(({ payload }) => ({ payload: payload?.headers ? payload.body : payload })));
    const written = json.map((value) => JSON.stringify(value));
    const bodies = fc.oneof({ arbitrary: written, weight: 4 }, { arbitrary: fc.string(), weight: 1 });
    const headerValues = fc.tuple(...[...headers.keys()].map((name) => fc.tuple(fc.constant(name), fc.string())));

    const holds = async (body, forged) => {
      const request = { headers: new Headers(forged), query, body: Buffer.from(body) };
      await unlessRefused(() => webhook.challenge?.(request, credential));
      expect(await webhook.verify(request, credential)).not.toBe(true);
      const payload = await unlessRefused(() => webhook.parse({ headers, query, text: body }));
      expectWellFormed(payload?.events ?? []);
    };
    try {
      await fc.assert(fc.asyncProperty(bodies, headerValues, holds), runs(150));
    } finally {
      await rig.stop();
      await platform.stop();
    }
  });
});
