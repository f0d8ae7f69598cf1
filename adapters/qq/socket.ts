import * as z from "zod";
import { parseJson, SocketLife } from "../../src/contract/helpers/index.ts";
import type { AdapterContext, ListenContext } from "../../src/contract/index.ts";
import type { Translation } from "./inbound.ts";

const [DISPATCH, HEARTBEAT, RECONNECT, REFUSED, HELLO, HEARTBEAT_ANSWER] = [0, 1, 7, 9, 10, 11];
// A refusal does not say why, but the close that usually follows it does.
const CLOSE_WAIT_MS = 3000;

const frame = z.object({ op: z.int(), s: z.int().nullish(), t: z.string().nullish(), d: z.unknown().optional() });
const hello = z.object({ heartbeat_interval: z.number().positive().max(3_600_000) });
const ready = z.object({ session_id: z.string().min(1) });

/** Where a session stands. It is the cursor, and so is stored together with the events up to `seq`. */
export interface Position {
  session: string;
  seq: number;
  intents: number;
}

export interface Receiver {
  translate(payload: unknown): Translation;
  /** Stops a pressed button's spinner. It never fails, and nothing waits for it. */
  answerPress(pressId: string, signal?: AbortSignal): void;
}

export interface SocketPlan {
  url: string;
  /** The Identify or Resume that answers the gateway's Hello. */
  greeting: object;
  from: Position | undefined;
  intents: number;
  graceMs: number;
}

/** One WebSocket's life. What its ending means is for the caller to say. */
export class Socket {
  /** How far it came: the gateway said Hello, and then let the bot in. */
  stage: "connecting" | "greeted" | "admitted" = "connecting";
  refusal: { mayResume: boolean } | undefined;
  askedToReconnect = false;
  readonly #socket: WebSocket;
  readonly #life: InstanceType<typeof SocketLife<number>>;
  #received: Position | undefined;
  #stored: Position | undefined;
  #waiting: Translation[] = [];
  #storing: Promise<void> | undefined;
  #heartbeatMs = 0;

  constructor(
    private readonly plan: SocketPlan,
    private readonly receiver: Receiver,
    private readonly context: AdapterContext,
    private readonly connection: ListenContext,
  ) {
    this.#received = plan.from;
    this.#stored = plan.from;
    this.#life = new SocketLife(context.clock, connection.signal);
    this.#socket = new WebSocket(plan.url, { proxy: context.proxyFor(plan.url) });
  }

  /** Gives the close code, if there was one, once all that arrived is stored. */
  async live(): Promise<number | undefined> {
    this.#socket.onmessage = ({ data }) => this.#read(String(data));
    this.#socket.onclose = ({ code }) => this.#life.end(code);
    try {
      return await this.#life.run();
    } finally {
      this.#socket.onmessage = null;
      // A polite close might end the session, which the next connection is to resume.
      this.#socket.terminate();
      await this.#storing;
    }
  }

  #read(text: string): void {
    const payload = parseJson(text);
    const { op, s, t, d } = frame.safeParse(payload).data ?? {};
    const interval = op === HELLO ? hello.safeParse(d).data?.heartbeat_interval : undefined;
    if (op === DISPATCH) this.#take(payload, s, t === "READY" ? ready.safeParse(d).data?.session_id : undefined);
    else if (interval) this.#greet(interval);
    else if (op === HEARTBEAT) this.#beat();
    else if (op === HEARTBEAT_ANSWER) this.#proveAlive();
    else if (op === RECONNECT) {
      this.askedToReconnect = true;
      this.#life.end();
    } else if (op === REFUSED) {
      this.refusal = { mayResume: d === true };
      this.#life.after(CLOSE_WAIT_MS, () => this.#life.end());
    } else this.context.log.warn("Skipped a frame that cannot be understood", { op });
  }

  #greet(heartbeatMs: number): void {
    if (this.stage !== "connecting") return;
    this.stage = "greeted";
    this.#heartbeatMs = heartbeatMs;
    this.#socket.send(JSON.stringify(this.plan.greeting));
    this.#life.every(heartbeatMs, () => this.#beat());
  }

  /** The gateway may take the number as an acknowledgement, so it is that of the last stored event. */
  #beat(): void {
    this.#socket.send(JSON.stringify({ op: HEARTBEAT, d: this.#stored?.seq ?? null }));
  }

  #proveAlive(): void {
    if (this.stage === "admitted") this.connection.alive(2 * this.#heartbeatMs + this.plan.graceMs);
  }

  #take(payload: unknown, seq: number | null | undefined, session = this.#received?.session): void {
    this.stage = "admitted";
    if (session) this.#received = { session, seq: seq ?? this.#received?.seq ?? 0, intents: this.plan.intents };
    this.#waiting.push(this.receiver.translate(payload));
    if (this.#storing) return;
    this.#storing = this.#store();
    this.#storing.catch((error) => this.#life.fail(error));
  }

  /** What arrives during one commit shares the next. After a failure nothing more is stored, so no event is passed. */
  async #store(): Promise<void> {
    while (this.#waiting.length > 0) {
      const [batch, position] = [this.#waiting.splice(0), this.#received];
      const events = batch.flatMap((translation) => translation.events);
      await this.connection.emit(events, position && JSON.stringify(position));
      this.#stored = position;
      this.#proveAlive();
      for (const { pressId } of batch) if (pressId) this.receiver.answerPress(pressId, this.connection.signal);
    }
    this.#storing = undefined;
  }
}
