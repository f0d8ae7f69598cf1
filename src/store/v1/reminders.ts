export const reminders = `
  CREATE TABLE reminders (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    code TEXT NOT NULL, -- what its person calls it, or the name of one of the config's schedules
    account INTEGER REFERENCES accounts ON DELETE CASCADE, -- NULL for a schedule, as is the next
    conversation INTEGER REFERENCES conversations ON DELETE CASCADE,
    task INTEGER NOT NULL, text TEXT NOT NULL, door TEXT,
    failures INTEGER NOT NULL DEFAULT 0,
    written TEXT NOT NULL, timezone TEXT NOT NULL, -- its time, as it was given
    cron TEXT, every_ms INTEGER,
    due_at INTEGER, -- NULL for a schedule that is over
    message INTEGER, fired_at INTEGER, -- the last time that it came due
    created_at INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX reminders_due ON reminders (due_at);
  CREATE INDEX reminders_by_account ON reminders (account);
  CREATE INDEX reminders_by_conversation ON reminders (conversation);
`;
