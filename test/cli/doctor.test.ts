import { expect, spyOn, test } from "bun:test";
import { doctor } from "../../src/cli/doctor.ts";
import { startWorld } from "../support/world.ts";

test.each([
  [["ok"], "Ready.", 0],
  [["ok", "warning"], "Nothing failed, but see the warning.", 0],
  [["warning", "warning"], "Nothing failed, but see the 2 warnings.", 0],
  [["ok", "warning", "fail"], "Not ready: 1 failed.", 1],
])("findings of %j end in %j", async (statuses, lastLine, code) => {
  const diagnose = async () => statuses.map((status) => ({ status, message: "the token was tried" }));
  const { app } = await startWorld({ platform: { extend: (adapter) => ({ ...adapter, diagnose }) } });
  using log = spyOn(console, "log").mockImplementation(() => {});
  using _progress = spyOn(console, "error").mockImplementation(() => {});
  // The world stops its app itself.
  expect(await doctor({ config: app.config().file }, async () => ({ ...app, stop: async () => {} }))).toBe(code);
  expect(log.mock.calls.join("\n").split("\n").at(-1)).toBe(lastLine);
});
