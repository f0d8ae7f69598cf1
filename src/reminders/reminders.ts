import type { Json } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { DAY, MINUTE } from "../runtime/clock.ts";
import { messageOf } from "../runtime/errors.ts";
import { remindersOf, selectReminders } from "./rows.ts";

// A timer does not notice that the clock is set, or that the machine sleeps.
const LONGEST_WAIT_MS = MINUTE;

/** Keeps the one timer for all reminders and schedules. The rest loads once there is something to do. */
export class Reminders {
  #cancelTimer: (() => void) | undefined;
  #looking: Promise<void> = Promise.resolve();
  #schedulesChanged = false;
  #closed = false;

  constructor(readonly gateway: () => Gateway) {}

  /** Called at the start and after each reload, once the channels are in place. */
  reconcile(): void {
    const { store, config } = this.gateway();
    this.#schedulesChanged =
      config().schedules.length > 0 || store.get("SELECT 1 FROM reminders WHERE account IS NULL") !== undefined;
    this.look();
  }

  /** Fires what is due and sets the timer. Call it after a reminder has been stored. */
  look(): void {
    this.#looking = this.#looking
      .then(() => this.#fire())
      .catch((error) => {
        if (this.#closed) return;
        this.gateway().log.error(`reminders were not sent, and are tried again in a minute: ${messageOf(error)}`);
        this.#lookIn(LONGEST_WAIT_MS);
      });
  }

  /** All that these accounts have stored, for an export. */
  exportOf(accounts: number[]): Json[] {
    return remindersOf(this.gateway().store, accounts).map((reminder) => {
      const { code, account, conversation, text, task, written, timezone, dueAt, createdAt } = reminder;
      return { code, account, conversation, text, task: task === 1, when: written, timezone, dueAt, createdAt };
    });
  }

  /** Call inside a write. */
  erase(accounts: number[]): void {
    for (const account of accounts) this.gateway().store.run("DELETE FROM reminders WHERE account = ?", account);
  }

  /** Drops what has long been waiting for a channel that is gone, and mends what a wrong clock has left. */
  async sweep(): Promise<void> {
    const { store, clock, config, channels, log } = this.gateway();
    const overdue = `SELECT r.id, channel FROM reminders r JOIN conversations c ON c.id = conversation WHERE due_at > ? AND due_at < ?`;
    const lost = store
      .all<{ id: number; channel: string }>(overdue, ...store.ages.beyond(config().retention.message_days * DAY))
      .filter(({ channel }) => !channels.live(channel));
    if (lost.length > 0) {
      await store.note(() => lost.map(({ id }) => store.run("DELETE FROM reminders WHERE id = ?", id)));
      log.warn(`${lost.length} overdue reminders were dropped, since their channels are not running`);
    }
    // A clock that is behind a reminder's own creation is itself the wrong one.
    const ahead = selectReminders(
      store,
      "due_at NOT NULL AND fired_at > ?1 + ?2 AND created_at <= ?1",
      clock.now(),
      DAY,
    );
    if (ahead.length === 0) return;
    await (await import("./firing.ts")).bringBack(this.gateway(), ahead);
    this.look();
  }

  close(): void {
    this.#closed = true;
    this.#cancelTimer?.();
  }

  async #fire(): Promise<void> {
    if (this.#closed) return;
    const gateway = this.gateway();
    const { store, clock } = gateway;
    if (this.#schedulesChanged) {
      this.#schedulesChanged = false;
      await (await import("./schedules.ts")).followConfig(gateway);
    }
    const firstAfter = (moment: number): number | undefined =>
      store.get<{ at: number }>("SELECT due_at AS at FROM reminders WHERE due_at > ? ORDER BY due_at LIMIT 1", moment)
        ?.at;
    const now = clock.now();
    const first = firstAfter(0);
    if (first === undefined) return this.#cancelTimer?.();
    if (first <= now) await (await import("./firing.ts")).fireDue(gateway);
    // What is still overdue waits for its channel.
    this.#lookIn((firstAfter(now) ?? Number.POSITIVE_INFINITY) - clock.now());
  }

  #lookIn(ms: number): void {
    this.#cancelTimer?.();
    if (this.#closed) return;
    this.#cancelTimer = this.gateway().clock.after(Math.max(0, Math.min(ms, LONGEST_WAIT_MS)), () => this.look());
  }
}
