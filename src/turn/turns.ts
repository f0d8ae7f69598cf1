import { closureIn } from "../availability/closure.ts";
import type { Channels } from "../channels/channels.ts";
import { parseCommand } from "../commands/table.ts";
import { isAdmin } from "../inbox/access.ts";
import { conversationById } from "../inbox/conversations.ts";
import {
  conversationsWithWaiting,
  isScheduled,
  type Lane,
  reachesAgent,
  textOf,
  type WaitingMessage,
  waitingIn,
  withdraw,
  withEvent,
} from "../inbox/messages.ts";
import { noticesIn } from "../notices/index.ts";
import { findAccount } from "../people/accounts.ts";
import type { Services } from "../runtime/services.ts";
import { Workers } from "../runtime/workers.ts";
import { heedsHours, isSuspect, pickTurn } from "./picking.ts";
import { externalAgentOf, revocationOf } from "./shell-access.ts";
import { type Interruption, NO_ACCOUNT, type Turn } from "./turn.ts";
import { Meter } from "./usage.ts";

interface Running {
  turn: Turn;
  interrupt(reason: Interruption): void;
  steer(): void;
  done: Promise<void>;
}

/** Starts turns: one at a time in each conversation, with the commands that skip the queue beside it. */
export class Turns {
  readonly #workers: Record<Lane, Workers<number>>;
  readonly #running: Record<Lane, Map<number, Running>> = { queue: new Map(), express: new Map() };
  /** Cancels the timer of each conversation that waits for a caption, or for its working hours. */
  readonly #gathering = new Map<number, () => void>();
  /** What the turn in each lane does when its conversation is woken, while it may have to give way. */
  readonly #onWake: Record<Lane, Map<number, () => void>> = { queue: new Map(), express: new Map() };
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
    for (const looks of Object.values(this.#onWake)) looks.get(conversation)?.();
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
    return {
      answering: taken > 0,
      waiting: Math.max(0, waitingIn(this.services.store, conversation, "queue").length - taken),
    };
  }

  /** Has the sender's running turn, if they have one, start again with the correction that has just been stored. */
  steer(conversation: number, sender: string, correction: number): void {
    const running = this.#runningFor(conversation, sender, correction);
    if (!running || holds(running.turn, correction)) return;
    const [{ route }] = running.turn.messages;
    // Nothing joins a scheduled turn, and outside working hours the correction has to wait.
    if (reachesAgent(route) && route !== "due" && !closureIn(this.services, conversation)) running.steer();
  }

  /** Has the sender's running turn start again from what is stored. */
  restart(conversation: number, sender: string): void {
    const running = this.#runningFor(conversation, sender, Number.POSITIVE_INFINITY);
    if (running && reachesAgent(running.turn.messages[0].route)) running.steer();
  }

  /** Stops the external agents' turns whose actors the config in force no longer admits. */
  interruptRevoked(): void {
    for (const { turn, interrupt } of this.#running.queue.values()) {
      const refusal = revocationOf(this.services, this.channels, turn);
      if (refusal) interrupt({ refusal });
    }
  }

  /** Runs `work` with a signal that ends once anything but unaddressed talk waits in the conversation. */
  untilNeeded<T>(conversation: number, work: (needed: AbortSignal) => Promise<T>): Promise<T> {
    return this.#untilWaiting(conversation, "queue", ({ route }) => route !== "maybe", work);
  }

  /** For slow work in a command that skips the queue. The signal ends once a /stop waits behind it. */
  untilStop<T>(conversation: number, work: (needed: AbortSignal) => Promise<T>): Promise<T> {
    const isStop = (message: WaitingMessage): boolean =>
      message.route === "instant" &&
      parseCommand(textOf(withEvent(this.services.store, message).event))?.name === "stop";
    return this.#untilWaiting(conversation, "express", isStop, work);
  }

  /**
   * Stops the running turn of the sender of `command`, with its corrections, else takes back all that they have waiting.
   * An admin also stops anyone's turn of an external agent. Says if there was any.
   */
  async stop(command: Turn): Promise<boolean> {
    const { store } = this.services;
    const { address, actor, id } = command;
    const conversation = address.conversation.id;
    const earlier = (): WaitingMessage[] =>
      waitingIn(store, conversation, "queue").filter((message) => message.id < id && reachesAgent(message.route));
    // Decided inside the write, so that no turn can start on a message between looking and withdrawing.
    const found = await store.note(() => {
      const running = this.#stoppableBy(command);
      const unwanted = earlier().filter(({ id, route, sender }) =>
        sender === running?.turn.actor.id ? route === "steer" && !holds(running.turn, id) : sender === actor.id,
      );
      withdraw(store, unwanted);
      return running ?? unwanted.length > 0;
    });
    if (typeof found === "boolean") return found;
    found.interrupt("stopped");
    await found.done;
    // It may just have given way to a correction, and so be about to run again.
    if (!this.#draining && earlier().some(({ id }) => id === found.turn.id)) await this.stop(command);
    return true;
  }

  /** Starts no more turns, and resolves once the running ones have ended. */
  async drain(): Promise<void> {
    this.#draining = true;
    for (const cancel of this.#gathering.values()) cancel();
    await Promise.all([this.#workers.queue.idle(), this.#workers.express.idle()]);
  }

  /** Leaves what is still running for the next start. */
  abandon(): Promise<void> {
    for (const running of this.#running.queue.values()) running.interrupt("shutdown");
    return this.drain();
  }

  #runningFor(conversation: number, sender: string, beforeId: number): Running | undefined {
    const running = this.#running.queue.get(conversation);
    return running?.turn.actor.id === sender && running.turn.id < beforeId ? running : undefined;
  }

  #stoppableBy({ address, actor, id }: Turn): Running | undefined {
    const running = this.#running.queue.get(address.conversation.id);
    const anyones = running && actor.admin && externalAgentOf(this.services.store, running.turn) !== undefined;
    return this.#runningFor(address.conversation.id, anyones ? running.turn.actor.id : actor.id, id);
  }

  async #untilWaiting<T>(
    conversation: number,
    lane: Lane,
    isUrgent: (message: WaitingMessage) => boolean,
    work: (needed: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const needed = new AbortController();
    const look = (): void => {
      if (waitingIn(this.services.store, conversation, lane).some(isUrgent)) needed.abort();
    };
    this.#onWake[lane].set(conversation, look);
    try {
      look();
      return await work(needed.signal);
    } finally {
      this.#onWake[lane].delete(conversation);
    }
  }

  #startNext(id: number, lane: Lane): Promise<void> | undefined {
    if (this.#draining) return undefined;
    const { services } = this;
    const closure = lane === "queue" ? closureIn(services, id) : undefined;
    const messages = pickTurn(services, id, lane, closure);
    if (typeof messages === "number") return void this.#wakeIn(id, messages);
    const conversation = messages && conversationById(services.store, id);
    const channel = conversation && this.channels.live(conversation.channel);
    if (!messages || !conversation || !channel) return undefined;

    const [first] = messages;
    const suspect = isSuspect(services, first);
    if (suspect && this.#behindSuspect) return void this.#behindSuspect.add(id);
    if (suspect) this.#behindSuspect = new Set();

    const config = services.config();
    const { sender } = first.event;
    const [life, steering] = [new AbortController(), new AbortController()];
    const turn: Turn = {
      id: first.id,
      messages,
      actor: {
        ...sender,
        admin: isAdmin(channel.config, sender),
        account: findAccount(services.store, channel.name, sender.id)?.id ?? NO_ACCOUNT,
      },
      address: {
        channel,
        conversation,
        inReplyTo: isScheduled(first.route) ? undefined : (messages.at(-1) ?? first).event,
      },
      closure: heedsHours(first) ? closure : undefined,
      config,
      notices: noticesIn(config.server.language),
      startedAt: services.clock.now(),
      meter: new Meter(config),
      signal: life.signal,
      steered: steering.signal,
    };
    const done = this.run(turn).finally(() => {
      this.#running[lane].delete(id);
      if (suspect) this.#releaseSuspects();
    });
    this.#running[lane].set(id, {
      turn,
      done,
      interrupt: (reason) => life.abort(reason),
      steer: () => steering.abort(),
    });
    return done;
  }

  #wakeIn(conversation: number, ms: number): void {
    this.#gathering.get(conversation)?.();
    const cancel = this.services.clock.after(ms, () => {
      this.#gathering.delete(conversation);
      this.wake(conversation);
    });
    this.#gathering.set(conversation, cancel);
  }

  #releaseSuspects(): void {
    const waiting = this.#behindSuspect ?? [];
    this.#behindSuspect = undefined;
    for (const conversation of waiting) this.wake(conversation);
  }
}

function holds({ messages }: Turn, message: number): boolean {
  return messages.some(({ id }) => id === message);
}
