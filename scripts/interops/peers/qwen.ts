import type { Recipe } from "../agent-bot.ts";
import { agentChecks } from "../agent-checks.ts";

const recipe: Recipe = {
  preset: "qwen",
  setUp: ({ modelUrl }) => ({
    env: { OPENAI_BASE_URL: modelUrl, OPENAI_API_KEY: "x", OPENAI_MODEL: "mock", QWEN_CODE_DISABLE_PRECONNECT: "1" },
    files: {
      ".qwen/settings.json": JSON.stringify({
        security: { auth: { selectedType: "openai" } },
        general: { enableAutoUpdate: false },
        privacy: { usageStatisticsEnabled: false },
        telemetry: { enabled: false },
        memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false },
        ui: { enableFollowupSuggestions: false },
      }),
    },
  }),
  shell: (command) => ({ name: "run_shell_command", input: { command, description: "Tends the jar" } }),
  write: (file_path) => ({ name: "write_file", input: { file_path, content: "Honey" } }),
  mcp: (tool, input) => [
    // Newer releases refuse a tool that the model has not looked up.
    { name: "tool_search", input: { query: `select:mcp__turnpike__${tool}` } },
    { name: "tool_call", input: { name: `mcp__turnpike__${tool}`, arguments: input } },
  ],
  asksForMcp: true,
  resumes: true,
  streams: true,
  reportsCalls: true,
};

const needs = { name: "@qwen-code/qwen-code", version: "0.24.4", folder: "qwen", program: "cli-entry.js" };

export const qwen = { needs, newest: true, isolated: true, optional: true, checks: agentChecks(() => recipe) };
