import { expect, test } from "bun:test";
import { rulingsThrough } from "../../src/web/rooms/door.ts";

test("a ruling keeps its operation id only until it is confirmed, or another is made on that matter", async () => {
  const ids = [];
  let lost = true;
  const rule = rulingsThrough({
    async change({ operation }) {
      ids.push(operation);
      if (lost) throw new Error("no answer");
    },
  });
  const set = (account, ...rights) => rule({ kind: "set-rights", account, rights }).catch(() => {});
  await set("ann", "send");
  await set("bob", "send");
  await set("ann", "send");
  await set("ann", "view");
  await set("ann", "send");
  lost = false;
  await set("ann", "send");
  await set("ann", "send");
  expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 1, 0, 3, 4, 4, 6]);
});
