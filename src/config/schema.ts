import { z } from "zod";
import { baseUrl, type Definition, secret } from "../contract/index.ts";
import { formatListen, isListen, parseListen } from "./listen.ts";

/** What may name a model, an agent, a channel or a stored secret. */
export const NAME = /^[\p{L}\p{N}][\p{L}\p{N}_.-]*$/u;
export const NAME_RULE = 'Use letters, digits, "_", "." and "-", and begin with a letter or digit.';

const count = (fallback: number, description: string): z.ZodDefault<z.ZodInt> =>
  z.int().min(1).default(fallback).describe(description);
const amount = (fallback: number, description: string): z.ZodDefault<z.ZodNumber> =>
  z.number().positive().default(fallback).describe(description);

const refusal = (error: string, cure: string): z.core.$ZodCustomParams => ({ error, params: { cure }, abort: true });

const id = z
  .string()
  .min(1)
  .overwrite(withPlainDigits)
  .refine(
    (text) => !/^@[\p{L}\p{N}_.-]+$/u.test(text),
    refusal("holds a user name, which is not an id", "Use the id that /whoami or `turnpike trace` shows."),
  )
  .refine(
    (text) => !/^-?\d+[\s,;，；、][\s\d,;，；、-]*$/.test(text),
    refusal("has a separator inside an id", 'Write each id on its own, digits together: ["5001", "5002"].'),
  );
const oneId = (cure: string): z.ZodString => id.refine((text) => text !== "*", refusal('cannot hold "*"', cure));
const ids = z.array(id).default([]);

/** Full-width digits and typographic dashes look right in an id, and would match nobody. */
export function withPlainDigits(text: string): string {
  const plain = text.normalize("NFKC").replace(/^[\p{Pd}\u2212]/u, "-");
  return /^(-?\d+|\*)$/.test(plain) ? plain : text;
}

const listen = z
  .string()
  .refine(isListen, refusal("is not an address and port", 'Write it like "127.0.0.1:8787", "[::1]:8787" or 8787.'))
  .overwrite((text) => formatListen(parseListen(text)));

const timezone = z.string().transform((text, context) => {
  try {
    return Temporal.Now.zonedDateTimeISO(text).timeZoneId;
  } catch {
    const params = { choices: Intl.supportedValuesOf("timeZone"), cure: 'Use an IANA name, such as "Asia/Shanghai".' };
    context.addIssue({ code: "custom", message: "is not a known time zone", params });
    return z.NEVER;
  }
});

const server = z.strictObject({
  listen: listen.default("127.0.0.1:8787").describe("Address and port of the HTTP server."),
  data_dir: z.string().min(1).default("data").describe("Folder of the database, relative to this file."),
  public_url: baseUrl().optional().describe("The address at which platforms reach this server."),
  public_paths: z
    .array(z.string().startsWith("/"))
    .default([])
    .describe("What the public host serves besides webhooks."),
  language: z.enum(["en", "zh-CN"]).default("en").describe("Language of the notices in chat."),
  timezone: timezone.optional().describe("An IANA time zone. The host's by default."),
  max_body_bytes: count(8 * 1024 * 1024, "The largest webhook request."),
  drain_seconds: amount(5, "How long running work may go on after SIGTERM."),
});

const log = z.strictObject({
  level: z.enum(["debug", "info", "warning", "error"]).default("info").describe("The least severe lines to show."),
  format: z.enum(["text", "json"]).default("text").describe("Readable lines, or one JSON object a line."),
});

const connections = z.strictObject({
  connect_seconds: amount(30, "How long a new connection may take to prove that it receives."),
  first_retry_seconds: amount(1, "The wait after a first failure. It doubles with each further one."),
  longest_retry_seconds: amount(60, "The longest wait between two tries."),
  parked_retry_minutes: amount(60, "How often a refused credential is tried again."),
  claim_minutes: amount(15, "How long a code for claiming the first admin lasts."),
});

const turns = z.strictObject({
  max_waiting: count(200, "The most messages that may wait in one conversation."),
  max_merged_characters: count(4000, "How much waiting text joins one turn."),
  max_crashes: count(4, "How often the process may die during a message before that message is set aside."),
  typing_delay_seconds: amount(0.2, "An answer that comes sooner shows no typing."),
  draft_delay_seconds: amount(0.4, "An answer that is whole this soon after its first word shows no draft."),
});

const delivery = z.strictObject({
  timeout_seconds: amount(30, "How long a platform may take to answer a send."),
  first_retry_seconds: amount(1, "The wait after a send first fails. It doubles with each further failure."),
  longest_retry_seconds: amount(60, "The longest wait between two tries."),
  resend_after_seconds: z
    .array(z.number().min(0))
    .default([5, 30, 120])
    .describe("The wait before each resend of a message whose outcome is unknown."),
  expire_hours: amount(24, "How long a reply is tried before it expires."),
});

const retention = z.strictObject({
  message_days: amount(30, "How long messages, their trace and their deliveries are kept."),
  max_messages: count(1_000_000, "The most messages to keep."),
  history_days: amount(90, "How long history is kept once it is no longer in use."),
  idle_conversation_days: amount(365, "A conversation that is silent for this long is forgotten."),
  max_refusals: count(1000, "The most refused messages to list."),
});

const model = z.strictObject({
  base_url: baseUrl().describe("Any OpenAI-compatible server, or Ollama."),
  model: z.string().trim().min(1).optional().describe("The model's name. Optional if the server has only one."),
  api_key: secret("The key, if the server wants one."),
  provider: z.enum(["auto", "ollama", "openai"]).default("auto").describe("The server's kind, if it is not detected."),
  concurrency: z.int().min(1).optional().describe("Requests at once: 1 for a local address, else 8."),
  context_tokens: z.int().min(256).optional().describe("The context size, if the server does not tell it."),
  thinking: z.boolean().optional().describe("Whether the model reasons first. Off by default on a local server."),
  extra_body: z.record(z.string(), z.json()).default({}).describe("Added to every request."),
  first_token_seconds: amount(1200, "How long the model may take to start."),
  between_tokens_seconds: amount(180, "How long the model may pause once it has started."),
  retry_seconds: z.number().min(0).default(10).describe("How long a server that is down is tried again."),
  max_answer_characters: count(200_000, "An answer is cut off here."),
});

const agent = z.strictObject({
  model: z.string().optional().describe("A name under [models]. Optional if there is only one."),
  prompt: z.string().default("You are a helpful assistant in a chat app. Be concise.").describe("The system prompt."),
});

const channel = z.strictObject({
  enabled: z.boolean().default(true).describe("A disabled channel neither receives nor sends."),
  agent: z.string().optional().describe("The agent for chats that have no link of their own."),
  admins: z
    .array(oneId('Name each admin. To admit everyone, write allow_users = ["*"].'))
    .default([])
    .describe("Accounts that manage this channel. They may always write in private."),
  allow_users: ids.describe('Accounts that may write in private. "*" admits everyone.'),
  allow_groups: ids.describe('Groups whose members may address the bot. "*" admits every group.'),
  streaming: z.enum(["auto", "native", "edit", "multi", "buffered"]).default("auto").describe("How answers appear."),
  proxy: secret("An HTTP proxy for this channel's connections.", {
    address: true,
    format: { pattern: /^https?:\/\/\S+$/i, expected: "an http:// or https:// proxy address (SOCKS is not supported)" },
  }),
  public_url: baseUrl().optional().describe("Overrides server.public_url for this channel."),
  debug: z.boolean().default(false).describe("Logs this channel at debug level, and changes nothing else."),
});

const link = z.strictObject({
  channel: z.string().describe("A name under [channels]."),
  chat: oneId("For every chat, set `agent` on the channel instead.").describe("The chat's id."),
  agent: z.string().describe("A name under [agents]."),
});

const sections = z.strictObject({
  server: server.prefault({}),
  log: log.prefault({}),
  connections: connections.prefault({}),
  turns: turns.prefault({}),
  delivery: delivery.prefault({}),
  retention: retention.prefault({}),
});

export const schemas = { sections, model, agent, channel, link };

export type Sections = z.output<typeof sections>;
export type ModelSettings = z.output<typeof model>;
export type AgentSettings = z.output<typeof agent>;
export type ChannelSettings = z.output<typeof channel>;
export type LinkSettings = z.output<typeof link>;

/** What the file says, with defaults filled in and secrets still as they were written. */
export interface Settings extends Sections {
  models: Record<string, ModelSettings>;
  agents: Record<string, AgentSettings>;
  channels: Record<string, ChannelSettings & { type: string; [platformKey: string]: unknown }>;
  links: LinkSettings[];
}

/** The whole file, once it has been tidied. Each platform adds its own keys to those that every channel has. */
export function configSchema(definitions: readonly Definition[]): z.ZodObject {
  const [first, ...rest] = definitions.map(({ type, settings }) =>
    channel.extend({ type: z.literal(type), ...settings.shape }),
  );
  const name = z.string().regex(NAME);
  return sections.extend({
    models: z.record(name, model).default({}),
    agents: z.record(name, agent).default({}),
    channels: z.record(name, first ? z.discriminatedUnion("type", [first, ...rest]) : z.never()).default({}),
    links: z.array(link).default([]),
  });
}
