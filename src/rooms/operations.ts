import { ROOMS } from "../channels/built-in.ts";
import type { Sender } from "../contract/index.ts";
import { touchAccount } from "../people/accounts.ts";
import type { Services } from "../runtime/services.ts";
import type { Keys } from "./keys.ts";
import { lifeOf } from "./lives.ts";
import { type Change, RIGHTS, RoomRefusal } from "./room.ts";

/** One visitor's use of one operation id in one room. Only fingerprints of the id and the content are stored. */
export class Operation {
  readonly key: string;
  readonly #digest: string;

  constructor(
    private readonly services: Services,
    keys: Keys,
    room: string,
    readonly sender: Sender,
    change: Change,
  ) {
    this.key = keys.ref(room, "operation", lifeOf(services.store, room), sender.id, change.operation);
    this.#digest = keys.ref(this.key, change.kind, ...contentOf(change));
  }

  state(): "new" | "begun" | "done" {
    const sql = "SELECT digest, done FROM room_operations WHERE key = ?";
    const row = this.services.store.get<{ digest: string; done: number }>(sql, this.key);
    if (row && row.digest !== this.#digest)
      throw new RoomRefusal("conflict", "That operation id has been used for another change.");
    if (!row) return "new";
    return row.done ? "done" : "begun";
  }

  /** Call inside the write that makes the change, or with `done` false before a change that no write can hold. */
  claim({ done } = { done: true }): void {
    const { store, clock } = this.services;
    store.run(
      `INSERT INTO room_operations (key, digest, done, account, created_at) VALUES (?,?,?,?,?)
       ON CONFLICT DO UPDATE SET done = excluded.done`,
      ...[this.key, this.#digest, done, touchAccount(this.services, ROOMS, this.sender), clock.now()],
    );
  }

  /** For a change that is known not to have been made. Call inside a write. */
  release(): void {
    this.services.store.run("DELETE FROM room_operations WHERE key = ?", this.key);
  }
}

function contentOf(change: Change): unknown[] {
  if (change.kind === "write") return [change.member, change.text];
  if (change.kind === "decide") return [change.request, change.grant];
  return [change.account, RIGHTS.filter((right) => change.rights.includes(right))];
}
