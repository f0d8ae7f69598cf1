import type { AskedCall } from "../requests/asking.ts";
import type { ToolContext } from "./built-in.ts";
import type { Arguments, Tool } from "./tool.ts";

/** Why a call does not run now. With neither `ask` nor `denial`, the agent goes on without it. */
export interface Hold {
  /** For the model. */
  text: string;
  ask?: Pick<AskedCall, "kind" | "need" | "effect">;
  /** The turn ends, and the chat is told this. */
  denial?: string;
}

/** A tool that can put into words what a call would do, for whoever is asked to confirm it. */
export interface Previewing {
  effectOf?(input: Arguments, context: ToolContext): Promise<string | undefined>;
}

const NEEDS = { approval: "an admin's approval", confirmation: "the person's own confirmation" };

/** The MCP server that a tool belongs to. A built-in one has none. */
export function serverOf({ source }: Pick<Tool, "source">): string | undefined {
  return source.includes("/") ? source.slice(0, source.indexOf("/")) : undefined;
}

/** A credential is checked each time. A call that is `granted` has had its approval or confirmation. */
export async function holdOf(
  tool: Tool<ToolContext> & Previewing,
  input: Arguments,
  context: ToolContext,
  granted: boolean,
): Promise<Hold | undefined> {
  const { gateway, turn } = context;
  const lack = tool.hold?.(context);
  if (lack || granted) return lack;
  const server = serverOf(tool);
  const approved = turn.config.agents.get(turn.agent)?.auto_approve ?? [];
  const unasked = server === undefined || approved.includes(server) || approved.includes(tool.source);
  if (unasked && !(await tool.needsConfirmation?.(input, context))) return undefined;
  const kind = unasked ? "confirmation" : "approval";
  const obstacle = (await import("../requests/asking.ts")).obstacleToAsking(gateway, turn, kind);
  if (obstacle) return { text: `Not run: it needs ${NEEDS[kind]}, and ${obstacle}.` };
  return {
    text: `Not run yet: it needs ${NEEDS[kind]}.`,
    ask: { kind, effect: await tool.effectOf?.(input, context) },
  };
}
