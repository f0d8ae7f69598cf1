import type { Chat } from "../verdict.ts";
import { dingtalk, dingtalkCards } from "./dingtalk.ts";
import { larkSocket, larkWebhook } from "./lark.ts";
import { native } from "./native.ts";
import { nextcloudTalk } from "./nextcloud-talk.ts";
import { qqGateway, qqWebhook } from "./qq.ts";
import { telegramPoll, telegramWebhook } from "./telegram.ts";
import { weixin } from "./weixin.ts";

/** What a harness is given. */
export interface Run {
  /** Call at each of the harness's moments. True means that the process has just been killed. */
  reach(moment: string): boolean;
  /** Which run of the process this is. */
  life(): number;
  /** Turnpike's address, while it is up. */
  url(): string | undefined | false;
}

/** One platform's simulator, as the crash test sees it. */
export interface Harness {
  /** The settings of the channel, which is named `main`, with its pacing raised. */
  channel: object;
  moments: string[];
  /** A user addresses the bot. The platform offers the message until it is acknowledged. */
  say(message: { chat: string; group: boolean; sender: string; text: string }): void;
  unacknowledged(): number;
  chat(id: string): Chat;
  stop(): void;
}

export const platforms: Record<string, (run: Run) => Harness> = {
  "telegram-poll": telegramPoll,
  "telegram-webhook": telegramWebhook,
  native,
  weixin,
  "qq-gateway": qqGateway,
  "qq-webhook": qqWebhook,
  dingtalk,
  "dingtalk-cards": dingtalkCards,
  "lark-socket": larkSocket,
  "lark-webhook": larkWebhook,
  "nextcloud-talk": nextcloudTalk,
};
