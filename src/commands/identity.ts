import * as z from "zod";
import { isBuiltIn, TERMINAL } from "../channels/built-in.ts";
import type { Json } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { type Account, accountById, accountsOf } from "../people/accounts.ts";
import { CODE_LENGTH, plainCode } from "../people/codes.ts";
import { allowsLinking, describeAccount, handleOf, link, unlink } from "../people/links.ts";
import { EXPORT_NAME } from "../people/quotes.ts";
import { tell } from "../people/telling.ts";
import { notice } from "../turn/turn.ts";
import { type Call, type CommandResult, command, type Family, NO_INPUT, refuse, simple } from "./command.ts";

const withCode = {
  input: z.object({ code: z.string().max(200).optional() }),
  usage: "[CODE]",
  fromWords: (code: string) => (code ? { code } : {}),
};

export const whoami = simple("The person's ids, and this chat's.", ({ store, credentials }, call) => {
  const { notices, actor, config, agent } = call;
  const { channel, conversation } = call.address;
  const accounts = accountsOf(store, actor.account);
  // In a group, a person's number would tell that two accounts are one.
  const inPrivate = conversation.kind === "private";
  const data = {
    sender: actor.id,
    admin: actor.admin,
    channel: channel.name,
    chat: conversation.chat,
    thread: conversation.thread ?? null,
    person: (inPrivate && accounts[0]?.id) || actor.account,
    accounts: inPrivate ? accounts.length : null,
    agent,
    ownLink: config.links.includes(call.link),
    credentials: credentials.countOf(actor.account),
  };
  return { ...notice(notices.whoami(data)), data };
});

export const identity: Family = {
  accounts: command({
    description: "The person's linked accounts.",
    input: NO_INPUT,
    personOnly: true,
    run({ store }, { actor, address, notices }) {
      const inPrivate = address.conversation.kind === "private";
      const shown = accountsOf(store, actor.account).filter(({ id }) => inPrivate || id === actor.account);
      const names = shown.map(describeAccount);
      const text = inPrivate ? notices.identity.accounts(names) : notices.identity.accountsInGroup(names.join());
      return { ...notice(text), data: { accounts: shown.map(dataOf) } };
    },
  }),

  link: command({
    description: "Get a code for linking another account of the person, or link with one.",
    ...withCode,
    privateOnly: true,
    personOnly: true,
    confirm: true,
    // To name the other account would be to check the code, outside the limit on guesses.
    preview: (_, { notices }, { code }) => code && notices.identity.willLink,
    async run(gateway, call, { code }) {
      const { identity } = call.notices;
      const own = accountById(gateway.store, call.actor.account);
      if (!own) return refuse("no-account", identity.noAccount);
      if (isBuiltIn(own.channel)) return refuse("not-linkable", identity.sharedAccount);
      if (!allowsLinking(gateway.config().channels.get(own.channel)))
        return refuse("not-linkable", identity.notLinkable(own.channel));
      if (code !== undefined) return redeem(gateway, call, own, plainCode(code));
      const issued = (await gateway.identities.codes()).issue("link", own.id);
      const minutes = gateway.config().identity.code_minutes;
      return { ...notice(identity.code(issued, minutes)), data: { code: issued, minutes } };
    },
  }),

  unlink: command({
    description: "Separate this account, or another (CHANNEL:ID), from the person.",
    input: z.object({ account: z.string().optional() }),
    usage: "[CHANNEL:ID]",
    fromWords: (account) => (account ? { account } : {}),
    privateOnly: true,
    personOnly: true,
    confirm: true,
    preview(gateway, call, { account }) {
      const leaving = toUnlink(gateway, call, account);
      if ("outcome" in leaving) return leaving;
      return call.notices.identity.willUnlink(describeAccount(leaving));
    },
    run(gateway, call, { account }) {
      const leaving = toUnlink(gateway, call, account);
      if ("outcome" in leaving) return leaving;
      return {
        ...notice(call.notices.identity.unlinked(describeAccount(leaving))),
        data: { account: dataOf(leaving) },
        write: () => void unlink(gateway, leaving.id, call.actor.account),
      };
    },
  }),

  export: command({
    description: "Send the person a file of all that is stored about them.",
    input: NO_INPUT,
    privateOnly: true,
    personOnly: true,
    confirm: true,
    run: exportOwn,
  }),

  erase: command({
    description: "Erase all that is stored about the person. Without a code, it explains and gives one.",
    ...withCode,
    privateOnly: true,
    personOnly: true,
    confirm: ({ code }) => code !== undefined,
    preview: ({ store }, { actor, notices }) =>
      notices.identity.willErase(accountsOf(store, actor.account).map(describeAccount)),
    run: (gateway, call, { code }) => eraseOwn(gateway, call, code),
  }),
};

function dataOf({ channel, sender, name }: Account): Json {
  return { channel, id: sender, name };
}

function toUnlink({ store }: Gateway, { actor, notices }: Call, handle: string | undefined): Account | CommandResult {
  const all = accountsOf(store, actor.account);
  if (all.length < 2) return refuse("not-linked", notices.identity.notLinked);
  const leaving = all.find((one) => (handle === undefined ? one.id === actor.account : handleOf(one) === handle));
  return leaving ?? refuse("unknown-account", notices.identity.unknownAccount(all.map(describeAccount)));
}

async function redeem(gateway: Gateway, { notices }: Call, own: Account, code: string): Promise<CommandResult> {
  const { store, config, identities } = gateway;
  const { identity } = notices;
  if (code.length !== CODE_LENGTH) return refuse("bad-code", identity.notACode(CODE_LENGTH));
  const codes = await identities.codes();
  const guess = codes.guess(handleOf(own), code);
  if ("minutes" in guess) return refuse("too-many-guesses", identity.tooManyGuesses(guess.minutes));
  const issuer = "account" in guess ? accountById(store, guess.account) : undefined;
  if (!issuer || !allowsLinking(config().channels.get(issuer.channel))) return refuse("wrong-code", identity.wrongCode);
  if (issuer.id === own.id) return refuse("own-code", identity.ownCode);

  const [mine, theirs] = [accountsOf(store, own.id), accountsOf(store, issuer.id)];
  if (mine.some(({ id }) => id === issuer.id)) return refuse("already-linked", identity.alreadyLinked);
  const { max_accounts } = config().identity;
  if (mine.length + theirs.length > max_accounts) return refuse("too-many-accounts", identity.tooMany(max_accounts));
  codes.use("link", issuer.id, code);
  return {
    ...notice(identity.linked(theirs.map(describeAccount))),
    data: { accounts: [...theirs, ...mine].map(dataOf) },
    write: () => link(gateway, own, issuer),
  };
}

async function exportOwn(gateway: Gateway, { actor, address, notices, door }: Call): Promise<CommandResult> {
  const { store, media, config } = gateway;
  const { identity } = notices;
  const { channel, conversation } = address;
  const accounts = accountsOf(store, actor.account);
  const own = accounts.find(({ id }) => id === actor.account);
  if (!own) return refuse("no-account", identity.noAccount);
  if (door === "operator") return refuse("use-shell", identity.inShell(`export ${handleOf(own)}`));
  const largest = channel.adapter.capabilities(conversation).media?.file;
  if (largest === undefined) return refuse("no-files", identity.noFiles(handleOf(own)));

  const { exportFile } = await import("../people/export.ts");
  const file = await exportFile(gateway, accounts, Math.min(largest, config().media.max_bytes));
  if (!file) return refuse("too-large", identity.exportTooLarge(handleOf(own)));
  const attachment = await media.keepSendOnly(conversation.id, EXPORT_NAME, file.content);
  const forChat = [{ plain: identity.exported(file.files) }, { attachment }];
  const others = accounts.filter((other) => other !== own);
  return {
    outcome: "replied",
    replies: door === "chat" ? forChat : [{ plain: "The export has been sent to the chat. You cannot read it." }],
    forChat,
    write: () => tell(gateway, others, () => identity.exportedElsewhere(describeAccount(own))),
  };
}

async function eraseOwn(gateway: Gateway, call: Call, code: string | undefined): Promise<CommandResult> {
  const { store, identities, config } = gateway;
  const { identity } = call.notices;
  const own = accountById(store, call.actor.account);
  if (!own) return refuse("no-account", identity.noAccount);
  // The terminal's process may end with its answer, long before the erasure does.
  if (own.channel === TERMINAL) return refuse("use-shell", identity.inShell(`erase ${handleOf(own)}`));
  const codes = await identities.codes();
  if (code === undefined) {
    const issued = codes.issue("erase", own.id);
    const names = accountsOf(store, own.id).map(describeAccount);
    return { ...notice(identity.confirmErase(names, issued, config().identity.code_minutes)), data: { code: issued } };
  }
  const erasures = await identities.erasures();
  if (!codes.use("erase", own.id, plainCode(code))) return refuse("wrong-code", identity.wrongEraseCode);
  const { conversation, inReplyTo } = call.address;
  const asked = {
    conversation: conversation.id,
    inReplyTo: inReplyTo && { id: inReplyTo.id, replyContext: inReplyTo.replyContext },
  };
  return {
    ...notice(identity.erasing),
    write: () => void erasures.request({ channel: own.channel, sender: own.sender, asked }),
  };
}
