export const people = `
  CREATE TABLE accounts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel TEXT NOT NULL, sender TEXT NOT NULL, name TEXT,
    person INTEGER, -- the same on all accounts that are linked; NULL for one that stands alone
    timezone TEXT,
    seen_at INTEGER NOT NULL, -- to the hour
    UNIQUE (channel, sender)
  ) STRICT;
  CREATE INDEX accounts_by_person ON accounts (person) WHERE person IS NOT NULL;

  CREATE TABLE erasures (id INTEGER PRIMARY KEY AUTOINCREMENT, plan TEXT NOT NULL) STRICT;
`;
