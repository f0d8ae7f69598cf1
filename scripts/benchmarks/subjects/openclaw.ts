import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { temporaryFolder } from "../../support/children.ts";
import { range } from "../samples.ts";
import { CONTEXT_TOKENS, MOST_USERS, userId } from "../stage.ts";
import { launch, type Subject } from "./subject.ts";

export const hasOnlyLoopback = () =>
  Object.values(networkInterfaces()).every((addresses) => addresses.every(({ internal }) => internal));

/** Whatever would call out is off, and so are the defaults that would slow it for no reason of its design. */
const settings = ({ telegram, model }) => ({
  gateway: { mode: "local", bind: "loopback", auth: { mode: "token", token: crypto.randomUUID() } },
  channels: {
    telegram: {
      enabled: true,
      botToken: telegram.token,
      apiRoot: telegram.url,
      dmPolicy: "allowlist",
      allowFrom: range(MOST_USERS).map((user) => String(userId(user))),
    },
  },
  models: {
    catalogRefresh: { enabled: false },
    providers: {
      local: {
        baseUrl: model.url,
        apiKey: "sk-fake",
        api: "openai-completions",
        models: [
          {
            id: "tiny",
            name: "Tiny",
            reasoning: false,
            input: ["text"],
            contextWindow: CONTEXT_TOKENS,
            maxTokens: 4096,
          },
        ],
      },
    },
  },
  agents: {
    defaults: { model: { primary: "local/tiny" }, heartbeat: { every: "0m" }, skipBootstrap: true, maxConcurrent: 64 },
  },
  session: { dmScope: "per-channel-peer" },
  messages: { inbound: { debounceMs: 0 } },
  update: { checkOnStart: false, auto: { enabled: false } },
  telemetry: { enabled: false },
  discovery: { mdns: { mode: "off" } },
  memory: { search: { provider: "none" } },
  plugins: { entries: { "memory-core": { config: { dreaming: { enabled: false } } } } },
  logging: { file: "~/openclaw.log" },
});

/** `installed` holds node/ and app/, as docs/performance.md sets them up. */
export async function openClaw(installed: string): Promise<Subject> {
  if (!hasOnlyLoopback()) throw new Error("OpenClaw is only run where loopback is the only network.");
  const executable = join(installed, "app/bin/openclaw");
  if (!existsSync(executable)) throw new Error(`${executable} is missing. docs/performance.md says how to install it.`);
  const { version } = await Bun.file(join(installed, "app/lib/node_modules/openclaw/package.json")).json();
  // Shared by all its starts, as the others have their bytecode built in.
  const compileCache = temporaryFolder("node-cache");
  return {
    name: `OpenClaw ${version}`,
    slow: true,
    patienceMs: 180_000,
    start(stage) {
      const config = join(stage.folder, ".openclaw/openclaw.json");
      mkdirSync(dirname(config), { recursive: true });
      if (!existsSync(config)) writeFileSync(config, JSON.stringify(settings(stage)));
      return launch([executable, "gateway"], stage.folder, {
        HOME: stage.folder,
        PATH: `${installed}/node/bin:/usr/bin:/bin`,
        NODE_COMPILE_CACHE: compileCache,
        OPENCLAW_NO_RESPAWN: "1",
        OPENCLAW_NO_AUTO_UPDATE: "1",
        OPENCLAW_DISABLE_BONJOUR: "1",
        OPENCLAW_OFFLINE: "1",
        DO_NOT_TRACK: "1",
      });
    },
  };
}
