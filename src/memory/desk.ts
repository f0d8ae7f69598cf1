import { ROOMS, TERMINAL } from "../channels/built-in.ts";
import type { Call } from "../commands/command.ts";
import type { Gateway } from "../gateway.ts";
import { timezoneOf } from "../people/accounts.ts";
import { bindingOf, sessionOf } from "../turn/sessions.ts";
import { contentFrom, type Fields, MemoryRefusal, type Rules } from "./fields.ts";
import {
  type Content,
  isWide,
  type Memory,
  SCOPES,
  type Scope,
  type Shelf,
  type Shelved,
  type Source,
  type Visibility,
} from "./memory.ts";
import { purge } from "./purge.ts";
import { newest, personOf, type Reader, read, readByIds, readerOf, shelvesOf } from "./reader.ts";
import { digestOf, isAlike, putMemory } from "./rows.ts";
import { search } from "./search.ts";
import { queryTerms } from "./words.ts";

const SEARCH_DEPTH = 2000;

/**
 * What one caller can do with memories, as things stand at one moment. To change any, make and use it inside a write.
 * It throws a `MemoryRefusal` for what they may not do.
 */
export class Desk {
  readonly #reader: Reader;
  readonly #person: number[];
  readonly rules: Rules;

  constructor(
    private readonly gateway: Gateway,
    private readonly call: Call,
  ) {
    const { store } = gateway;
    const { config, actor, notices, door } = call;
    this.#reader = readerOf(gateway, call, bindingOf(store, call).session, door);
    this.#person = personOf(store, call);
    this.rules = {
      words: notices.memory,
      maxBytes: config.memory.max_bytes,
      now: this.#reader.now,
      timezone: timezoneOf(store, config, actor.account),
    };
  }

  list(scope: Scope | undefined, limit: number, before?: number): Memory[] {
    return newest(this.gateway.store, this.#reader, this.#shelves(scope), { limit, before });
  }

  search(scope: Scope | undefined, limit: number, query: string): Memory[] {
    const wanted = { terms: queryTerms(query), depth: SEARCH_DEPTH, limit, notes: true };
    return search(this.gateway.store, this.#reader, this.#shelves(scope), wanted);
  }

  /** One that the caller may not read is answered as one that does not exist. */
  byId(id: number, scope?: Scope): Memory {
    const [memory] = readByIds(this.gateway.store, this.#reader, [id]);
    if (!memory || (scope && memory.scope !== scope))
      throw new MemoryRefusal("no-memory", this.rules.words.noSuchId(id));
    return memory;
  }

  /** Of several notes with the name, the one in the narrowest scope, and then the newest. */
  byName(name: string, scope?: Scope): Memory {
    const [note] = this.#alike({ name, text: "" })
      .filter((memory) => !scope || memory.scope === scope)
      .sort((a, b) => SCOPES.indexOf(a.scope) - SCOPES.indexOf(b.scope) || b.writtenAt - a.writtenAt);
    if (!note) throw new MemoryRefusal("no-memory", this.rules.words.noSuchName(name));
    return note;
  }

  /** Replaces the note of that name, and never stores the same text twice for the same readers. */
  add(scope: Scope, fields: Fields, visibility: Visibility = this.#visibility): Memory {
    const former = this.formerOf(scope, fields, visibility);
    const content = contentFrom(fields, this.rules);
    if (!former) return this.#put(scope, visibility, content);
    if (former.name === null)
      return this.#mayChange(former) ? this.patch(former, { ...fields, text: undefined }) : former;
    this.mustChange(former);
    return this.#put(scope, visibility, contentFrom(fields, this.rules, former), former);
  }

  /** The memory that `add` would find in the place of this one. It refuses what `add` would, and changes nothing. */
  formerOf(scope: Scope, fields: Fields, visibility: Visibility = this.#visibility): Memory | undefined {
    this.#mustWrite(scope);
    const alike = this.#alike(contentFrom(fields, this.rules));
    return alike.find((memory) => memory.scope === scope && memory.visibility === visibility);
  }

  /** The memory that `add` would change, unless it is a note that an agent keeps for this person. */
  atStake(scope: Scope, fields: Fields): Memory | undefined {
    const former = this.formerOf(scope, fields);
    if (!former || !this.#mayChange(former)) return undefined;
    const next = contentFrom(former.name === null ? { ...fields, text: undefined } : fields, this.rules, former);
    const agentsOwn = former.name !== null && former.door === "agent" && this.#person.includes(former.author);
    // Whatever it wrote itself, it does not lift a mark of sensitivity unasked.
    if (agentsOwn && (next.sensitive || !former.sensitive)) return undefined;
    // A note that is written again becomes the agent's own, even with the same words.
    return former.name === null && Bun.deepEquals({ ...former, ...next }, former) ? undefined : former;
  }

  /** Where a memory goes if no scope is given. */
  get defaultScope(): Scope {
    return this.#visiting ? "conversation" : "user";
  }

  /** It never changes who reads the memory, so new words are taken only where its readers could have heard them. */
  patch(memory: Memory, fields: Fields): Memory {
    const { words } = this.rules;
    this.mustChange(memory);
    const content = contentFrom(fields, this.rules, memory);
    if (content.text === memory.text) return putMemory(this.gateway, { ...memory, ...content }, memory);
    if (memory.visibility === "shared") {
      if (this.call.door !== "operator") throw new MemoryRefusal("shared", words.shareAgain);
    } else if (memory.visibility !== this.#visibility) throw new MemoryRefusal("elsewhere", words.writtenElsewhere);
    return this.#put(memory.scope, memory.visibility, content, memory);
  }

  /** Publishes a memory, or new text, to everyone in a wide scope. Only for admins. */
  share(memory: Memory | undefined, given: Scope | undefined, fields: Fields): Memory {
    const scope = given ?? (memory && isWide(memory.scope) ? memory.scope : "agent");
    if (!isWide(scope)) throw new MemoryRefusal("bad-scope", this.rules.words.badScope(SCOPES.filter(isWide)));
    if (!memory) return this.add(scope, fields, "shared");
    const shared = { ...memory, ...this.#shelf(scope, "shared"), ...contentFrom(fields, this.rules, memory) };
    return putMemory(this.gateway, shared, memory);
  }

  mustChange(memory: Memory): void {
    if (!this.#mayChange(memory)) throw new MemoryRefusal("not-yours", this.rules.words.notYours);
  }

  #mayChange({ author, visibility }: Memory): boolean {
    return this.call.actor.admin || (visibility !== "shared" && this.#person.includes(author));
  }

  #mustWrite(scope: Scope): void {
    const { actor, config, agent, notices, link } = this.call;
    if (this.#person.length === 0) throw new MemoryRefusal("person-only", notices.personOnly);
    if (this.#visiting && (scope === "user" || (scope === "session" && link.history === "per-sender")))
      throw new MemoryRefusal("bad-scope", notices.memory.operatorsOwn(scope));
    if (isWide(scope) && !actor.admin && config.agents.get(agent)?.memory_writers !== "everyone")
      throw new MemoryRefusal("admins-only", notices.memory.adminsScope(scope));
  }

  get #visiting(): boolean {
    return this.call.door === "operator" && this.call.address.channel.name !== TERMINAL;
  }

  /** What the operator writes into somebody's private chat is meant for that chat. */
  get #visibility(): Visibility {
    return this.#reader.inPrivate && !this.#visiting ? "private" : "chat";
  }

  #shelves(scope: Scope | undefined): Shelved[] {
    return shelvesOf(this.gateway.store, this.#reader, scope ? [scope] : SCOPES);
  }

  #alike(content: Pick<Content, "name" | "text">): Memory[] {
    return read(this.gateway.store, this.#reader, "m.digest = $digest", { digest: digestOf(content) }).filter(
      (memory) => isAlike(memory, content),
    );
  }

  #shelf(scope: Scope, visibility: Visibility): Shelf {
    const { gateway, call } = this;
    const { channel, chat, thread, agent, origin, organization } = this.#reader;
    const homes: Partial<Record<Scope, string>> = { agent, conversation: thread };
    return {
      ...{ scope, visibility, channel },
      organization: channel === ROOMS ? origin : organization,
      home: scope === "session" ? String(sessionOf(gateway, bindingOf(gateway.store, call))) : (homes[scope] ?? ""),
      account: visibility === "private" || scope === "user" ? call.actor.account : 0,
      chat: visibility === "chat" || scope === "conversation" ? chat : "",
    };
  }

  /** Words belong to the account that wrote them, even in the place of another's. */
  #put(scope: Scope, visibility: Visibility, content: Content, former?: Memory): Memory {
    const { gateway } = this;
    const { actor, door, address, config } = this.call;
    if (former?.author !== actor.account) {
      const most = config.memory.max_per_account;
      const full = "SELECT 1 FROM memories WHERE author = ? LIMIT 1 OFFSET ?";
      if (gateway.store.get(full, actor.account, most - 1))
        throw new MemoryRefusal("full", this.rules.words.full(most));
      // Unlinking or erasing its former author would no longer find their words.
      if (former) purge(gateway, "memory = $id", { id: former.id });
    }
    const source: Source = {
      author: actor.account,
      door,
      conversation: address.conversation.id,
      private: this.#reader.inPrivate,
    };
    return putMemory(gateway, { ...this.#shelf(scope, visibility), ...source, ...content }, former);
  }
}
