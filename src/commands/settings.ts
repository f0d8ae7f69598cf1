import * as z from "zod";
import { isExternalAgent } from "../config/features/external-agents.ts";
import { workspaceOf } from "../tools/workspace.ts";
import { bindingOf, chooseModel } from "../turn/sessions.ts";
import { type LinkedTurn, notice } from "../turn/turn.ts";
import { usedIn } from "../turn/usage.ts";
import { command, type Family, refuse, simple } from "./command.ts";

const external = (): Promise<typeof import("../agents/acp/model-commands.ts")> =>
  import("../agents/acp/model-commands.ts");

function mayChangeModel({ actor, link }: LinkedTurn): boolean {
  return actor.admin || link.allow_model_change;
}

export const model: Family = {
  "": command({
    description: "Show this chat's model, or change it to `name`.",
    input: z.object({ name: z.string().optional() }),
    usage: "[NAME]",
    fromWords: (name) => ({ name }),
    confirm: ({ name }, turn) => Boolean(name) && mayChangeModel(turn),
    async run(gateway, turn, { name: argument }) {
      const { store } = gateway;
      const { notices, config } = turn;
      if (argument && !mayChangeModel(turn)) return refuse("admins-only", notices.adminsOnly);
      if (isExternalAgent(config, turn.agent)) return (await external()).model(gateway, turn, argument);
      const binding = bindingOf(store, turn);
      if (binding.model === undefined) return notice(notices.noModel);
      if (!argument) return notice(notices.currentModel(binding.model));
      const names = [...config.models.keys()];
      const chosen =
        names.find((name) => name === argument) ?? names.find((name) => name.toLowerCase() === argument.toLowerCase());
      if (!chosen && argument.toLowerCase() !== "default") return refuse("bad-input", notices.unknownModel(names));
      const write = (): void => chooseModel(store, binding, chosen ?? null);
      return { ...notice(notices.modelChanged(chosen ?? config.agents.get(turn.agent)?.model ?? "")), write };
    },
  }),
};

export const models = simple("The models.", async (gateway, turn) => {
  if (isExternalAgent(turn.config, turn.agent)) return (await external()).models(gateway, turn);
  const current = bindingOf(gateway.store, turn).model;
  const lines = [...turn.config.models.values()].map(
    ({ name, model }) => `${name === current ? "▸" : "•"} ${name}${model ? ` (${model})` : ""}`,
  );
  return notice(lines.join("\n") || turn.notices.noModel);
});

/** In the config's own words, which need no translation. Nothing here is a secret or an address. */
export const config = simple("This chat's settings.", ({ store }, turn) => {
  const { link, actor, address } = turn;
  const {
    preset,
    show_progress,
    tools,
    auto_approve,
    vision_model = address.channel.config.vision_model,
  } = turn.config.agents.get(turn.agent) ?? {};
  const settings = {
    agent: turn.agent,
    model: bindingOf(store, turn).model,
    // A command line may hold a secret.
    ...(isExternalAgent(turn.config, turn.agent)
      ? { preset, show_progress, overhear: link.overhear }
      : { vision_model, tools, auto_approve }),
    ...(address.conversation.kind === "group" && { respond: link.respond, history: link.history }),
    allow_model_change: link.allow_model_change,
    streaming: address.channel.config.streaming,
    language: turn.config.server.language,
    workspace:
      actor.admin && address.conversation.kind === "private"
        ? workspaceOf(turn.config, turn.agent, address.conversation)
        : undefined,
  };
  const lines = Object.entries(settings).flatMap(([key, value]) =>
    value === undefined ? [] : `${key} = ${JSON.stringify(value)}`,
  );
  return notice(lines.join("\n"));
});

export const usage = simple("The person's use of tokens.", (gateway, turn) => {
  const totals = (own: boolean): Parameters<typeof turn.notices.usage>[0] => ({
    today: usedIn(gateway, turn, "daily", own),
    month: usedIn(gateway, turn, "monthly", own),
  });
  return notice(turn.notices.usage(totals(true), turn.actor.admin ? totals(false) : undefined));
});
