import * as z from "zod";
import { amount, baseUrl, count, type Definition, lazily, secret } from "../../src/contract/index.ts";

/** What Talk's routes take as a conversation's token. */
export const ROOM_TOKEN = /^[a-z0-9]{4,30}$/;

const settings = lazily(() =>
  z.strictObject({
    base_url: baseUrl().describe("The Nextcloud server. Every request goes there, whatever a webhook says."),
    secret: secret("The secret that the bot was installed with.", {
      required: true,
      format: { pattern: /^.{40,128}$/, expected: "40 to 128 characters, such as the output of: openssl rand -hex 32" },
    }),
    bot_name: z
      .string()
      .trim()
      .min(1)
      .max(64)
      .default("Turnpike")
      .describe("The name that the bot was installed with. Writing it after an @ addresses the bot."),
    prefix: z.string().trim().default("").describe("A message that starts with this addresses the bot too."),
    reaction: z.string().trim().min(1).default("👀").describe("The emoji that shows that an answer is coming."),
    max_characters: z.int().min(64).max(32_000).default(32_000).describe("A longer answer is split."),
    refusal_minutes: amount(30, "How long a conversation or an account that answered 401 is left alone."),
    doctor_chat: z
      .string()
      .regex(ROOM_TOKEN, "must be a conversation's token, the last part of its address")
      .optional()
      .describe("A conversation that has the bot enabled. turnpike doctor checks the secret there."),
    user: z
      .string()
      .trim()
      .default("")
      .describe("The id of a Nextcloud account of the bot's own, for files and voice."),
    app_password: secret("An app password of that account."),
    upload_folder: z
      .string()
      .regex(/^[^/\\.][^/\\]*$/, "must be one folder's name, with no slash and no leading dot")
      .default("Turnpike")
      .describe("Where that account keeps the files that the bot sends."),
    max_upload_bytes: count(100 * 1024 * 1024, "The largest file that the bot sends."),
  }),
);

type Schema = ReturnType<typeof settings>;
export type Settings = z.output<Schema>;

export const nextcloudTalk: Definition<Schema> = {
  type: "nextcloud-talk",
  name: "Nextcloud Talk",
  get settings() {
    return settings();
  },
  consoleUrl: "https://nextcloud-talk.readthedocs.io/en/latest/occ/#talkbotinstall",
  onlyGroups: true,
  manifest: {
    upstream: "Nextcloud Talk bot API (bots-v1)",
    strategy: "port",
    testedVersion: "21.0.0",
    versionRange: ">=17.1.0",
    status: "simulated",
  },
  sample: { base_url: "https://cloud.example.com", secret: "invented-secret-for-checks-that-reach-no-network" },
  webhook: { credential: "secret" },
  load: async () => (await import("./adapter.ts")).createAdapter,
};
