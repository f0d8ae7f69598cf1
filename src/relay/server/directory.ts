// The descriptors and access lists that owners have published.
import type { Right } from "../../rooms/room.ts";
import type { Store } from "../../store/store.ts";
import { MOST_ROOMS_LISTED } from "../limits.ts";
import type { Descriptor } from "../protocol.ts";
import type { Holder } from "./accounts.ts";

/** Replaces all that the owner had published. */
export function publish(store: Store, owner: Holder, rooms: Descriptor[]): Promise<void> {
  return store.commit(() => {
    const account = store.get<{ salt: string }>("SELECT salt FROM accounts WHERE token_hash = ?", owner.tokenHash);
    if (!account) return;
    store.run("DELETE FROM rooms WHERE owner = ?", owner.name);
    for (const { ref, title, access } of rooms) {
      // Stable, says nothing of the owner, and cannot be claimed by another.
      const id = new Bun.CryptoHasher("sha256", account.salt).update(ref).digest("hex").slice(0, 32);
      store.run("INSERT INTO rooms VALUES (?, ?, ?, ?)", id, owner.name, ref, title);
      for (const [guest, rights] of Object.entries(access)) {
        if (rights.length > 0) store.run("INSERT INTO access VALUES (?, ?, ?)", id, guest, rights.join(" "));
      }
    }
  });
}

export function roomsOpenTo(
  store: Store,
  guest: string,
): { id: string; title: string; owner: string; label: string }[] {
  return store.all(
    `SELECT id, title, owner, label FROM access JOIN rooms ON id = room JOIN accounts ON name = owner
     WHERE account = ? ORDER BY title, id LIMIT ?`,
    guest,
    MOST_ROOMS_LISTED,
  );
}

export function roomOpenTo(
  store: Store,
  guest: string,
  id: string,
): { owner: string; ref: string; rights: Right[] } | undefined {
  const sql = "SELECT owner, ref, rights FROM access JOIN rooms ON id = room WHERE room = ? AND account = ?";
  const row = store.get<{ owner: string; ref: string; rights: string }>(sql, id, guest);
  return row && { ...row, rights: row.rights.split(" ") as Right[] };
}
