import { resolve } from "node:path";
import { addAccount, checkAccount, listAccounts, removeAccount, resetToken } from "../relay/server/accounts.ts";
import { openRelayStore } from "../relay/server/database.ts";
import { systemClock } from "../runtime/clock.ts";
import { codeOf, messageOf, OperatorError } from "../runtime/errors.ts";
import type { Store } from "../store/store.ts";
import { printJson } from "./print.ts";

export interface AccountOptions {
  dataDir: string;
  label?: string;
  json?: boolean;
}

export async function add(name: string, options: AccountOptions): Promise<void> {
  checkAccount(name, options.label);
  const account = await withStore(options, (store) => addAccount(store, systemClock.now(), name, options.label), true);
  if (options.json) return printJson(account);
  console.error(`Added ${name}, whom guests see as "${account.label}".`);
  if (account.visits > 0) console.error(`This name is already on the access list of ${rooms(account.visits)}.`);
  printToken(account.token);
}

export async function list(options: AccountOptions): Promise<void> {
  const accounts = await withStore(options, listAccounts);
  if (options.json) return printJson(accounts);
  if (accounts.length === 0) console.log("There are no accounts. `turnpike relay account add NAME` makes one.");
  const width = Math.max(...accounts.map(({ name }) => name.length));
  for (const { name, label, owns, visits } of accounts)
    console.log(`${name.padEnd(width)}  "${label}", shares ${rooms(owns)}, guest in ${rooms(visits)}`);
}

export async function remove(name: string, options: AccountOptions): Promise<void> {
  const account = await withStore(options, (store) => removeAccount(store, name));
  if (options.json) return printJson(account);
  console.log(`Removed ${name}, who shared ${rooms(account.owns)}.`);
  console.log("The name cannot be added again.");
}

export async function reset(name: string, options: AccountOptions): Promise<void> {
  const account = await withStore(options, (store) => resetToken(store, name));
  if (options.json) return printJson(account);
  console.error(`The old token of ${name} no longer works.`);
  printToken(account.token);
}

/** Only the token goes to standard output, so that it can be piped. */
function printToken(token: string): void {
  console.error("Its token, which is shown only now, goes in `token` under [relays.NAME]:");
  console.log(token);
}

function rooms(count: number): string {
  return `${count} ${count === 1 ? "room" : "rooms"}`;
}

async function withStore<T>(
  options: AccountOptions,
  use: (store: Store) => T | Promise<T>,
  create = false,
): Promise<T> {
  const store = openRelayStore(resolve(options.dataDir), systemClock, { create });
  try {
    return await use(store);
  } catch (error) {
    if (!codeOf(error).startsWith("SQLITE_")) throw error;
    throw new OperatorError(`Cannot use the relay's database: ${messageOf(error)}. Nothing was changed.`);
  } finally {
    store.close();
  }
}
