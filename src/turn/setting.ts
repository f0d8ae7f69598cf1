import type { Agent, Situation } from "../agents/agent.ts";
import { SILENCE } from "../agents/written-calls.ts";
import { isExternalAgent } from "../config/features/external-agents.ts";
import type { Gateway } from "../gateway.ts";
import type { Tool } from "../tools/tool.ts";
import { specOf } from "../tools/toolbox.ts";
import type { Binding, Window } from "./sessions.ts";
import type { LinkedTurn } from "./turn.ts";

const MAY_BE_SILENT = `This is a group chat. If a message needs no answer from you, reply with just ${SILENCE}.`;
const ONLY_SENDS = "Here nobody sees what you write. To say anything, your answer too, call";

/** It keeps and shortens its own history, and has no model that Turnpike could ask aside. */
function externalAgent(gateway: Gateway, turn: LinkedTurn, binding: Binding): Agent {
  return {
    async run(request) {
      const { ExternalTurn } = await import("../agents/acp/external-turn.ts");
      return new ExternalTurn(gateway, turn, binding, request).run();
    },
    summarize: async () => undefined,
    judge: async () => false,
    shareBytes: async () => turn.config.tools.max_result_bytes,
  };
}

export function agentFor(gateway: Gateway, turn: LinkedTurn, binding: Binding): Agent | undefined {
  const { config, agent, address } = turn;
  if (isExternalAgent(config, agent)) return externalAgent(gateway, turn, binding);
  return gateway.agents.create(config, {
    model: binding.model,
    visionModel: config.agents.get(agent)?.vision_model ?? address.channel.config.vision_model,
  });
}

/** It depends only on the config and the kind of chat, so it is the same for every turn of a session. */
export function systemPrompt({ config, agent, link, address }: LinkedTurn): string {
  const hearsAll = address.conversation.kind === "group" && link.respond !== "mentions";
  const sender = isExternalAgent(config, agent) ? "Turnpike's send" : "send_message";
  const manner = link.reply === "explicit" ? `${ONLY_SENDS} ${sender}.` : hearsAll && MAY_BE_SILENT;
  return [config.agents.get(agent)?.prompt, link.prompt, manner].filter(Boolean).join("\n\n");
}

export function askerOf({ address, actor, signal, meter }: LinkedTurn): Pick<Situation, "actor" | "signal" | "onUse"> {
  return { actor: `${address.channel.name}/${actor.id}`, signal, onUse: meter.add };
}

export function situationOf({ media }: Gateway, turn: LinkedTurn, window: Window, tools: Tool<never>[]): Situation {
  return {
    ...askerOf(turn),
    prompt: systemPrompt(turn),
    tools: tools.map(specOf),
    summary: window.summary,
    history: window.entries,
    image: (id) => media.image(turn.address.conversation.id, id),
  };
}
