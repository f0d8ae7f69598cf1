import type { Channels } from "../channels/channels.ts";
import { isAdmin } from "../inbox/access.ts";
import { conversationById } from "../inbox/conversations.ts";
import {
  conversationsWithWaiting,
  countWaiting,
  type Lane,
  nextWaiting,
  type StoredMessage,
  textOf,
  withdrawWaiting,
} from "../inbox/messages.ts";
import { noticesIn } from "../notices/index.ts";
import type { Services } from "../runtime/services.ts";
import { Workers } from "../runtime/workers.ts";
import type { Interruption, Turn } from "./turn.ts";

interface Running {
  turn: Turn;
  interrupt(reason: Interruption): void;
  done: Promise<void>;
}

/** Starts turns: one at a time in each conversation, with the commands that skip the queue beside it. */
export class Turns {
  readonly #workers: Record<Lane, Workers<number>>;
  readonly #running: Record<Lane, Map<number, Running>> = { queue: new Map(), express: new Map() };
  /** Conversations whose next message waits for the running suspect, or undefined while none is running. */
  #behindSuspect: Set<number> | undefined;
  #draining = false;

  constructor(
    private readonly services: Services,
    private readonly channels: Channels,
    private readonly run: (turn: Turn) => Promise<void>,
  ) {
    const workers = (lane: Lane): Workers<number> => new Workers(services.log, (id) => this.#startNext(id, lane));
    this.#workers = { queue: workers("queue"), express: workers("express") };
  }

  wake(conversation: number, lanes: readonly Lane[] = ["queue", "express"]): void {
    for (const lane of lanes) this.#workers[lane].wake(conversation);
  }

  /** For when channels have changed, and at the start. */
  wakeAll(): void {
    for (const conversation of conversationsWithWaiting(this.services.store)) this.wake(conversation);
  }

  get runningCount(): number {
    return this.#running.queue.size;
  }

  load(conversation: number): { answering: boolean; waiting: number } {
    const taken = this.#running.queue.get(conversation)?.turn.messages.length ?? 0;
    return { answering: taken > 0, waiting: Math.max(0, countWaiting(this.services.store, conversation) - taken) };
  }

  /** Stops the running turn of the sender of `command`, else takes back what they have waiting. Says if there was any. */
  async stop(command: Turn): Promise<boolean> {
    const { store } = this.services;
    const conversation = command.address.conversation.id;
    const own = (): Running | undefined => {
      const running = this.#running.queue.get(conversation);
      const { actor, id, messages } = running?.turn ?? {};
      return actor?.id === command.actor.id && id && id < command.id && messages?.[0].route === "agent"
        ? running
        : undefined;
    };
    // Decided inside the write, so that no turn can start on a message between looking and withdrawing.
    const found = await store.note(() => own() ?? withdrawWaiting(store, conversation, command.actor.id, command.id));
    if (typeof found === "boolean") return found;
    found.interrupt("stopped");
    await found.done;
    return true;
  }

  /** Starts no more turns, and resolves once the running ones have ended. */
  async drain(): Promise<void> {
    this.#draining = true;
    await Promise.all([this.#workers.queue.idle(), this.#workers.express.idle()]);
  }

  /** Leaves what is still running for the next start. */
  abandon(): Promise<void> {
    for (const running of this.#running.queue.values()) running.interrupt("shutdown");
    return this.drain();
  }

  #startNext(id: number, lane: Lane): Promise<void> | undefined {
    if (this.#draining) return undefined;
    const { store, clock } = this.services;
    const first = nextWaiting(store, id, lane);
    const conversation = first && conversationById(store, id);
    const channel = conversation && this.channels.live(conversation.channel);
    if (!first || !conversation || !channel) return undefined;

    const suspect = this.#isSuspect(first);
    if (suspect && this.#behindSuspect) return void this.#behindSuspect.add(id);
    if (suspect) this.#behindSuspect = new Set();

    const config = this.services.config();
    const messages = this.#gather(id, first);
    const { sender } = first.event;
    const controller = new AbortController();
    const turn: Turn = {
      id: first.id,
      messages,
      actor: { ...sender, admin: isAdmin(channel.config, sender) },
      address: { channel, conversation, inReplyTo: (messages.at(-1) ?? first).event },
      config,
      notices: noticesIn(config.server.language),
      startedAt: clock.now(),
      signal: controller.signal,
    };
    const done = this.run(turn).finally(() => {
      this.#running[lane].delete(id);
      if (suspect) this.#releaseSuspects();
    });
    this.#running[lane].set(id, { turn, done, interrupt: (reason) => controller.abort(reason) });
    return done;
  }

  /** What a sender wrote while waiting joins their turn, as far as the next command. */
  #gather(conversation: number, first: StoredMessage): Turn["messages"] {
    const { store, config } = this.services;
    const messages: Turn["messages"] = [first];
    if (first.route !== "agent" || this.#isSuspect(first)) return messages;
    let room = config().turns.max_merged_characters - textOf(first.event).length;
    let next = nextWaiting(store, conversation, "queue", first.id);
    for (; next?.route === "agent"; next = nextWaiting(store, conversation, "queue", next.id)) {
      if (next.sender !== first.sender) continue;
      room -= textOf(next.event).length;
      if (room < 0 || this.#isSuspect(next)) break;
      messages.push(next);
    }
    return messages;
  }

  /** A message that has been present at several crashes runs apart from others like it, so only the culprit is blamed. */
  #isSuspect({ starts }: StoredMessage): boolean {
    return starts > 0 && starts >= Math.floor(this.services.config().turns.max_crashes / 2);
  }

  #releaseSuspects(): void {
    const waiting = this.#behindSuspect ?? [];
    this.#behindSuspect = undefined;
    for (const conversation of waiting) this.wake(conversation);
  }
}
