import { bindingOf } from "../turn/sessions.ts";
import { notice } from "../turn/turn.ts";
import { simple } from "./command.ts";
import { commandNames } from "./table.ts";

export const start = simple("The greeting.", (_, { notices }) => notice(notices.greeting));

export const help = simple("The commands that people can type.", (_, { notices }) =>
  notice(commandNames.map((name) => `/${name} - ${notices.commands[name]}`).join("\n")),
);

// With a correction after it, it is no command but a message for the agent.
export const steer = simple("How a person corrects a running answer.", (_, { notices }) => notice(notices.steerUsage));

export const stop = simple(
  "Withdraw the person's earlier work and requests here.",
  async ({ turns, approvals }, turn) => {
    const stopped = await turns.stop(turn);
    const { replies, write } = approvals.withdraw(turn);
    if (stopped) replies.push({ plain: turn.notices.stopped });
    return replies.length > 0 ? { outcome: "replied", replies, write } : notice(turn.notices.nothingToStop);
  },
);

export const status = simple("What the bot is doing.", ({ turns, models, liveConfig, store }, turn) => {
  const { notices, address, agent, actor } = turn;
  const { model } = bindingOf(store, turn);
  const modelQueue = models.status().find(({ name }) => name === model)?.waiting ?? 0;
  const status = notices.status({ agent, model, modelQueue, ...turns.load(address.conversation.id) });
  return notice(actor.admin && liveConfig.refusal ? `${status}\n${notices.configRefused}` : status);
});
