// Every field is a fixed word, a number or a keyed fingerprint, so a report can go into a public log.

export const VIOLATIONS = {
  "config-unreadable": "the config cannot be read",
  "config-invalid": "the config has a mistake, which `turnpike check` names",
  "unknown-channel-type": "--channel-type is no type of channel",
  "no-channels": "no channel is enabled",
  "channel-without-agent": "a channel has neither an agent nor a link",
  "channel-unusable": "a channel's adapter does not load, or it lacks a public_url",
  "channel-count": "the number of channels differs",
  "agent-count": "the number of agents differs",
  "group-count": "the number of groups differs",
  "link-count": "the number of links differs",
  "admins-missing": "a channel has no admin",
  "credential-missing": "a secret is missing, malformed or cannot be read",
  "group-allowlist-open": "a channel admits every group",
  "linked-chat-not-allowed": "a linked chat is one that its channel does not admit",
  "database-missing": "there is no database",
  "database-unreadable": "the database cannot be read",
  "database-format": "the database is not in this version's format",
  "no-answered-traffic": "a channel has no agent's answer that was delivered",
  "internal-error": "the check itself failed",
} as const;

export interface Violation {
  code: keyof typeof VIOLATIONS;
  /** The channel's fingerprint. */
  channel?: string;
  /** In the config. */
  line?: number;
  expected?: number;
  actual?: number;
}

export type Counts = Record<"channels" | "agents" | "groups" | "links", number>;
export type Tally = Record<string, number>;

export interface Traffic {
  messages: number;
  /** Turns in which an agent replied, and from which something was sent. */
  answered: number;
  turns: Tally;
  deliveries: Tally;
  refusals: Tally;
  requests: Tally;
}

export interface ChannelReport {
  /** Of its name. */
  fingerprint: string;
  /** A built-in type, or `third-party`. */
  type: string;
  admins: number;
  users: number;
  groups: number;
  links: number;
  /** Of who is admitted, blocked and admin, and of which agent each chat has. */
  access: string;
  traffic?: Traffic;
}

export interface Report {
  ok: boolean;
  /** Fingerprints under a random key cannot be compared with another run's. */
  key: "given" | "random";
  /** Absent if the config cannot be used. */
  counts?: Counts;
  /** The channels by state, disabled ones too. */
  statuses?: Tally;
  channels: ChannelReport[];
  violations: Violation[];
}
