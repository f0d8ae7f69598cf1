import type { McpConfig } from "../config/config.ts";
import { parseOwner } from "../config/features/requests.ts";
import type { Gateway } from "../gateway.ts";
import { noticesIn } from "../notices/index.ts";
import type { Reply } from "../outbox/replies.ts";
import { type Account, accountById } from "../people/accounts.ts";
import { isSame } from "../tools/journal.ts";
import type { Turn } from "../turn/turn.ts";
import { deciderOf } from "./approvals.ts";
import { SIGNED_IN } from "./asking.ts";
import { purposeOf, SECRET_PREFIX } from "./credentials.ts";
import type { Tokens } from "./oauth.ts";
import { type AuthRequest, OPEN, selectRequests } from "./records.ts";
import { postponement } from "./resuming.ts";

/** Whether a credential of this account would ever be used for the server. */
export function maySignIn({ sign_in, owner }: McpConfig, { channel, sender }: Account): boolean {
  return sign_in !== undefined && (owner === undefined || Bun.deepEquals(parseOwner(owner), { channel, sender }));
}

/** Oldest first. */
export function awaitingSignIn({ store, clock }: Gateway, account: number, server: string): AuthRequest[] {
  const waiting = `${OPEN} AND state = 'pending' AND subject = ? AND server = ? AND expires_at > ? ORDER BY turn`;
  return selectRequests(store, waiting, account, server, clock.now());
}

/**
 * Seals a credential. Gives what its owner is to be told, and the write that keeps it and grants all that waited for
 * it. `turn` is that of their command, if they typed one, and the write then gives the child that runs in its chat.
 */
export async function signIn(
  gateway: Gateway,
  account: number,
  server: McpConfig,
  tokens: Tokens,
  turn?: Turn,
): Promise<{ replies: Reply[]; write(): number | undefined }> {
  const { store, clock, secrets, approvals, credentials, config } = gateway;
  const now = clock.now();
  const secret = `${SECRET_PREFIX}${now}/${crypto.randomUUID()}`;
  await store.insist(() => secrets.set(secret, JSON.stringify(tokens)));

  const waiting = awaitingSignIn(gateway, account, server.name);
  // Whoever asked three times while they waited wants it done once.
  const repeats = waiting.filter((one, index) => waiting.slice(index + 1).some((later) => isRepeat(one, later)));
  const grants = waiting
    .filter((request) => !repeats.includes(request))
    .map((request) => {
      const here = turn && deciderOf(turn, request).here;
      const decision = approvals.decide(request, "granted", { id: SIGNED_IN, here });
      return { request, decision, note: decision && here && postponement(gateway, request) };
    });

  const say = noticesIn(config().server.language).approval.signIn;
  const lines = [
    say.done(server.name),
    server.owner !== undefined && say.shared,
    server.sign_in === "token" && say.deleteToken,
    ...grants.map(({ note }) => note),
  ];
  const write = (): number | undefined => {
    credentials.signOut(account, server.name);
    const row = [account, server.name, purposeOf(server), secret, now, now];
    if (accountById(store, account)) store.run("INSERT INTO credentials VALUES (?, ?, ?, ?, ?, ?)", ...row);
    else store.run("DELETE FROM secrets WHERE name = ?", secret);
    const close = "UPDATE approvals SET state = 'withdrawn', decided_by = ? WHERE code = ? AND state = 'pending'";
    for (const { code } of repeats) store.run(close, SIGNED_IN, code);
    const children = grants.map(({ request, decision }) => {
      const child = decision?.();
      return (request.answer_in ?? request.conversation) === turn?.address.conversation.id ? child : undefined;
    });
    return children.findLast((child) => child !== undefined);
  };
  return { replies: [{ plain: lines.filter(Boolean).join("\n") }], write };
}

function isRepeat(one: AuthRequest, other: AuthRequest): boolean {
  const place = ({ answer_in, conversation }: AuthRequest): number => answer_in ?? conversation;
  return one.requester === other.requester && place(one) === place(other) && isSame(one.call, other.call);
}
