import { startTurnpike } from "../../support/turnpike.ts";
import { userId } from "../stage.ts";
import type { Subject } from "./subject.ts";

/** One channel, and only the settings that have no default or that the scenario needs. */
function settings({ telegram, model, native, settings: { agent, channel, ...sections } }) {
  const access = { agent: "assistant", admins: [String(userId(0))], allow_users: ["*"], ...channel };
  return {
    ...sections,
    models: { local: { base_url: model.url } },
    agents: { assistant: { model: "local", ...agent } },
    channels: native
      ? { api: { type: "native", secret: native.secret, reply_url: native.replyUrl, ...access } }
      : { tg: { type: "telegram", token: telegram.token, api_url: telegram.url, ...access } },
  };
}

export function turnpike(executable: string): Subject {
  return {
    name: "Turnpike",
    patienceMs: 90_000,
    start(stage) {
      const server = startTurnpike({ executable, config: settings(stage), folder: stage.folder, wrap: stage.wrap });
      return Object.assign(server, { output: () => server.logs.map(({ message }) => message) });
    },
  };
}
