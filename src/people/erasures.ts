import type { ReplyTarget } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { conversationById } from "../inbox/conversations.ts";
import type { Route } from "../inbox/messages.ts";
import { noticesIn } from "../notices/index.ts";
import { isDelivering } from "../outbox/deliveries.ts";
import { MINUTE, SECOND } from "../runtime/clock.ts";
import { messageOf, OperatorError } from "../runtime/errors.ts";
import { type Member, membersOf, privateConversations } from "./directory.ts";
import { blankMessages, type Cut, cutOff, removeRecords } from "./erase.ts";
import { scrubSharedHistory } from "./shared-history.ts";

export interface ErasureRequest extends Pick<Member, "channel" | "sender"> {
  /** Where the person asked for it themselves, and is told that it is done. */
  asked?: { conversation: number; inReplyTo?: ReplyTarget };
}

export interface Erased {
  /** The database was written anew, so not even a fragment is left in it. */
  compacted: boolean;
}

type Plan = ErasureRequest & { cut?: Cut };

const POLL_MS = 100;
// A platform that is down must not put an erasure off.
const WAIT_FOR_SENDS_MS = MINUTE;
const LOG_TRIES = 5;

/** Erases people in the background. Each erasure is a row until it is done, and each of its steps can be repeated. */
export class Erasures {
  readonly #running = new Map<number, Promise<Erased>>();

  constructor(private readonly gateway: Gateway) {}

  /** Call inside a write. The work begins once that is committed. */
  request(request: ErasureRequest): number {
    const { store } = this.gateway;
    const { id } = store.run("INSERT INTO erasures (plan) VALUES (?)", JSON.stringify(request));
    store.afterCommit(() => this.resume());
    return id;
  }

  /** Resolves once the person is erased. */
  async erase({ channel, sender }: Member): Promise<Erased> {
    return this.#start(await this.gateway.store.commit(() => this.request({ channel, sender })));
  }

  resume(): void {
    const { store } = this.gateway;
    for (const { id } of store.closed ? [] : store.all<{ id: number }>("SELECT id FROM erasures")) this.#start(id);
  }

  /** Writes the database anew, whatever its size. */
  async compact(): Promise<void> {
    try {
      this.gateway.store.compact();
    } finally {
      await this.#emptyLog();
    }
  }

  #start(id: number): Promise<Erased> {
    const { store, log } = this.gateway;
    return this.#running.getOrInsertComputed(id, () => {
      const done = this.#run(id).finally(() => this.#running.delete(id));
      done.catch((error) => store.closed || log.error(`an erasure goes on within the hour: ${messageOf(error)}`));
      return done;
    });
  }

  async #run(id: number): Promise<Erased> {
    const { gateway } = this;
    const { store, log } = gateway;
    const plan: Plan = JSON.parse(
      store.get<{ plan: string }>("SELECT plan FROM erasures WHERE id = ?", id)?.plan ?? "",
    );
    const save = (cut: Cut): Cut => {
      store.run("UPDATE erasures SET plan = ? WHERE id = ?", JSON.stringify({ ...plan, cut }), id);
      return cut;
    };
    const cut = plan.cut ?? (await this.#cutOnceQuiet(plan, save));
    // The messages that the cut has withdrawn still have to end.
    gateway.turns.wakeAll();
    await removeRecords(gateway, cut);
    await blankMessages(gateway, cut, save);
    await this.#outlastTurns(cut);
    await scrubSharedHistory(store, cut.traces);
    // The files that no row names any more are strays to it.
    await gateway.media.sweep();

    // Once before the row goes too, since a crash after that would leave their words in the log with nobody to clear it.
    store.emptyLog();
    // The row names them, so it goes before the file is cleaned. No turn of the event loop lies between the two.
    await store.commit(() => {
      store.run("DELETE FROM erasures WHERE id = ?", id);
      this.#tellDone(plan);
    });
    const compacted = await this.#cleanFile().catch((error) => {
      log.warn(`the database was not cleaned after an erasure: ${messageOf(error)}`);
      return false;
    });
    log.info(`a person was erased${compacted ? "" : ". Run `turnpike people compact` to clear the last fragments"}`);
    return { compacted };
  }

  /** Says whether the file was written anew, which a large one would hold the process up too long for. */
  async #cleanFile(): Promise<boolean> {
    const { store, config } = this.gateway;
    const small = store.bytes <= config().identity.compact_bytes;
    await (small ? this.compact() : this.#emptyLog());
    return small;
  }

  /** A turn of theirs that ran across the cut would lose its session, or write their words again. */
  async #cutOnceQuiet({ channel, sender, asked }: Plan, save: (cut: Cut) => Cut): Promise<Cut> {
    const { store, clock } = this.gateway;
    const patience = clock.now() + WAIT_FOR_SENDS_MS;
    for (;;) {
      const cut = await store.commit(() => {
        const members = membersOf(store, channel, sender);
        const busy = members.some((member) => this.#isAnswered(member, clock.now() < patience));
        return busy ? undefined : save(cutOff(this.gateway, members, asked !== undefined));
      });
      if (cut) return cut;
      await clock.sleep(POLL_MS);
    }
  }

  #isAnswered(member: Member, sendsCount: boolean): boolean {
    const { store, channels, turns } = this.gateway;
    const live = channels.live(member.channel) !== undefined;
    const waiting = store.all<{ id: number; route: Route }>(
      `SELECT DISTINCT c.id, route FROM messages m INDEXED BY messages_waiting CROSS JOIN conversations c ON c.id = m.conversation
       WHERE m.turn IS NULL AND c.channel = ?1 AND ?2 IN (m.sender, c.peer)`,
      ...[member.channel, member.sender],
    );
    // Working hours may be a week away.
    if (waiting.some(({ id, route }) => (live && route !== "deferred") || turns.load(id).answering)) return true;
    if (!live || !sendsCount) return false;
    const inGroups = `SELECT 1 FROM deliveries d CROSS JOIN messages m ON m.id = d.turn CROSS JOIN conversations c ON c.id = m.conversation
      WHERE d.state != 'sent' AND d.state IN ('queued', 'sending') AND c.channel = ? AND m.sender = ?`;
    return (
      privateConversations(store, member).some((id) => isDelivering(store, id)) ||
      store.get(inGroups, member.channel, member.sender) !== undefined
    );
  }

  /** Other people's running turns may have read the person's words, and are about to put them into a history. */
  async #outlastTurns({ traces }: Cut): Promise<void> {
    const { store, clock, turns } = this.gateway;
    const shared = new Set(traces.flatMap(({ seenIn }) => seenIn));
    const begun = "SELECT id, conversation FROM messages INDEXED BY messages_waiting WHERE turn IS NULL AND starts > 0";
    for (const { id, conversation } of store.all<{ id: number; conversation: number }>(begun)) {
      if (!shared.has(conversation)) continue;
      while (
        store.get("SELECT 1 FROM messages WHERE id = ? AND turn IS NULL", id) &&
        turns.load(conversation).answering
      )
        await clock.sleep(POLL_MS);
    }
  }

  #tellDone({ asked }: Plan): void {
    const { store, channels, outbox, config } = this.gateway;
    const conversation = asked && conversationById(store, asked.conversation);
    const channel = conversation && channels.live(conversation.channel);
    if (!conversation || !channel) return;
    const plain = noticesIn(config().server.language).identity.erased;
    outbox.post({ channel, conversation, inReplyTo: asked.inReplyTo }, [{ plain }]);
  }

  async #emptyLog(): Promise<void> {
    const { store, clock } = this.gateway;
    for (let tries = 1; !store.emptyLog(); tries++) {
      if (tries === LOG_TRIES)
        throw new OperatorError(
          "Another program is reading the database. Close it, and run `turnpike people compact`.",
        );
      await clock.sleep(10 * SECOND);
    }
  }
}
