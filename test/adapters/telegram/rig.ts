import { definitions } from "../../../adapters/index.ts";
import { adapterRig } from "../../../kit/index.ts";
import { telegramSimulator } from "../../simulators/telegram.ts";

export const telegram = definitions.find(({ type }) => type === "telegram");
export const WEBHOOK = { mode: "webhook", webhook_secret: "tp_Test-01" };
export const MIRA = 5001;
export const GROUP = -1001234567890;

export async function telegramRig(keep, settings = {}, { tg = keep(telegramSimulator()), ...options } = {}) {
  const rig = keep(await adapterRig(telegram, { token: tg.token, api_url: tg.url, ...settings }, options));
  const callsTo = (method) => tg.calls.filter((call) => call.method === method).map(({ params }) => params);
  return { tg, rig, adapter: rig.adapter, callsTo };
}
