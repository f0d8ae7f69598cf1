import type { Store } from "../store.ts";

export const rooms = `
  CREATE INDEX deliveries_newest ON deliveries (conversation);

  CREATE TABLE room_key (key TEXT NOT NULL) STRICT;

  CREATE TABLE room_lives (name TEXT PRIMARY KEY, life INTEGER NOT NULL, living INTEGER NOT NULL) STRICT, WITHOUT ROWID;

  CREATE TABLE room_talk (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    platform_id TEXT NOT NULL, sender TEXT NOT NULL, sender_name TEXT, text TEXT NOT NULL, attachments TEXT NOT NULL,
    after_message INTEGER NOT NULL, received_at INTEGER NOT NULL,
    UNIQUE (conversation, platform_id)
  ) STRICT;
  CREATE INDEX room_talk_newest ON room_talk (conversation);

  CREATE TABLE room_sends (
    delivery INTEGER PRIMARY KEY REFERENCES deliveries ON DELETE CASCADE,
    turn INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE -- in another chat
  ) STRICT;
  CREATE INDEX room_sends_by_turn ON room_sends (turn);

  CREATE TABLE room_operations (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, digest TEXT NOT NULL, done INTEGER NOT NULL,
    account INTEGER NOT NULL REFERENCES accounts ON DELETE CASCADE, created_at INTEGER NOT NULL
  ) STRICT;
`;

/** They have to be swept even after the last room has gone from the config. */
export function holdsRoomRecords(store: Store): boolean {
  const sql = `SELECT 1 FROM room_talk UNION ALL SELECT 1 FROM room_operations
    UNION ALL SELECT 1 FROM room_lives WHERE living LIMIT 1`;
  return store.get(sql) !== undefined;
}
