export const externalAgents = `
  CREATE TABLE agent_sessions (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    id TEXT, -- the agent's own; NULL once it holds something that has been erased
    purges INTEGER NOT NULL, -- the session's count when the agent began
    turn INTEGER NOT NULL, -- the last that it was given
    instructions TEXT NOT NULL, -- a hash
    usual_model TEXT
  ) STRICT;
  CREATE TRIGGER history_erased AFTER DELETE ON history BEGIN
    UPDATE agent_sessions SET id = NULL
    WHERE session = old.session AND old.id >= (SELECT window_start FROM sessions WHERE id = old.session);
  END;
  CREATE TRIGGER running_turn_purged AFTER DELETE ON memory_uses WHEN old.session IS NULL BEGIN
    UPDATE agent_sessions SET id = NULL WHERE turn = old.turn;
  END;

  CREATE TABLE agent_prompts (
    message INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE, steered INTEGER NOT NULL
  ) STRICT;
`;
