import { expect, test } from "bun:test";
import { anyUpdate, parseUpdate } from "../../../adapters/telegram/shapes.ts";

const person = { id: 5001, first_name: "Mira", last_name: "Lind" };
const words = {
  update_id: 1,
  message: {
    message_id: 2,
    date: 1_800_000_000,
    text: "hi",
    chat: { ...person, type: "group", title: "Ops" },
    from: { ...person, is_bot: false },
  },
};

/** Copies with one value replaced, at any depth, or with one more field. */
function* spoiled(value) {
  yield* [undefined, null, 1.5, 2 ** 53, "text", true, [], {}];
  if (typeof value !== "object") return;
  for (const key of ["photo", "callback_query"]) yield { ...value, [key]: 1 };
  for (const key of Object.keys(value)) for (const other of spoiled(value[key])) yield { ...value, [key]: other };
}

test("an update of only words is taken as it is, and no other gets past the schema", () => {
  expect(parseUpdate(words).data).toBe(words);
  for (const raw of spoiled(words))
    expect(parseUpdate(raw).success, JSON.stringify(raw)).toBe(anyUpdate.safeParse(raw).success);
});
