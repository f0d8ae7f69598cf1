import type { Store } from "../../store/store.ts";

/** The agent's own session that stands for one of Turnpike's. */
export interface StoredSession {
  /** Null once it holds something that has since been forgotten. */
  id: string | null;
  instructions: string;
  /** The model that it had before /model changed it. */
  usualModel: string | null;
}

/** A turn that the agent has been given. */
export interface StoredPrompt {
  messages: number;
  /** It was stopped in good order, to be given the turn again. */
  steered: 0 | 1;
}

const PURGES = "coalesce((SELECT count FROM memory_purges WHERE session = ?1), 0)";

export function storedSession(store: Store, session: number | null): StoredSession | undefined {
  const columns = `iif(purges = ${PURGES}, id, NULL) AS id, instructions, usual_model AS usualModel`;
  return store.get(`SELECT ${columns} FROM agent_sessions WHERE session = ?1`, session);
}

export function storedPrompt(store: Store, turn: number): StoredPrompt | undefined {
  return store.get("SELECT messages, steered FROM agent_prompts WHERE turn = ?", turn);
}

/** The rest are for use inside a write. A session that goes on keeps its id as it is, which may just have been voided. */
export function storeSession(store: Store, session: number, turn: number, stored: StoredSession): void {
  const sql = `INSERT INTO agent_sessions VALUES (?1, ?2, ${PURGES}, ?3, ?4, ?5)
    ON CONFLICT DO UPDATE SET turn = ?3, instructions = ?4, usual_model = ?5`;
  store.run(sql, session, stored.id, turn, stored.instructions, stored.usualModel);
}

export function dropSession(store: Store, session: number | null): void {
  store.run("DELETE FROM agent_sessions WHERE session = ?", session);
}

export function storePrompt(store: Store, turn: number, { messages, steered }: StoredPrompt): void {
  store.run("INSERT OR REPLACE INTO agent_prompts VALUES (?, ?, ?)", turn, messages, steered);
}
