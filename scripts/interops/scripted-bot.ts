// Turnpike between a simulated Telegram and a simulated model, for checks that must decide what the model says.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { modelSimulator } from "../../test/simulators/model.ts";
import { telegramSimulator } from "../../test/simulators/telegram.ts";
import { prepareTurnpike } from "../support/turnpike.ts";
import { waitFor } from "../support/wait.ts";

export const ADMIN = "5001";

/** `files` are written beside the config, and `sections` go into it. */
export async function startScriptedBot({ executable, use }, { agent, files = {}, vision, ...sections } = {}) {
  const tg = telegramSimulator();
  const model = modelSimulator({ contextTokens: 16_384, vision });
  use({ [Symbol.dispose]: tg.stop });
  use({ [Symbol.asyncDispose]: model.stop });
  const channel = { type: "telegram", token: "env:TELEGRAM_TOKEN", api_url: tg.url, chat_sends_per_minute: 60_000 };
  const config = {
    ...sections,
    models: { local: { base_url: model.url } },
    agents: { assistant: { model: "local", ...agent } },
    channels: { tg: { ...channel, agent: "assistant", admins: [ADMIN] } },
  };
  const turnpike = use(prepareTurnpike({ executable, config, env: { TELEGRAM_TOKEN: tg.token } }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(turnpike.folder, name), content);
  await turnpike.start();

  return {
    tg,
    model,
    turnpike,
    say: (fields) => tg.say({ from: ADMIN, ...fields }),
    /** The first of the bot's messages whose text matches, once there is one. */
    shown: (pattern) =>
      waitFor(`${pattern} in the chat`, () => tg.messages(ADMIN).find(({ text }) => pattern.test(text))),
    /** Has the model make this call when it is next asked. */
    willCall: (name, input = {}) => model.next(() => ({ calls: [{ name, input }] })),
    /** The newest tool result that the model has been sent. */
    result: () => model.requests.at(-1).body.messages.findLast(({ role }) => role === "tool").content,
  };
}
