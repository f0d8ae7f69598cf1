import type { Config } from "../../config/config.ts";
import { MINUTE } from "../../runtime/clock.ts";
import type { Services } from "../../runtime/services.ts";
import { abortable } from "../../runtime/signals.ts";
import { Connection, type Launch } from "./connection.ts";
import { AgentError } from "./failure.ts";
import type { ModelChoice } from "./models.ts";

interface Slot {
  connection: Connection;
  /** The agent's settings when it was started. */
  settings: unknown;
  busy: boolean;
  cancelIdle?(): void;
}

export interface Lease extends Disposable {
  connection: Connection;
}

export interface Wish {
  /** Whose process it is to be. */
  key: string;
  config: Config;
  launch: Launch;
  signal: AbortSignal;
  /** Whether the process that they have will still do. */
  fits?(connection: Connection): boolean;
  onQueued?(queued: boolean): void;
}

function settingsOf(config: Config, agent: string): unknown {
  const { command, env, workspace } = config.agents.get(agent) ?? {};
  return { command, env, workspace };
}

/** Owns every agent process. One that is being ended keeps its place until it is gone. */
export class Pool {
  /** What each agent's last session offered. */
  readonly models = new Map<string, { settings: unknown; choice: ModelChoice | undefined }>();
  /** The one that has been unused for longest comes first. */
  readonly #slots = new Map<string, Slot>();
  readonly #line = new Set<Wish>();
  #changed = Promise.withResolvers<void>();
  #closed = false;

  constructor(private readonly services: Services) {}

  /** Gives their running process, else a new one that has not been spoken to, waiting in line for a place. */
  async acquire(wish: Wish): Promise<Lease> {
    this.#line.add(wish);
    try {
      for (;;) {
        wish.signal.throwIfAborted();
        if (this.#closed) throw new AgentError("start", "was not started, since Turnpike is stopping");
        const slot = this.#take(wish);
        if (slot) return { connection: slot.connection, [Symbol.dispose]: () => this.#release(wish.key, slot) };
        wish.onQueued?.(true);
        await abortable(this.#changed.promise, wish.signal);
      }
    } finally {
      wish.onQueued?.(false);
      this.#line.delete(wish);
      this.#wake();
    }
  }

  /** Whether a new process would have to wait for somebody's turn to end. */
  get full(): boolean {
    const working = [...this.#slots.values().filter(({ busy, connection }) => busy && connection.alive)];
    return working.length >= this.services.config().external_agents.max_processes;
  }

  /** Call once a connection has opened a session, and before its model is changed. `usual` is from before any change. */
  noteModels(config: Config, { launch: { agent }, models }: Connection, usual: string | null = null): void {
    const choice = models && { ...models, current: usual ?? models.current };
    this.models.set(agent, { settings: settingsOf(config, agent), choice });
  }

  /** Ends the idle processes that the config in force has no use or no room for. Busy ones follow after their turn. */
  reconcile(): void {
    const config = this.services.config();
    const isStale = (agent: string, settings: unknown): boolean => !Bun.deepEquals(settings, settingsOf(config, agent));
    for (const [agent, { settings }] of this.models) if (isStale(agent, settings)) this.models.delete(agent);
    for (const { connection, settings } of this.#idle())
      if (isStale(connection.launch.agent, settings)) connection.end();
    this.#shrinkTo(config.external_agents.max_processes);
    this.#wake();
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#wake();
    await Promise.all(this.#slots.values().map(({ connection }) => connection.end()));
  }

  #take(wish: Wish): Slot | undefined {
    const { key, config, launch, fits } = wish;
    const settings = settingsOf(config, launch.agent);
    const own = this.#slots.get(key);
    if (own) {
      const { connection } = own;
      const { workspace, actor } = connection.launch;
      const same = Bun.deepEquals(own.settings, settings) && workspace === launch.workspace && actor === launch.actor;
      if (!connection.alive || !same || fits?.(connection) === false) return void connection.end();
      own.cancelIdle?.();
      own.busy = true;
      return own;
    }
    if (this.#line.values().next().value !== wish) return undefined;
    const { max_processes } = this.services.config().external_agents;
    if (this.#slots.size >= max_processes) return void this.#shrinkTo(max_processes - 1);

    const slot: Slot = { connection: new Connection(this.services, launch), settings, busy: true };
    this.#slots.set(key, slot);
    slot.connection.gone.then(() => {
      slot.cancelIdle?.();
      this.#slots.delete(key);
      this.#wake();
    });
    return slot;
  }

  #release(key: string, slot: Slot): void {
    const { clock, config } = this.services;
    const { connection } = slot;
    slot.busy = false;
    if (!connection.alive) return;
    this.#slots.delete(key);
    this.#slots.set(key, slot);
    slot.cancelIdle = clock.after(config().external_agents.idle_minutes * MINUTE, () => connection.end());
    this.reconcile();
  }

  #idle(): Slot[] {
    return [...this.#slots.values().filter(({ busy, connection }) => !busy && connection.alive)];
  }

  #shrinkTo(most: number): void {
    const alive = [...this.#slots.values().filter(({ connection }) => connection.alive)].length;
    for (const { connection } of this.#idle().slice(0, Math.max(0, alive - most))) connection.end();
  }

  #wake(): void {
    this.#changed.resolve();
    this.#changed = Promise.withResolvers();
  }
}
