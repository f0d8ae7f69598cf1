import { expect, test } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { DAY } from "../../src/runtime/clock.ts";
import { stalled } from "../fetcher/support.ts";
import { until } from "../support/clock.ts";
import { inline, mediaRig, reference } from "./support.ts";

/** Downloads a file of 100 bytes, and ends its message unless it is to go on waiting. */
async function received(rig, name, { waiting = false, chat } = {}) {
  const message = await rig.arrive([inline("x".repeat(100), { name })], { chat });
  rig.media.receive(rig.channel, message);
  const row = await until(() => rig.rows().find((row) => row.name === name));
  if (!waiting) await rig.sql("UPDATE messages SET turn = id WHERE id = ?", message.id);
  return row;
}
const names = (rig) => rig.rows().map(({ name }) => name);

test("R3: old files go, unless a waiting message or an unsent delivery needs them", async () => {
  const rig = mediaRig();
  const old = await received(rig, "old");
  await received(rig, "waiting", { waiting: true });
  for (const state of ["queued", "sending", "held", "sent"]) {
    const { id, conversation } = await received(rig, state);
    await rig.sql(
      `INSERT INTO deliveries (conversation, position, state, key, quote, created_at, due_at, expires_at, plain, aside, attachment)
       VALUES (?, 0, ?, 'k', 0, 0, 0, 0, '', 0, ?)`,
      ...[conversation, state, id],
    );
  }
  await rig.clock.advance(30 * DAY + 1);
  await received(rig, "new");
  await rig.media.sweep();
  expect(names(rig)).toEqual(["waiting", "queued", "sending", "held", "new"]);
  expect(rig.files()).toHaveLength(5);
  expect(rig.media.open(old.conversation, old.id)).toBeUndefined();
});

test("R3: a download that passes the total removes the oldest, with no sweep", async () => {
  const rig = mediaRig({ settings: { retention: { max_attachment_bytes: 250 } } });
  for (const name of ["a", "b", "c"]) await received(rig, name);
  await until(() => rig.rows().length < 3);
  expect([names(rig), rig.files().length]).toEqual([["b", "c"], 2]);
});

test("what a tool made stays until its turn has ended", async () => {
  const rig = mediaRig({ settings: { retention: { max_attachment_bytes: 1 } } });
  const { conversation } = await rig.arrive([]);
  await rig.media.keep(conversation, "a.txt", new Blob(["hello"]));
  await rig.media.sweep();
  expect(names(rig)).toEqual(["a.txt"]);
  await rig.sql("UPDATE messages SET turn = id");
  await rig.media.sweep();
  expect([rig.rows(), rig.files()]).toEqual([[], []]);
});

test("a forgotten conversation's files and a crash's leftovers go, and a download under way stays", async () => {
  const rig = mediaRig({ download: () => stalled("x") });
  const { conversation } = await received(rig, "forgotten", { chat: "teo" });
  const earlier = rig.files();
  rig.media.receive(rig.channel, await rig.arrive([reference("a")]));
  const underWay = await until(() => rig.files().find((file) => !earlier.includes(file)));
  for (const name of [crypto.randomUUID(), `${crypto.randomUUID()}.out`, "not-ours"])
    writeFileSync(join(rig.mediaFolder, name), "x");
  await rig.sql("DELETE FROM conversations WHERE id = ?", conversation);
  await rig.media.sweep();
  expect([rig.rows(), rig.files().sort()]).toEqual([[], [underWay, "not-ours"]]);
});
