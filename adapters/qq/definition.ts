import * as z from "zod";
import { amount, baseUrl, count, type Definition, httpUrl, lazily, secret } from "../../src/contract/index.ts";

const MESSAGES_AND_BUTTONS = (1 << 25) | (1 << 26);

const settings = lazily(() =>
  z.strictObject({
    app_id: z
      .string()
      .trim()
      .regex(/^\d+$/, "must be the bot's AppID, which is all digits")
      .describe("The bot's AppID."),
    app_secret: secret("The bot's AppSecret.", { required: true }),
    mode: z.enum(["gateway", "webhook"]).default("gateway").describe("How messages arrive."),
    api_url: baseUrl().default("https://api.bot.qq.com").describe("The API server, which also names the gateway."),
    token_url: httpUrl()
      .default("https://api.bot.qq.com/app/getAppAccessToken")
      .describe("Where access tokens are issued."),
    media_domains: z
      .array(z.string().trim().toLowerCase().min(1))
      .default(["qq.com", "qq.com.cn", "qpic.cn", "ugcimg.cn"])
      .describe("The domains from which attachments are downloaded."),
    intents: count(MESSAGES_AND_BUTTONS, "The events to ask the gateway for, as QQ's bit mask."),
    grace_seconds: amount(15, "How late a second heartbeat's answer may be before the connection is made again."),
    webhook_tolerance_seconds: amount(300, "How far a webhook request's time may be from this machine's."),
    markdown: z.boolean().default(true).describe("Whether answers go as Markdown, which buttons need too."),
    typing: z.boolean().default(true).describe("Whether a private chat shows typing, at the cost of one reply."),
    proactive: z.boolean().default(true).describe("Whether to try an unprompted message when no reply is allowed."),
    chat_replies: count(4, "How many replies a private message allows."),
    chat_reply_minutes: amount(60, "For how long a private message can be answered."),
    group_replies: count(5, "How many replies a group message allows."),
    group_reply_minutes: amount(5, "For how long a group message can be answered."),
    max_characters: z.int().min(64).default(4000).describe("A longer answer is split."),
    max_upload_bytes: count(200_000_000, "The largest file to send."),
    bot_sends_per_second: amount(50, "The pace of messages and stream updates to all chats together."),
    draft_seconds: amount(0.5, "The least time between two updates of a streamed answer."),
  }),
);

type Schema = ReturnType<typeof settings>;
export type Settings = z.output<Schema>;

export const qq: Definition<Schema> = {
  type: "qq",
  name: "QQ",
  get settings() {
    return settings();
  },
  consoleUrl: "https://q.qq.com/",
  manifest: {
    upstream: "QQ bot API v2, as documented in 2026",
    strategy: "port",
    testedVersion: "2.0.0",
    versionRange: "^2.0.0",
    status: "simulated",
  },
  sample: { app_id: "102000001", app_secret: "invented-secret" },
  webhook: { credential: "app_secret", used: ({ mode }) => mode === "webhook" },
  load: async () => (await import("./adapter.ts")).createAdapter,
};
