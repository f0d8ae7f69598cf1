import { randomCode } from "../../runtime/codes.ts";
import { OperatorError } from "../../runtime/errors.ts";
import { oneLine } from "../../runtime/text.ts";
import type { Store } from "../../store/store.ts";
import { LONGEST_LABEL, MOST_ACCOUNTS } from "../limits.ts";
import { ACCOUNT_NAME } from "../protocol.ts";

/** An account, as proven by one token. */
export interface Holder {
  name: string;
  tokenHash: string;
}

export interface AccountRow {
  name: string;
  label: string;
  createdAt: number;
  /** How many rooms it shares, and how many are shared with it. */
  owns: number;
  visits: number;
}

const ROWS = `SELECT name, label, created_at AS createdAt,
  (SELECT count(*) FROM rooms WHERE owner = name) AS owns,
  (SELECT count(*) FROM access WHERE account = name) AS visits FROM accounts`;

export function checkAccount(name: string, label?: string): void {
  if (!ACCOUNT_NAME.test(name))
    throw new OperatorError(
      "An account's name has up to 64 lower-case letters, digits, dots, hyphens and underscores, and starts with a letter or digit.",
    );
  if (label !== undefined && (label.trim() === "" || label.length > LONGEST_LABEL || oneLine(label) !== label))
    throw new OperatorError(`A label is one line of 1 to ${LONGEST_LABEL} characters.`);
}

/** The label is what guests see of an owner, so it never defaults to the name. */
export async function addAccount(
  store: Store,
  now: number,
  name: string,
  label = `Owner ${randomCode(4)}`,
): Promise<AccountRow & { token: string }> {
  checkAccount(name, label);
  const token = newToken();
  return store.commit(() => {
    if (store.get("SELECT 1 FROM accounts WHERE name = ?", name))
      throw new OperatorError(`${name} exists already. \`turnpike relay account reset ${name}\` gives it a new token.`);
    if (store.get("SELECT 1 FROM removed_names WHERE name = ?", name))
      throw new OperatorError(
        `${name} was removed, and a name is never given twice: owners would take its new holder for the old one. Choose another.`,
      );
    if (store.get("SELECT 1 FROM accounts LIMIT 1 OFFSET ?", MOST_ACCOUNTS - 1))
      throw new OperatorError(`A relay holds at most ${MOST_ACCOUNTS} accounts. Remove one first.`);
    store.run("INSERT INTO accounts VALUES (?, ?, ?, ?, ?)", name, label, hashOf(token), randomCode(32), now);
    return { ...rowOf(store, name), token };
  });
}

export function listAccounts(store: Store): AccountRow[] {
  return store.all(`${ROWS} ORDER BY name`);
}

/** Its rooms go with it. Its name is kept, since owners know a guest's rights and memories by that alone. */
export function removeAccount(store: Store, name: string): Promise<AccountRow> {
  return store.commit(() => {
    const row = rowOf(store, name);
    store.run("DELETE FROM accounts WHERE name = ?", name);
    store.run("INSERT INTO removed_names VALUES (?)", name);
    return row;
  });
}

export function resetToken(store: Store, name: string): Promise<AccountRow & { token: string }> {
  const token = newToken();
  return store.commit(() => {
    store.run("UPDATE accounts SET token_hash = ? WHERE name = ?", hashOf(token), name);
    return { ...rowOf(store, name), token };
  });
}

export function holderOf(store: Store, token: string): Holder | undefined {
  return store.get("SELECT name, token_hash AS tokenHash FROM accounts WHERE token_hash = ?", hashOf(token));
}

export function stillHolds(store: Store, { tokenHash }: Pick<Holder, "tokenHash">): boolean {
  return store.get("SELECT 1 FROM accounts WHERE token_hash = ?", tokenHash) !== undefined;
}

function rowOf(store: Store, name: string): AccountRow {
  const row = store.get<AccountRow>(`${ROWS} WHERE name = ?`, name);
  if (!row) throw new OperatorError("There is no such account. `turnpike relay account list` shows them.");
  return row;
}

function newToken(): string {
  return `tpr_${crypto.getRandomValues(new Uint8Array(32)).toHex()}`;
}

// 256 random bits cannot be guessed, so a fast hash is enough, and a wrong token costs next to nothing.
function hashOf(token: string): string {
  return Bun.CryptoHasher.hash("sha256", token, "hex");
}
