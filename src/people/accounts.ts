import type { Config } from "../config/config.ts";
import type { Sender } from "../contract/index.ts";
import { HOUR } from "../runtime/clock.ts";
import type { Services } from "../runtime/services.ts";
import { shorten } from "../runtime/text.ts";
import type { Store } from "../store/store.ts";

/** A sender on one channel. What a person stores belongs to the account that stored it, so unlinking moves nothing. */
export interface Account {
  id: number;
  channel: string;
  sender: string;
  name: string | null;
  person: number | null;
  timezone: string | null;
  seen_at: number;
}

const LONGEST_NAME = 200;

export function findAccount(store: Store, channel: string, sender: string): Account | undefined {
  return store.get("SELECT * FROM accounts WHERE channel = ? AND sender = ?", channel, sender);
}

export function accountById(store: Store, id: number): Account | undefined {
  return store.get("SELECT * FROM accounts WHERE id = ?", id);
}

/** Creates the account if it is new, and returns its id. Most calls write nothing. Call inside a write. */
export function touchAccount({ store, clock }: Services, channel: string, sender: Sender): number {
  const known = findAccount(store, channel, sender.id);
  const name = sender.name ? shorten(sender.name, LONGEST_NAME) : (known?.name ?? null);
  const now = clock.now();
  if (!known) {
    const sql = "INSERT INTO accounts (channel, sender, name, seen_at) VALUES (?, ?, ?, ?)";
    return store.run(sql, channel, sender.id, name, now).id;
  }
  if (name !== known.name || now - known.seen_at >= HOUR)
    store.run("UPDATE accounts SET name = ?, seen_at = ? WHERE id = ?", name, now, known.id);
  return known.id;
}

/** All the accounts that are proven to be this one's person, itself among them, oldest first. */
export function accountsOf(store: Store, account: number): Account[] {
  const sql =
    "SELECT * FROM accounts WHERE id = ?1 OR person = (SELECT person FROM accounts WHERE id = ?1) ORDER BY id";
  return store.all(sql, account);
}

/** The person's own zone, else the server's. Undefined stands for the host's. */
export function timezoneOf(store: Store, { server }: Config, account: number): string | undefined {
  const accounts = accountsOf(store, account);
  const own = accounts.find(({ id }) => id === account)?.timezone;
  return own ?? accounts.find(({ timezone }) => timezone)?.timezone ?? server.timezone;
}

/** As much of an account as names it to the operator. */
export type Who = Pick<Account, "id" | "channel" | "sender" | "name">;

export function whoIs(account: Account | undefined): Who | undefined {
  return account && { id: account.id, channel: account.channel, sender: account.sender, name: account.name };
}
