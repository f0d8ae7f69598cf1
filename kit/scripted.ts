import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Server } from "bun";
import { stringify } from "smol-toml";
import type { Health } from "../src/channels/channel.ts";
import type { Clock, Definition } from "../src/contract/index.ts";
import { systemClock } from "../src/runtime/clock.ts";
import { until } from "./clock.ts";

/** The answers in order, or what gives one for the newest user message. When a list runs out, the model fails. */
export type Script = string[] | ((prompt: string) => string | Promise<string>);

export interface BotOptions {
  /** A definition, or the path of a file that exports one. */
  adapter: Definition | string;
  /** The channel's table. It admits everyone unless this says otherwise. */
  settings?: object;
  script: Script;
  clock?: Clock;
}

export interface Bot extends AsyncDisposable {
  /** The newest user message of each request that the agent got: the sender's words, after what Turnpike adds. */
  prompts: string[];
  logs: string[];
  /** Where the channel takes webhooks, if it does. */
  webhookUrl: string;
  health(): Health | undefined;
  stop(): Promise<void>;
}

interface ChatRequest {
  messages: { role: string; content: string | { text?: string }[] }[];
}

const CHANNEL = "chat";

function scriptedModel(script: Script, prompts: string[]): Server<undefined> {
  const event = (delta: object, finish_reason: string | null): string =>
    `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
  async function answer(request: Request): Promise<Response> {
    const { content = "" } =
      ((await request.json()) as ChatRequest).messages.findLast(({ role }) => role === "user") ?? {};
    const prompt = typeof content === "string" ? content : content.map(({ text = "" }) => text).join("");
    const text = Array.isArray(script) ? script[prompts.length] : script(prompt);
    prompts.push(prompt);
    if (text === undefined) return Response.json({ error: { message: "the script has run out" } }, { status: 400 });
    const words = (await text).split(/(?<= )/).map((content) => event({ content }, null));
    const headers = { "content-type": "text/event-stream" };
    return new Response([...words, event({}, "stop"), "data: [DONE]\n\n"].join(""), { headers });
  }
  return Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    routes: { "/v1/chat/completions": { POST: answer } },
    fetch: () => new Response(null, { status: 404 }),
  });
}

/** The whole program in this process, with one channel on the adapter and an agent that answers from a script. */
export async function scriptedBot({ adapter, settings, script, clock = systemClock }: BotOptions): Promise<Bot> {
  const [prompts, logs]: [string[], string[]] = [[], []];
  await using opened = new AsyncDisposableStack();
  const folder = opened.adopt(mkdtempSync(join(tmpdir(), "turnpike-")), (path) => rmSync(path, { recursive: true }));
  const model = opened.adopt(scriptedModel(script, prompts), (server) => server.stop(true));
  const [type, definitions] = typeof adapter === "string" ? [resolve(adapter), []] : [adapter.type, [adapter]];
  const configFile = join(folder, "config.toml");
  const config = {
    server: { listen: "127.0.0.1:0" },
    models: { scripted: { base_url: `${model.url.origin}/v1`, model: "scripted" } },
    channels: { [CHANNEL]: { type, allow_users: ["*"], allow_groups: ["*"], ...settings } },
  };
  writeFileSync(configFile, stringify(config));

  const { startApp } = await import("../src/app.ts");
  const output = { write: (line: string) => void logs.push(line.trimEnd()) };
  const app = await startApp({ configFile, definitions, env: process.env, clock, output });
  opened.defer(() => app.stop(AbortSignal.abort()));
  const channel = app.channels.get(CHANNEL);
  await until(() => channel?.health.state !== "starting", "the channel to connect");
  if (channel?.health.state === "parked") throw new Error(`The channel is parked: ${channel.health.cause}`);

  const resources = opened.move();
  const stop = (): Promise<void> => resources.disposeAsync();
  return {
    prompts,
    logs,
    webhookUrl: `${app.url?.origin}/channels/${channel?.config.definition.type}/${CHANNEL}/webhook`,
    health: () => app.channels.get(CHANNEL)?.health,
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
