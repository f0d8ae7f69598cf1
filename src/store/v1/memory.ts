export const memory = `
  -- A shelf holds memories that have the same readers. It names its chat, since a memory outlasts an idle conversation.
  CREATE TABLE memory_shelves (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL, visibility TEXT NOT NULL,
    home TEXT NOT NULL, -- the scope's agent, thread or session
    account INTEGER NOT NULL, -- 0 unless private or of the user scope
    channel TEXT NOT NULL, chat TEXT NOT NULL, -- chat is '' where it does not matter
    organization TEXT NOT NULL -- counts once the channel has left the config
  ) STRICT;
  CREATE INDEX memory_shelves_by_reader ON memory_shelves (account, chat);
  CREATE TRIGGER memory_follows AFTER UPDATE OF channel, chat ON conversations BEGIN
    UPDATE memory_shelves SET channel = new.channel WHERE old.channel != new.channel AND channel = old.channel;
    UPDATE memory_shelves SET chat = new.chat WHERE old.chat != new.chat AND channel = new.channel AND chat = old.chat;
  END;

  CREATE TABLE memories (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    shelf INTEGER NOT NULL,
    author INTEGER NOT NULL, door TEXT NOT NULL, conversation INTEGER, private INTEGER NOT NULL, -- its source
    pinned INTEGER NOT NULL, sensitive INTEGER NOT NULL, expires_at INTEGER, written_at INTEGER NOT NULL,
    digest INTEGER NOT NULL, -- of its name, else of its text
    name TEXT, text TEXT NOT NULL
  ) STRICT;
  CREATE INDEX memories_by_shelf ON memories (shelf);
  CREATE INDEX memories_by_author ON memories (author);
  CREATE INDEX memories_by_digest ON memories (digest);
  CREATE INDEX memories_pinned ON memories (shelf) WHERE pinned;
  CREATE INDEX memories_expiring ON memories (expires_at) WHERE expires_at IS NOT NULL;
  CREATE VIRTUAL TABLE memory_words USING fts5 (words, content = '', columnsize = 0, detail = none, tokenize = 'porter ascii');
  INSERT INTO memory_words (memory_words, rank) VALUES ('secure-delete', 1);

  -- Where an agent was given a memory, so that it can be taken back.
  CREATE TABLE memory_uses (
    memory INTEGER NOT NULL, turn INTEGER NOT NULL, account INTEGER NOT NULL,
    session INTEGER, history INTEGER, -- the turn's first row; both NULL while it runs
    UNIQUE (memory, turn)
  ) STRICT;
  CREATE INDEX memory_uses_by_session ON memory_uses (session, memory);
  CREATE TABLE memory_purges (session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE, count INTEGER NOT NULL) STRICT;
  CREATE TABLE memory_audits (turn INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE, record TEXT NOT NULL) STRICT;
`;
