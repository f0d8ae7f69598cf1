// Settings that lead to a sender who would always be refused. The rules themselves are those of the inbox.
import type { Conversation, Sender } from "../contract/index.ts";
import { type AccessRefusal, type AccessRules, checkAccess } from "../inbox/access.ts";
import { isProgram } from "./features/external-agents.ts";
import type { Finding } from "./findings.ts";
import type { ScheduleSettings, Settings } from "./schema.ts";
import { header } from "./suggest.ts";

/** External agents that nobody on a channel can reach. */
export function* unreachedAgents({ agents, channels, links }: Settings): Generator<Finding> {
  for (const [name, channel] of Object.entries(channels)) {
    if (!channel.enabled || channel.admins.length > 0) continue;
    const own = links.filter((link) => link.channel === name);
    for (const agent of new Set([channel.agent ?? [], own.map((link) => link.agent)].flat())) {
      if (!isProgram(agents[agent]) || own.some((link) => link.agent === agent && link.allow_users?.length)) continue;
      yield {
        path: ["channels", name],
        message: `has no admins, so nobody there reaches the external agent ${agent}`,
        cure: 'Add admins = ["ID"] to it, or give a [[links]] entry for that agent allow_users = ["ID"].',
      };
    }
  }
}

/** Schedules whose prompt could never reach an agent. */
export function* refusedSchedules(settings: Settings): Generator<Finding> {
  for (const [index, schedule] of settings.schedules.entries()) {
    const refusal = schedule.prompt === undefined ? undefined : refusalOf(settings, schedule);
    const cure = refusal && cureFor(refusal, schedule);
    if (cure) yield { path: ["schedules", index], message: "has a prompt whose sender its chat does not admit", cure };
  }
}

function refusalOf({ agents, channels, links }: Settings, schedule: ScheduleSettings): AccessRefusal | undefined {
  const { channel: name, user, group } = schedule;
  const channel = channels[name];
  if (!channel?.enabled) return undefined;
  const rules: AccessRules = { links, agents: new Map(Object.entries(agents)) };
  const sender: Sender = user === undefined ? { id: "", role: "anonymous" } : { id: user };
  // A private chat's id need not be its user's, so it may be any linked chat that is not known as a group.
  const linked = links.filter((link) => link.channel === name && !channel.allow_groups.includes(link.chat));
  const places: Conversation[] =
    group === undefined
      ? [sender.id, ...linked.map(({ chat }) => chat)].map((chat) => ({ chat, kind: "private" }))
      : [{ chat: group, kind: "group" }];
  const refusals = places.map((conversation) => {
    const access = checkAccess(rules, { ...channel, name }, { sender, conversation }, [conversation.chat]);
    return "refusal" in access ? access.refusal : undefined;
  });
  return refusals.includes(undefined) ? undefined : refusals[0];
}

/** None for a block, since no schedule may keep one from coming into force. */
function cureFor(refusal: AccessRefusal, { channel, user, group }: ScheduleSettings): string | undefined {
  const table = header("channels", channel);
  const cures: Partial<Record<AccessRefusal, string>> = {
    "user-not-allowed": `Add ${JSON.stringify(user)} to allow_users under ${table}, or remove the schedule.`,
    "group-not-allowed": `Add ${JSON.stringify(group)} to allow_groups under ${table}, or remove the schedule.`,
    "no-link": `Set agent under ${table}, or add a [[links]] entry for the chat.`,
    "not-in-link": "Set its user to an admin, or to someone in allow_users of the chat's [[links]] entry.",
  };
  return cures[refusal];
}
