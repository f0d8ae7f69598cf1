// The compiled executable with any of the platforms' channels, each on its simulator.
import { dingtalkDriver } from "../../test/simulators/dingtalk.ts";
import { larkDriver } from "../../test/simulators/lark.ts";
import { modelSimulator } from "../../test/simulators/model.ts";
import { nextcloudTalkDriver } from "../../test/simulators/nextcloud-talk.ts";
import { qqDriver } from "../../test/simulators/qq.ts";
import { telegramSimulator } from "../../test/simulators/telegram.ts";
import { weixinDriver } from "../../test/simulators/weixin.ts";
import { startTurnpike } from "./turnpike.ts";
import { waitFor } from "./wait.ts";

function telegramDriver() {
  const tg = telegramSimulator();
  return {
    channel: { type: "telegram", token: tg.token, api_url: tg.url, bot_sends_per_second: 100_000 },
    ready: tg.polling,
    say: ({ sender, text }) => String(tg.say({ from: Number(sender), text }).chat.id),
    onReply: (listener) =>
      tg.onCall(({ method, params }) => method === "sendMessage" && listener(String(params.chat_id), params.text)),
    stop: tg.stop,
  };
}

export const drivers = {
  telegram: telegramDriver,
  weixin: weixinDriver,
  qq: qqDriver,
  dingtalk: dingtalkDriver,
  lark: larkDriver,
  "nextcloud-talk": nextcloudTalkDriver,
};

/** Resolves once every channel is connected. Each is named after its type. */
export async function startPlatforms(executable, types) {
  const model = modelSimulator({ contextTokens: 128_000 });
  model.respond(({ messages }) => `Answer ${[...messages.at(-1).content.matchAll(/Question (\d+)/g)].at(-1)?.[1]}`);
  const running = Object.fromEntries(types.map((type) => [type, drivers[type]()]));
  const access = { agent: "assistant", allow_users: ["*"], allow_groups: ["*"] };
  const config = {
    models: { local: { base_url: model.url } },
    agents: { assistant: { model: "local" } },
    channels: Object.fromEntries(types.map((type) => [type, { ...running[type].channel, ...access }])),
  };
  const turnpike = startTurnpike({ executable, config });
  const origin = await turnpike.ready;
  const waiting = new Map();
  let asked = 0;
  for (const type of types) {
    running[type].deliverTo?.(origin, type);
    running[type].onReply((chat, text) => waiting.get(/Answer (\d+)/.exec(text)?.[1])?.(chat));
    await waitFor(`${type} to connect`, running[type].ready);
  }

  return Object.assign(turnpike, {
    /** A user, numbered from 0, writes. Resolves once the answer is in that user's chat. */
    async ask(type, user = 0) {
      const [number, sender] = [String(++asked), String(100_001 + user)];
      const { promise, resolve, reject } = Promise.withResolvers();
      const timer = setTimeout(reject, 60_000, new Error(`${type} gave no answer`));
      waiting.set(number, resolve);
      const chat = running[type].say({ chat: sender, sender, text: `Question ${number}` });
      const answeredIn = await promise.finally(() => clearTimeout(timer));
      if (answeredIn !== chat) throw new Error(`${type} answered ${chat} in ${answeredIn}`);
    },
    async [Symbol.asyncDispose]() {
      await turnpike.cleanup();
      await Promise.all([model, ...Object.values(running)].map((peer) => peer.stop()));
    },
  });
}
