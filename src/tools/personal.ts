import type { McpConfig } from "../config/config.ts";
import { parseOwner } from "../config/features/requests.ts";
import { isTable } from "../config/tables.ts";
import type { Gateway } from "../gateway.ts";
import { findAccount } from "../people/accounts.ts";
import { isPerson, type Need, obstacleToAsking } from "../requests/asking.ts";
import type { Credential } from "../requests/credentials.ts";
import { isPrivateChatOf, privateLink } from "../requests/places.ts";
import { oneLine, shorten } from "../runtime/text.ts";
import type { LinkedTurn } from "../turn/turn.ts";
import type { ToolContext } from "./built-in.ts";
import type { Hold } from "./holds.ts";
import type { Arguments, Tool, ToolResult, ToolSpec } from "./tool.ts";

type TurnTool = Tool<ToolContext>;

/** The credential that a call in this turn may use, or why it is held. */
type Access = { server: McpConfig; credential: Credential } | Hold;

const LONGEST_SUMMARY = 200;

/**
 * The one tool that stands for a server to which each person signs in. What such a server offers depends on who asks,
 * so it is told as a result, and the prompt is the same for everyone, before and after they sign in.
 */
export function personalTool(name: string, server: string, wanted: readonly string[]): TurnTool {
  const named = wanted.flatMap((entry) => (entry.startsWith(`${server}/`) ? entry.slice(server.length + 1) : []));
  const only = wanted.includes(server) ? undefined : named;
  const answering = (result: ToolResult): TurnTool => ({ ...tool, run: async () => result });
  const tool: TurnTool = {
    name,
    description: `Run a tool of ${server}. Without a tool, list them with their inputs.`,
    parameters: {
      type: "object",
      properties: { tool: { type: "string", ...(only && { enum: only }) }, input: { type: "object" } },
    },
    source: server,
    readOnly: true,
    hold: (context) => holdIn(accessTo(server, context)),
    // The credential has come only since the call was looked at.
    run: async () => ({ text: "Not run. Make the call again.", failed: true }),
    async narrow(given, context) {
      const access = accessTo(server, context);
      if (!("credential" in access)) return { tool, input: given };
      const servers = await context.gateway.credentials.servers();
      const { specs, ...failure } = await servers.list(access.credential, access.server, context.signal);
      if (!specs) return { tool: answering(failure), input: given };
      const offered = specs.filter((spec) => only?.includes(spec.name) ?? true);
      const spec = offered.find((spec) => spec.name === given.tool);
      const input = given.input ?? {};
      if (spec && isTable(input)) return { tool: oneOf(tool, spec), input: input as Arguments };
      const lists = !given.tool || (!spec && given.tool === "list");
      const fault = spec ? "The input must be an object. " : lists ? "" : "There is no such tool. ";
      const text = [`${fault}Call ${name} with one of these as its tool:`, ...offered.map(lineOf)].join("\n");
      return { tool: answering({ text, failed: !lists }), input: given };
    },
  };
  return tool;
}

/** Hooks, approvals and receipts know it as they would any server's tool. */
function oneOf(whole: TurnTool, { name, parameters }: ToolSpec): TurnTool {
  return {
    ...whole,
    source: `${whole.source}/${name}`,
    readOnly: false,
    async run(input, context) {
      const access = accessTo(whole.source, context);
      if (!("credential" in access)) return { text: access.text, failed: true, unauthorized: true };
      const servers = await context.gateway.credentials.servers();
      const result = await servers.call(access.credential, access.server, { name, input }, context.signal);
      if (!result.failed || result.uncertain || result.unauthorized) return result;
      return { ...result, text: `${result.text}\nThe schema of its input: ${JSON.stringify(parameters)}` };
    },
  };
}

/** Whole schemas would not fit a small context, so one is given only with a failure. */
function lineOf({ name, description, parameters }: ToolSpec): string {
  const { properties, required } = parameters;
  const keys = Object.entries(isTable(properties) ? properties : {}).map(([key, schema]) => {
    const type = isTable(schema) && typeof schema.type === "string" ? `: ${schema.type}` : "";
    return `${key}${Array.isArray(required) && required.includes(key) ? "" : "?"}${type}`;
  });
  return `${name}(${keys.join(", ")}): ${shorten(oneLine(description), LONGEST_SUMMARY)}`;
}

function holdIn(access: Access): Hold | undefined {
  return "credential" in access ? undefined : access;
}

/** The subject follows from the config and the turn's actor alone. No other account's credential is ever looked at. */
function accessTo(name: string, { gateway, turn }: ToolContext): Access {
  const { store, credentials } = gateway;
  const { address, actor, notices } = turn;
  // As it is now, since a turn may outlast a reload.
  const server = gateway.config().mcp.get(name);
  if (!server?.sign_in) return { text: "Not run: the tool's server is no longer configured." };
  const asker = { channel: address.channel.name, sender: actor.id };
  const owner = parseOwner(server.owner ?? "");
  const subject = owner ?? asker;
  const own = isPerson(turn) && Bun.deepEquals(subject, asker);
  if (!own && !owner) return { text: "Not run: it needs a person's own account, and the sender is not one person." };

  const account = own ? actor.account : findAccount(store, subject.channel, subject.sender)?.id;
  const credential = account === undefined ? undefined : credentials.find(account, server);
  const mayRunHere = !own || isPrivateChatOf(store, address.conversation.id, actor.id);
  if (credential && mayRunHere) return { server, credential };

  const need: Need = { server: name, subject, own, met: credential !== undefined };
  const ask = { kind: "credential", need } as const;
  const reachable = own ? mayRunHere || canMove(gateway, turn) : canAskOwner(gateway, need);
  if (credential && reachable) return { text: "Not run here: they are answered in private.", ask };
  if (credential) return { text: "Not run: it uses the person's own account, so it works only in a private chat." };

  const lack = own ? `the person has not signed in to ${name}` : `the owner of ${name} has not signed in`;
  const say = notices.approval.signIn;
  if (server.if_missing === "degrade") {
    return {
      text: `Not run: ${lack}. Go on without it.${own ? ` They can send /auth login ${name} in private.` : ""}`,
    };
  }
  if (server.if_missing === "ask" && reachable && !obstacleToAsking(gateway, turn, "credential"))
    return { text: `Not run yet: ${lack}.`, ask };
  return { text: `Not run: ${lack}.`, denial: own ? say.required(name) : say.ownerRequired(name) };
}

/** Whether the same agent can take a group's question up in the actor's private chat. */
function canMove(gateway: Gateway, { address, actor, agent }: LinkedTurn): boolean {
  return address.conversation.kind === "group" && privateLink(gateway, address.channel, actor)?.agent === agent;
}

function canAskOwner(gateway: Gateway, { subject }: Need): boolean {
  const channel = gateway.channels.live(subject.channel);
  return channel !== undefined && privateLink(gateway, channel, { id: subject.sender }) !== undefined;
}
