import { allMedia } from "../../src/contract/helpers/index.ts";
import {
  type Adapter,
  type AdapterContext,
  type Capabilities,
  type Payload,
  PlatformError,
  type PlatformEvent,
  type Verified,
} from "../../src/contract/index.ts";
import { Account, hasAccount } from "./account.ts";
import { Bot } from "./bot.ts";
import type { Settings } from "./definition.ts";
import { diagnose } from "./diagnose.ts";
import { Inbound } from "./inbound.ts";
import { talkDialect } from "./markup.ts";
import { Server } from "./server.ts";
import { isSigned } from "./signature.ts";

function capabilitiesOf(settings: Settings): Capabilities {
  return {
    dialect: talkDialect,
    textLimit: { size: settings.max_characters, unit: "codepoints", countsMarkup: true },
    streaming: "buffered",
    media: hasAccount(settings) ? allMedia(settings.max_upload_bytes) : undefined,
    threads: true,
  };
}

export function createAdapter(settings: Settings, context: AdapterContext): Adapter {
  const server = new Server(settings, context);
  const bot = new Bot(settings, server);
  const account = new Account(settings, server);
  const inbound = new Inbound(settings);
  const capabilities = capabilitiesOf(settings);

  function signedIn(): Account {
    if (hasAccount(settings)) return account;
    throw new PlatformError("fatal", "a Talk bot cannot handle files alone", { cure: "Set user and app_password." });
  }

  function eventsOf(text: string): PlatformEvent[] {
    try {
      return inbound.translate(JSON.parse(text));
    } catch {
      // The parsers' own errors quote the payload.
      context.log.warn("skipped a webhook request that could not be understood", { characters: text.length });
      return [];
    }
  }

  function parse({ text }: Verified): Payload {
    const events = eventsOf(text);
    for (const event of events) {
      if (event.type === "member" && event.change === "joined") server.resume(event.conversation.chat);
    }
    // Talk counts a 204 as a failure.
    return { events, acknowledge: () => new Response(null, { status: 200 }) };
  }

  return {
    // Talk tells a server's bots apart by their secrets, and a bot has no way to ask for its id.
    botId: Bun.CryptoHasher.hash("sha256", `bot id ${settings.secret}`, "hex").slice(0, 16),
    capabilities: () => capabilities,
    webhook: { verify: isSigned, parse },
    translate: (payload) => inbound.translate(payload),

    async send(to, message, signal) {
      if (message.attachment) await signedIn().share(to, message, message.attachment, signal);
      else await bot.send(to, message, signal);
      return {};
    },

    react: (conversation, messageId, on, signal) => bot.react(conversation, messageId, on, signal),
    download: async (reference, signal) => signedIn().download(reference, signal),
    diagnose: (signal) => diagnose({ settings, server, bot, account }, signal),
    links({ chat }, messageId) {
      const room = `${settings.base_url}/index.php/call/${encodeURIComponent(chat)}`;
      return { browser: messageId ? `${room}#message_${encodeURIComponent(messageId)}` : room };
    },
  };
}
