export const requests = `
  CREATE TABLE approvals (
    code TEXT PRIMARY KEY,
    conversation INTEGER NOT NULL REFERENCES conversations ON DELETE CASCADE,
    turn INTEGER NOT NULL, agent TEXT NOT NULL,
    request TEXT NOT NULL, -- JSON: the message that led to it, without its parts
    tool TEXT NOT NULL, call TEXT NOT NULL, workspace TEXT,
    state TEXT NOT NULL, decided_by TEXT,
    child INTEGER UNIQUE, -- the message that runs the call
    created_at INTEGER NOT NULL, expires_at INTEGER NOT NULL
  ) STRICT;
  CREATE INDEX approvals_by_conversation ON approvals (conversation);
  CREATE INDEX approvals_pending ON approvals (expires_at) WHERE state = 'pending';
`;
