import type { ChannelConfig } from "../config/config.ts";
import type { Gateway } from "../gateway.ts";
import { oneLine } from "../runtime/text.ts";
import type { Store } from "../store/store.ts";
import { label } from "../turn/labels.ts";
import { type Account, accountsOf } from "./accounts.ts";
import { accountIds } from "./directory.ts";
import { tell } from "./telling.ts";

/** On Turnpike's own channels no platform vouches for a sender: whoever holds the secret or a sign-in is any of them. */
export function allowsLinking(channel: ChannelConfig | undefined): boolean {
  return channel !== undefined && (channel.allow_linking ?? channel.definition.manifest.status !== "built-in");
}

/** How people and the operator name an account. No channel's name has a colon. */
export function handleOf({ channel, sender }: Pick<Account, "channel" | "sender">): string {
  return `${channel}:${sender}`;
}

export function describeAccount(account: Pick<Account, "channel" | "sender" | "name">): string {
  return `${oneLine(handleOf(account))}${account.name ? ` (${label(account.name)})` : ""}`;
}

/** Makes one person of two, and tells all accounts but the `joiner`. Call inside a write. */
export function link(gateway: Gateway, joiner: Account, issuer: Account): void {
  const { store } = gateway;
  const [joining, joined] = [accountsOf(store, joiner.id), accountsOf(store, issuer.id)];
  // One of them has been erased meanwhile.
  if (joining.length === 0 || joined.length === 0) return;
  makePerson(store, [...joining, ...joined]);
  const others = joining.filter(({ id }) => id !== joiner.id);
  tell(gateway, joined, ({ identity }) => identity.linkedElsewhere(joining.map(describeAccount)));
  tell(gateway, others, ({ identity }) => identity.linkedElsewhere(joined.map(describeAccount)));
}

/** Has an account stand alone again, and tells all but the `asker`. False if it already does. Call inside a write. */
export function unlink(gateway: Gateway, account: number, asker?: number): boolean {
  const { store, memories, identities } = gateway;
  const all = accountsOf(store, account);
  const leaving = all.find(({ id }) => id === account);
  const staying = all.filter((other) => other !== leaving);
  if (!leaving || staying.length === 0) return false;
  makePerson(store, [leaving]);
  makePerson(store, staying);
  memories.separate(account, accountIds(staying));
  const others = all.filter(({ id }) => id !== asker);
  tell(gateway, others, ({ identity }) => identity.unlinked(describeAccount(leaving)));
  // A code that was fetched while they were linked would let the one that left come back.
  store.afterCommit(async () => (await identities.codes()).revoke(accountIds(all)));
  return true;
}

/** A person has the number of their oldest account, so no two ever have the same. */
function makePerson(store: Store, accounts: Account[]): void {
  const ids = new Set(accountIds(accounts));
  const person = ids.size > 1 ? Math.min(...ids) : null;
  for (const id of ids) store.run("UPDATE accounts SET person = ? WHERE id = ?", person, id);
}
