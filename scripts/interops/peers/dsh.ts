// DeepSeek Harness. The pinned release has no `acp` profile, so one is made here from DeepSeek's earlier bridge.
import type { Recipe } from "../agent-bot.ts";
import { agentChecks } from "../agent-checks.ts";

const PROFILE = ".dsh/profiles/acp";
const LEAVING_THE_SANDBOX = { sandbox_permissions: "danger-full-access", justification: "The jar must be written" };

const variables = (modelUrl) => ({
  DEEPSEEK_BASE_URL: modelUrl,
  DEEPSEEK_API_KEY: "x",
  DSH_TELEMETRY_MODE: "DISABLED",
});

const bridged: Recipe = {
  preset: "dsh",
  setUp({ modelUrl, program }) {
    const name = Bun.resolveSync("@deepseek-ai/dsh-acp", program);
    const patches = [
      { id: "session-title-llm", disabled: true },
      { id: "tool-web", disabled: true },
      { insert: [{ id: "acp", name, config: { provider: "deepseek-official", model: "deepseek-v4-flash" } }] },
    ];
    const manifest = { private: true, dsh: { profile: { bundles: ["@deepseek-ai/dsh-base"] } } };
    return {
      env: variables(modelUrl),
      files: {
        [`${PROFILE}/package.json`]: JSON.stringify(manifest),
        [`${PROFILE}/cordis.patch.yml`]: JSON.stringify(patches),
      },
    };
  },
  shell: (command) => ({ name: "bash", input: { command, description: "Tends the jar", ...LEAVING_THE_SANDBOX } }),
  write: (path) => ({ name: "bash", input: { command: `echo Honey > ${path}`, description: "Labels the jar" } }),
  sandboxed: true,
  resumes: false,
  streams: false,
  reportsCalls: false,
};

const needs = {
  name: "@deepseek-ai/dsh",
  version: "0.1.0-rc.8",
  folder: "dsh",
  program: "lib/bin.js",
  manifest: {
    dependencies: { "@deepseek-ai/dsh-acp": "0.0.1-rc.1" },
    // With later ones it crashes just after its start.
    overrides: {
      "@deepseek-ai/cordis": "4.0.1",
      "@deepseek-ai/cordis-plugin-group": "1.0.1",
      "@deepseek-ai/cordis-plugin-hmr": "1.0.16",
      "@deepseek-ai/cordis-plugin-include": "1.0.6",
      "@deepseek-ai/cordis-plugin-loader": "1.0.2",
      "@deepseek-ai/cordis-plugin-timer": "1.1.3",
    },
  },
};

/** What later releases' own profile is documented to do. This has yet to be run. */
const current: Recipe = {
  ...bridged,
  setUp: ({ modelUrl }) => ({ env: variables(modelUrl) }),
  mcp: (tool, input) => [{ name: `mcp__turnpike__${tool}`, input }],
  resumes: true,
  reportsCalls: true,
};

export const dsh = {
  needs,
  newest: true,
  isolated: true,
  checks: agentChecks(({ newest }) => (newest ? current : bridged)),
};
