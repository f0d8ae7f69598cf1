import * as z from "zod";
import { amount, baseUrl, count, type Definition, httpUrl, lazily, secret } from "../../src/contract/index.ts";

const ILINK = "https://ilinkai.weixin.qq.com";

const settings = lazily(() =>
  z.strictObject({
    token: secret("The bot's token, which a QR login stores.", {
      required: true,
      format: { pattern: /^[!-~]+$/, expected: "the token that WeChat issues after a QR scan" },
    }),
    bot_id: z.string().default("").describe("The bot's id. A login sets it."),
    user_id: z.string().default("").describe("The id of the person who scanned. A login sets it."),
    api_url: baseUrl().default(ILINK).describe("The API server. A login sets it."),
    login_url: baseUrl().default(ILINK).describe("Where QR codes come from."),
    cdn_url: baseUrl().default("https://novac2c.cdn.weixin.qq.com/c2c").describe("The media server."),
    trusted_domains: z
      .array(z.string().trim().toLowerCase().min(1))
      .default(["weixin.qq.com"])
      .describe("Domains in which an HTTPS address that WeChat names is followed."),
    trusted_origins: z.array(httpUrl()).default([]).describe("Further servers that WeChat may name, as addresses."),
    client_version: z
      .string()
      .regex(/^\d{1,3}\.\d{1,3}\.\d{1,3}$/, "must be three numbers, such as 2.4.9")
      .default("2.4.9")
      .describe("The version of Tencent's client to announce. WeChat refuses one that is too old."),
    poll_seconds: amount(35, "How long WeChat holds a poll, until it says otherwise."),
    grace_seconds: amount(15, "How late a poll may be before the connection is made again."),
    reply_sends: count(10, "How many messages may follow the user's newest."),
    reply_hours: amount(24, "For how long after the user's newest message they may follow."),
    sends_per_minute: amount(60, "The pace of messages."),
    burst: count(1, "How many messages may go at once."),
    max_characters: z.int().min(160).max(4000).default(2000).describe("A longer answer is split."),
    max_upload_bytes: count(100 * 1024 * 1024, "The largest file that is sent."),
    typing: z.boolean().default(true).describe("Whether the bot is shown as typing while it works."),
  }),
);

type Schema = ReturnType<typeof settings>;
export type Settings = z.output<Schema>;

export const weixin: Definition<Schema> = {
  type: "weixin",
  name: "WeChat",
  get settings() {
    return settings();
  },
  manifest: {
    upstream: "WeChat iLink bot API, as Tencent's @tencent-weixin/openclaw-weixin speaks it",
    strategy: "port",
    testedVersion: "2.4.9",
    versionRange: "^2.4.9",
    status: "simulated",
  },
  sample: { token: "invented-token", bot_id: "0a1b2c3d4e5f@im.bot", user_id: "o9cqMira@im.wechat" },
  logins: [
    {
      id: "qr",
      description: "Scan a QR code with WeChat. The bot then talks with that person alone.",
      yieldsAccount: true,
      load: async () => (await import("./login.ts")).createLogin,
    },
  ],
  load: async () => (await import("./adapter.ts")).createAdapter,
};
