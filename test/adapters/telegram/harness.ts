import { httpFaults } from "../../../kit/harness.ts";
import { telegramSimulator } from "../../simulators/telegram.ts";

const MIRA = 5001;
const GROUP = -1001234567890;
const WEBHOOK = { mode: "webhook", webhook_secret: "tp_Test-01" };

function simulate(settings) {
  const tg = telegramSimulator();
  const withSecret = (secret) => ({ headers: { "x-telegram-bot-api-secret-token": secret }, body: '{"update_id":1}' });
  return {
    settings: { token: tg.token, api_url: tg.url, ...settings },
    secrets: [tg.token.split(":")[1], WEBHOOK.webhook_secret],
    user: String(MIRA),
    say({ text, kind, own }) {
      const place = kind === "group" ? { chat: GROUP, mention: true } : {};
      const message = tg.say({ from: own ? tg.bot.id : MIRA, name: "Mira", text, ...place });
      return { id: String(message.message_id), chat: String(message.chat.id), message };
    },
    redeliver: ({ message }) => tg.redeliver(message),
    sayMalformed: (text) => tg.push({ message: { message_id: text, chat: { id: MIRA, type: "private" }, text } }),
    unacknowledged: tg.pending,
    shown: (chat) => tg.messages(chat).map(({ text }) => text),
    sends: () => tg.calls.filter(({ method }) => method === "sendMessage").length,
    failSend: (fault) => tg.fail("sendMessage", httpFaults[fault]),
    requests: () => ({
      authentic: withSecret("tp_Test-01"),
      forged: [...["tp_test-01", "tp_Test-0", "tp_Test-012", ""].map(withSecret), { body: '{"update_id":1}' }],
    }),
    revoke: tg.revoke,
    down: tg.down,
    stop: tg.stop,
  };
}

export default [
  { name: "Telegram by long poll", receives: "listen", simulate: () => simulate({}) },
  { name: "Telegram by webhook", receives: "webhook", simulate: () => simulate(WEBHOOK) },
];
