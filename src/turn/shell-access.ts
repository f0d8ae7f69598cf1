// An external agent has a shell, so who may drive it, and whose words it is given, follow the config in force.
import { OPERATOR, TERMINAL, WEB } from "../channels/built-in.ts";
import type { Channels } from "../channels/channels.ts";
import { isExternalAgent } from "../config/features/external-agents.ts";
import { type AccessRefusal, checkAccess, checkChannelAccess, isAdmin, isNamedIn, linkOf } from "../inbox/access.ts";
import { chatIds } from "../inbox/conversations.ts";
import type { Heard } from "../inbox/heard.ts";
import { reachesAgent } from "../inbox/messages.ts";
import { accountsOf, findAccount } from "../people/accounts.ts";
import type { Services } from "../runtime/services.ts";
import type { Store } from "../store/store.ts";
import type { Turn } from "./turn.ts";

/** The senders of what Turnpike itself notes for an agent: requests that were not run, and schedules. */
const OWN_SENDERS = ["system", "@scheduler"];

/** The external agent that a turn's messages go to, if they go to one. */
export function externalAgentOf(store: Store, { config, address, messages }: Turn): string | undefined {
  const { name } = address.channel;
  const channel = config.channels.get(name);
  if (!channel || !reachesAgent(messages[0].route)) return undefined;
  const link = linkOf(config, channel, address.conversation, chatIds(store, name, address.conversation));
  return link && isExternalAgent(config, link.agent) ? link.agent : undefined;
}

/** Why the actor of a running turn may no longer drive its external agent, if it has one and they may not. */
export function revocationOf({ store, config }: Services, channels: Channels, turn: Turn): AccessRefusal | undefined {
  const agent = externalAgentOf(store, turn);
  if (agent === undefined) return undefined;
  const { channel: former, conversation } = turn.address;
  // It may have been renamed. Where none runs, nobody could say /stop.
  const channel = channels.live(former.name) ?? channels.all().find((one) => one.isLive() && one.bot === former.bot);
  if (!channel) return "no-link";
  const ids = chatIds(store, channel.name, conversation);
  const access = checkChannelAccess(config(), channel.config, { sender: turn.actor, conversation }, ids);
  if ("refusal" in access) return access.refusal;
  const named = access.link.agent === agent && isNamedIn(access.link, turn.actor);
  return named || isAdmin(channel.config, turn.actor) ? undefined : "not-in-link";
}

interface Gate {
  admits(sender: string): boolean;
  /** All whom the config names and admits. */
  named(): string[];
  /** Set where every member is admitted: those who are not. */
  allBut: string[] | undefined;
}

/** Undefined where the agent may be given anyone's words. */
function gateOf({ store, config }: Services, turn: Turn): Gate | undefined {
  const { agent = "", address } = turn;
  if (!isExternalAgent(turn.config, agent)) return undefined;
  const { conversation } = address;
  const inForce = config().channels.has(address.channel.name) ? config() : turn.config;
  const channel = inForce.channels.get(address.channel.name) ?? address.channel.config;
  const ids = chatIds(store, channel.name, conversation);
  const link = linkOf(inForce, channel, conversation, ids);
  if (link?.overhear) return undefined;
  const listed = link?.allow_users ?? [];
  const admits = (id: string): boolean =>
    "link" in checkAccess(inForce, channel, { sender: { id }, conversation }, ids);
  return {
    admits,
    named: () => [...channel.admins, ...listed].filter(admits),
    allBut: conversation.kind === "group" && listed.includes("*") ? channel.block_users : undefined,
  };
}

/** Of talk, an external agent gets only its actor's, and of injected context what admitted people or Turnpike gave. */
export function hearable<Item extends Heard & { id: number }>(services: Services, turn: Turn, heard: Item[]): Item[] {
  const gate = heard.length > 0 && gateOf(services, turn);
  if (!gate) return heard;
  // A person may have such an id too, but their words come with a platform's message.
  const isOwn = ({ id, sender }: Item): boolean =>
    OWN_SENDERS.includes(sender.id) &&
    services.store.get("SELECT 1 FROM heard WHERE id = ? AND platform_id IS NULL", id) !== undefined;
  return heard.filter(
    (item) => item.sender.id === turn.actor.id || (item.injected && (isOwn(item) || gate.admits(item.sender.id))),
  );
}

/** Whose memories an external agent may be given. */
export interface Authors {
  accounts: number[];
  /** If set, also every sender on the turn's channel but these. */
  allBut: string[] | undefined;
}

/** The operator and the people whom the link admits, by any of their accounts. Undefined if there is no such limit. */
export function authorsFor(services: Services, turn: Turn): Authors | undefined {
  const gate = gateOf(services, turn);
  if (!gate) return undefined;
  const { store } = services;
  const found = [
    ...[TERMINAL, WEB].map((channel) => findAccount(store, channel, OPERATOR)),
    ...gate.named().map((sender) => findAccount(store, turn.address.channel.name, sender)),
  ];
  const accounts = [turn.actor.account, ...found.flatMap((account) => account?.id ?? [])];
  return {
    accounts: accounts.flatMap((account) => accountsOf(store, account).map(({ id }) => id)),
    allBut: gate.allBut,
  };
}
