// Turns what is stored into what one visitor may be shown.
import { OPERATOR, ROOMS } from "../channels/built-in.ts";
import { commandNames } from "../commands/table.ts";
import type { Gateway } from "../gateway.ts";
import { noticesIn } from "../notices/index.ts";
import { type RoomWords, roomWords } from "../notices/rooms.ts";
import { shownInput } from "../requests/questions.ts";
import { oneLine, shorten } from "../runtime/text.ts";
import { partsOfOwnChat } from "./channel.ts";
import { type AttachedChat, chatsOf, findChat } from "./chats.ts";
import type { Keys } from "./keys.ts";
import { idsIn, maskOf } from "./masking.ts";
import { waysToOpen } from "./navigation.ts";
import { askedIn, type Cursor, type Fact, NEWEST, readPage } from "./records.ts";
import { requestsFor } from "./requests.ts";
import { type Entry, RoomRefusal, type TimelinePage } from "./room.ts";
import { accountOf, seesPrivateChats, type Visit } from "./visitors.ts";

const PAGE = 50;
const MOST_EMPTY_PAGES = 5;
const LONGEST_NAME = 80;

// Listed by what is safe, so that a new command stays hidden until someone has thought about it.
const OPEN_COMMANDS = ["start", "help", "new", "stop", "steer", "status", "compact"];
const OPEN_TO_THEIR_SENDER = ["remind", "memory"];

function isByGuest({ source, conversation, sender }: Fact): boolean {
  return source === "messages" && conversation.channel === ROOMS && sender?.id !== OPERATOR;
}

/** One reading of a room's timeline. */
export class Timeline {
  readonly #chats: AttachedChat[];
  readonly #say: RoomWords;

  constructor(
    private readonly gateway: Gateway,
    private readonly keys: Keys,
    private readonly visit: Visit,
  ) {
    this.#chats = chatsOf(gateway.store, gateway.config(), visit.room);
    this.#say = roomWords(gateway.config());
  }

  page(before: string | undefined): TimelinePage {
    const { gateway, keys, visit } = this;
    const { name } = visit.room;
    const { facts, next } = this.#read(before);
    const requests = requestsFor(gateway, visit, this.#chats);
    const entries = facts.map((fact): Entry => {
      const request = fact.notice && requests.find(({ turn, code }) => turn === fact.turn && fact.text.includes(code));
      return {
        ...this.#entryOf(fact),
        ...(request && {
          request: {
            ref: keys.ref(name, "request", request.code),
            tool: request.tool,
            input: shownInput(gateway, request),
          },
        }),
      };
    });
    return { entries: visit.isOwner ? entries : this.#forGuest(facts, entries), older: next && keys.seal(name, next) };
  }

  #read(before: string | undefined): { facts: Fact[]; next?: Cursor } {
    const { visit } = this;
    const { name } = visit.room;
    const scope = { room: name, chats: this.#chats, withPrivate: seesPrivateChats(visit), forOwner: visit.isOwner };
    const cursor = before === undefined ? NEWEST : this.keys.unseal(name, before);
    if (!cursor) throw new RoomRefusal("bad-request", "That is not the `older` of a page of this room.");
    let page = readPage(this.gateway.store, scope, cursor, PAGE);
    for (let skipped = 0; page.facts.length === 0 && page.next && skipped < MOST_EMPTY_PAGES; skipped++)
      page = readPage(this.gateway.store, scope, page.next, PAGE);
    return page;
  }

  #entryOf(fact: Fact): Entry {
    const { room, isOwner } = this.visit;
    const { source, id, at, conversation, text, attachments, status } = fact;
    const attached = findChat(this.#chats, conversation.channel, conversation.chat);
    const ownAgent = attached ? undefined : partsOfOwnChat(conversation.chat).agent;
    const isOut = source === "deliveries";
    return {
      ...{ at, attachments, status },
      text: fact.due ? noticesIn(this.gateway.config().server.language).reminders.due(text, undefined) : text,
      ref: this.keys.ref(room.name, source, id),
      direction: isOut ? "out" : "in",
      place: attached?.place ?? { label: ownAgent ?? "" },
      author: isOut ? (fact.agent ?? ownAgent ?? attached?.agent ?? "Turnpike") : this.#nameOfSender(fact),
      ...(isOwner && { owner: this.#forOwner(fact) }),
    };
  }

  #nameOfSender({ sender: { id, name } = { id: "" }, conversation: { channel } }: Fact): string {
    const { room, isOwner, actor, rights } = this.visit;
    if (channel === ROOMS) {
      if (id === OPERATOR) return this.#say.owner;
      const knowsAccount = isOwner || id === actor || rights.includes("manage");
      return knowsAccount ? accountOf(id) : (name ?? "");
    }
    // Some platforms give the id as the name of someone who has none.
    const isName = name?.trim() && maskOf([id], "")(name) === name;
    if (name && (isName || isOwner)) return shorten(oneLine(name), LONGEST_NAME);
    return isOwner ? id : this.#say.someone(this.keys.tag(room.name, channel, id));
  }

  #forOwner({ conversation, platformId, detail }: Fact): Entry["owner"] {
    const { channels, config, redactor } = this.gateway;
    const { channel, chat, thread } = conversation;
    const live = channels.live(channel);
    return {
      ...{ channel, chat, thread },
      messageId: channel === ROOMS ? undefined : platformId,
      detail: detail && redactor.redact(detail),
      open: live ? waysToOpen(config(), live, conversation, platformId) : [],
    };
  }

  #forGuest(facts: Fact[], entries: Entry[]): Entry[] {
    const { store, redactor } = this.gateway;
    const asked = askedIn(
      store,
      facts.flatMap(({ notice, turn }) => (notice && turn) || []),
    );
    const shown = entries.map((entry, index) => {
      const fact = facts[index] as Fact;
      const ownRequests = asked.filter(({ turn }) => turn === fact.turn);
      const request = ownRequests.find(({ code }) => fact.text.includes(code)) ?? ownRequests.at(-1);
      return { ...entry, text: this.#textForGuest(fact, request?.tool) };
    });
    const texts = shown.flatMap(({ text, author, attachments, request }) => [
      ...[text, author, request?.input ?? ""],
      ...attachments,
    ]);
    const hideIds = maskOf(idsIn(this.gateway, this.#chats, facts, texts), this.#say.hidden);
    const mask = (text: string): string => hideIds(redactor.redact(text));
    return shown.map(({ request, ...entry }, index) => ({
      ...entry,
      author: entry.direction === "in" ? mask(entry.author) : entry.author,
      // A mark in a guest's own words would tell them which of their guesses is an id.
      text: isByGuest(facts[index] as Fact) ? entry.text : mask(entry.text),
      attachments: entry.attachments.map(mask),
      ...(request && { request: { ...request, input: mask(request.input) } }),
    }));
  }

  /** Commands and Turnpike's own notices are where ids, codes and sign-in links are said on purpose. */
  #textForGuest(fact: Fact, askedTool: string | undefined): string {
    const { source, text, command, notice, sender, conversation } = fact;
    const { withheld, asked, hidden } = this.#say;
    const isClosed = command !== undefined && !this.#isOpen(command, fact);
    // What follows /start is the code that makes an admin.
    if (source !== "deliveries") return command && (isClosed || command === "start") ? `/${command}` : text;
    if (isClosed) return withheld;
    if (!notice) return text;
    if (askedTool !== undefined) return asked(askedTool);
    // Alerts and link codes go to private chats, whatever is being said there.
    if (fact.orphaned || conversation.kind === "private") return withheld;
    return maskOf([sender?.id ?? ""], hidden)(text);
  }

  #isOpen(command: string, { sender, conversation }: Fact): boolean {
    if (OPEN_COMMANDS.includes(command)) return true;
    if (conversation.channel !== ROOMS || sender?.id !== this.visit.actor) return false;
    // They are also to be told that what they typed is no command.
    return OPEN_TO_THEIR_SENDER.includes(command) || !commandNames.some((name) => name === command);
  }
}
