import { expect, test } from "bun:test";
import { withPreset } from "../../../src/agents/acp/presets.ts";
import { mixedAgents } from "../../../src/config/cross-check.ts";

test.each([
  [{ command: ["x"], model: "local", daily_tokens: 5 }, {}, ["agents.a.model", "agents.a.daily_tokens"]],
  [{ preset: "qwen", workspace: "none" }, {}, ["agents.a.workspace"]],
  [{ command: [""] }, {}, ["agents.a.command"]],
  [{ show_progress: true }, {}, ["agents.a.show_progress"]],
  [{ command: ["x"] }, { respond: "auto" }, ["links.0.respond"]],
  [{ command: ["x"], env: {} }, { respond: "always" }, []],
])("a setting that could do nothing is refused: %j %j", (a, link, keys) => {
  const findings = [...mixedAgents({ agents: { a }, links: [{ agent: "a", ...link }] })];
  expect(findings.map(({ path }) => path.join("."))).toEqual(keys);
});

test.each([
  [{ preset: "qwen" }, { command: ["qwen", "--acp", "--approval-mode", "default"] }],
  [{ command: ["qwen", "--acp"] }, { env: { QWEN_CODE_LEGACY_MCP_BLOCKING: "1" } }],
  [{ command: ["qwen", "--approval-mode=yolo"] }, { command: ["qwen", "--approval-mode=yolo"] }],
  [{ command: ["/opt/opencode", "acp"] }, { env: { OPENCODE_PERMISSION: expect.stringContaining('"bash":"ask"') } }],
  [
    { preset: "dsh", command: ["wrap"] },
    { command: ["wrap"], env: { DSH_PERMISSION_MODE: "read-only" } },
  ],
  [{ preset: "none", command: ["qwen"] }, { command: ["qwen"] }],
])("a preset turns asking on: %j", (written, launch) => {
  expect(withPreset({ env: {}, ...written })).toMatchObject(launch);
});
