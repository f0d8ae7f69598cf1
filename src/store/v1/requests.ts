export const requests = `
  CREATE TABLE approvals (
    code TEXT PRIMARY KEY, kind TEXT NOT NULL,
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    answer_in INTEGER, turn INTEGER NOT NULL, agent TEXT NOT NULL, request TEXT NOT NULL,
    requester INTEGER NOT NULL, subject INTEGER, server TEXT, ticket TEXT,
    tool TEXT NOT NULL, call TEXT NOT NULL, input TEXT NOT NULL, workspace TEXT, sequel TEXT NOT NULL,
    deliveries TEXT, state TEXT NOT NULL, decided_by TEXT, resume TEXT, resume_at INTEGER,
    child INTEGER UNIQUE, effect TEXT, shown_in TEXT NOT NULL DEFAULT '[]',
    created_at INTEGER NOT NULL, expires_at INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX approvals_by_conversation ON approvals (conversation, state);
  CREATE INDEX approvals_by_age ON approvals (created_at);
  CREATE INDEX approvals_open ON approvals (expires_at) WHERE state IN ('pending', 'resumable');
  CREATE TRIGGER approvals_decided AFTER UPDATE OF state ON approvals WHEN new.effect NOT NULL BEGIN
    UPDATE approvals SET effect = NULL WHERE code = new.code;
  END;

  CREATE TABLE credentials (
    account INTEGER NOT NULL REFERENCES accounts, server TEXT NOT NULL, purpose TEXT NOT NULL, secret TEXT NOT NULL,
    created_at INTEGER NOT NULL, used_at INTEGER NOT NULL,
    PRIMARY KEY (account, server)
  ) STRICT;
`;
