export const core = `
  CREATE TABLE secrets (name TEXT PRIMARY KEY, sealed TEXT NOT NULL) STRICT, WITHOUT ROWID;

  CREATE TABLE channel_values (
    owner TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, written_at INTEGER NOT NULL,
    PRIMARY KEY (owner, key)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE conversations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel TEXT NOT NULL, chat TEXT NOT NULL, thread TEXT NOT NULL,
    kind TEXT NOT NULL, title TEXT,
    peer TEXT, -- the account at the other end of a private chat
    active_at INTEGER NOT NULL,
    UNIQUE (channel, chat, thread)
  ) STRICT;

  CREATE TABLE moved_chats (
    channel TEXT NOT NULL, chat TEXT NOT NULL, former_chat TEXT NOT NULL, moved_at INTEGER NOT NULL,
    PRIMARY KEY (channel, chat)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    window_start INTEGER NOT NULL DEFAULT 0, -- the first history row that is still sent to the model
    summary TEXT,
    summary_senders TEXT NOT NULL DEFAULT '[]', -- whose words went into it
    summary_end INTEGER NOT NULL DEFAULT 0, -- the first row that it does not stand for; before window_start after a trim
    started_at INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX sessions_by_conversation ON sessions (conversation);

  CREATE TABLE bindings (
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    owner TEXT NOT NULL, -- the sender whose own history this is, or '' for a shared one
    agent TEXT NOT NULL,
    session INTEGER UNIQUE REFERENCES sessions ON DELETE SET NULL,
    heard_until INTEGER NOT NULL DEFAULT 0, -- the last row of heard that the agent has been given
    model TEXT, -- chosen with /model
    PRIMARY KEY (conversation, owner, agent)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE history (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    entry TEXT NOT NULL, -- JSON
    written_at INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX history_by_session ON history (session);

  CREATE TABLE turns (
    id INTEGER PRIMARY KEY, -- the id of the message that opened it
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    agent TEXT, outcome TEXT NOT NULL, reason TEXT, detail TEXT,
    parent INTEGER, -- the blocked turn that this one continues
    model TEXT, prompt_tokens INTEGER, cached_tokens INTEGER, completion_tokens INTEGER, cost REAL, model_ms INTEGER,
    started_at INTEGER NOT NULL, first_text_at INTEGER, ended_at INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX turns_by_conversation ON turns (conversation);

  CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    bot TEXT NOT NULL, chat TEXT NOT NULL, platform_id TEXT NOT NULL,
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    sender TEXT NOT NULL,
    route TEXT NOT NULL, -- what admission decided to do with it
    starts INTEGER NOT NULL DEFAULT 0, -- turns begun for it that never ended
    turn INTEGER, -- NULL until it has ended
    received_at INTEGER NOT NULL,
    event TEXT NOT NULL, -- JSON
    UNIQUE (bot, chat, platform_id)
  ) STRICT;
  CREATE INDEX messages_by_conversation ON messages (conversation, turn);
  CREATE INDEX messages_waiting ON messages (conversation) WHERE turn IS NULL;
  CREATE INDEX messages_newest ON messages (conversation);

  CREATE TABLE allowances (
    message INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    used INTEGER NOT NULL, sequence INTEGER NOT NULL -- the last number that was given out
  ) STRICT;

  CREATE TABLE drafts (
    turn INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    mode TEXT NOT NULL,
    handle TEXT -- NULL while the platform has not confirmed the draft
  ) STRICT;

  CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    turn INTEGER,
    position INTEGER NOT NULL, -- its place among the conversation's unsent deliveries
    state TEXT NOT NULL,
    key TEXT NOT NULL,
    in_reply_to TEXT, -- JSON
    quote INTEGER NOT NULL,
    aside INTEGER NOT NULL, -- said during a turn, and no part of its answer
    parked_channel TEXT, -- the channel whose parking it reports
    attachment INTEGER, buttons TEXT, -- JSON
    draft_mode TEXT, draft_handle TEXT, -- the draft that it finishes
    booked_message INTEGER, sequence INTEGER, -- the allowance that it goes under
    attempts INTEGER NOT NULL DEFAULT 0,
    unanswered INTEGER NOT NULL DEFAULT 0, -- attempts whose outcome is unknown
    possible_repeat INTEGER NOT NULL DEFAULT 0,
    platform_id TEXT, detail TEXT,
    created_at INTEGER NOT NULL, due_at INTEGER NOT NULL, expires_at INTEGER NOT NULL, ended_at INTEGER,
    markup TEXT, -- NULL once the platform has refused it
    plain TEXT NOT NULL
  ) STRICT;
  CREATE INDEX deliveries_by_conversation ON deliveries (conversation, state, position);
  CREATE INDEX deliveries_by_platform_id ON deliveries (conversation, platform_id) WHERE platform_id IS NOT NULL;
  CREATE INDEX deliveries_by_turn ON deliveries (turn);
  CREATE INDEX deliveries_unsent ON deliveries (state) WHERE state != 'sent';

  CREATE TABLE heard (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    platform_id TEXT, -- NULL unless it came as a message that has no row of its own
    injected INTEGER NOT NULL, -- given as context on purpose, rather than overheard
    sender TEXT NOT NULL, sender_name TEXT, text TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    UNIQUE (conversation, platform_id)
  ) STRICT;

  CREATE TABLE tool_calls (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    tool TEXT NOT NULL, -- as the config names it
    call TEXT NOT NULL, -- JSON, as the model made it
    state TEXT NOT NULL, result TEXT,
    started_at INTEGER NOT NULL, ended_at INTEGER
  ) STRICT;
  CREATE INDEX tool_calls_by_turn ON tool_calls (turn);

  CREATE TABLE usage (
    agent TEXT NOT NULL, day TEXT NOT NULL, channel TEXT NOT NULL, sender TEXT NOT NULL,
    prompt_tokens INTEGER NOT NULL, cached_tokens INTEGER NOT NULL, completion_tokens INTEGER NOT NULL, cost REAL NOT NULL,
    PRIMARY KEY (agent, day, channel, sender)
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE hours (
    hour INTEGER PRIMARY KEY, -- counted from the epoch
    turns INTEGER NOT NULL, failed INTEGER NOT NULL,
    answered INTEGER NOT NULL, -- turns in which a model wrote something, which the two times are sums over
    first_text_ms INTEGER NOT NULL, answer_ms INTEGER NOT NULL,
    prompt_tokens INTEGER NOT NULL, cached_tokens INTEGER NOT NULL, completion_tokens INTEGER NOT NULL, cost REAL NOT NULL
  ) STRICT;

  CREATE TABLE sign_ins (
    id TEXT PRIMARY KEY, browser TEXT NOT NULL, created_at INTEGER NOT NULL, expires_at INTEGER NOT NULL
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE attachments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation INTEGER REFERENCES conversations ON DELETE SET NULL, -- the sweep then removes its files
    message INTEGER, part INTEGER, -- NULL for one that a tool made
    kind TEXT NOT NULL, name TEXT NOT NULL, mime_type TEXT NOT NULL,
    file TEXT, -- a generated name; NULL if the download failed
    bytes INTEGER NOT NULL,
    disk_bytes INTEGER NOT NULL, -- with what was made from it
    send_only INTEGER NOT NULL DEFAULT 0,
    reading TEXT, -- JSON: what came of downloading and reading it
    created_at INTEGER NOT NULL,
    UNIQUE (message, part)
  ) STRICT;
  CREATE INDEX attachments_by_conversation ON attachments (conversation);

  CREATE TABLE refusals (
    id INTEGER PRIMARY KEY,
    channel TEXT NOT NULL, chat TEXT NOT NULL, kind TEXT NOT NULL, sender TEXT NOT NULL, sender_name TEXT,
    verdict TEXT NOT NULL, received_at INTEGER NOT NULL
  ) STRICT;
`;
