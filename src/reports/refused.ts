import { admitsGroup } from "../inbox/access.ts";
import type { Services } from "../runtime/services.ts";

/** A person or a group that wrote, was refused, and would still be. */
export interface RefusedParty {
  channel: string;
  /** The channel's list that would admit it. */
  list: "allow_users" | "allow_groups";
  id: string;
  /** Who last wrote, by their own account. */
  senderName: string | null;
  count: number;
  lastAt: number;
}

const MOST_LISTED = 50;

export function recentlyRefused({ store, config }: Services): RefusedParty[] {
  const parties = store.all<RefusedParty>(
    `SELECT channel, iif(verdict = 'user-not-allowed', 'allow_users', 'allow_groups') AS list,
       iif(verdict = 'user-not-allowed', sender, chat) AS id, sender_name AS senderName, count(*) AS count, max(received_at) AS lastAt
     FROM refusals WHERE verdict IN ('user-not-allowed', 'group-not-allowed') GROUP BY 1, 2, 3 ORDER BY lastAt DESC`,
  );
  const isStillRefused = ({ channel: name, list, id }: RefusedParty): boolean => {
    const channel = config().channels.get(name);
    // A sender who calls themselves "*" must not get everyone admitted by one click.
    if (!channel || id === "*") return false;
    // Whoever has been blocked since is not offered for admission.
    if (channel[list === "allow_groups" ? "block_groups" : "block_users"].includes(id)) return false;
    return list === "allow_groups"
      ? !admitsGroup(channel, [id])
      : ![...channel.admins, ...channel.allow_users].some((listed) => listed === id || listed === "*");
  };
  return parties.filter(isStillRefused).slice(0, MOST_LISTED);
}
