import type { Recipe } from "../agent-bot.ts";
import { agentChecks } from "../agent-checks.ts";

const recipe: Recipe = {
  preset: "opencode",
  setUp: ({ modelUrl }) => ({
    env: {
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      OPENCODE_PURE: "1",
      // It tries to install a plugin package all the same.
      npm_config_offline: "true",
    },
    files: {
      ".config/opencode/opencode.json": JSON.stringify({
        model: "local/mock",
        enabled_providers: ["local"],
        share: "disabled",
        provider: {
          local: {
            npm: "@ai-sdk/openai-compatible",
            options: { baseURL: modelUrl, apiKey: "x" },
            models: { mock: {} },
          },
        },
      }),
    },
  }),
  shell: (command) => ({ name: "bash", input: { command, description: "Tends the jar" } }),
  write: (filePath) => ({ name: "write", input: { filePath, content: "Honey" } }),
  mcp: (tool, input) => [{ name: `turnpike_${tool}`, input }],
  resumes: true,
  streams: true,
  reportsCalls: true,
};

// The opencode-ai package only picks one of these, in an install script.
const needs = {
  name: `opencode-linux-${process.arch}`,
  version: "1.19.5",
  folder: "opencode",
  program: "bin/opencode",
};

export const opencode = { needs, newest: true, isolated: true, checks: agentChecks(() => recipe) };
