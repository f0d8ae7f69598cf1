import type { WaitingMessage } from "../../inbox/messages.ts";
import type { Store } from "../../store/store.ts";

/** The agent's own session that stands for one of Turnpike's. */
export interface StoredSession {
  /** Null once it holds something that has since been forgotten. */
  id: string | null;
  instructions: string;
  /** The model that it had before /model changed it. */
  usualModel: string | null;
}

/** A message that the agent has been given. Each has its own row, since a crash can put it in another turn. */
export interface StoredPrompt {
  /** It was stopped in good order, to be given the message again. */
  steered: 0 | 1;
}

const PURGES = "coalesce((SELECT count FROM memory_purges WHERE session = ?1), 0)";

export function storedSession(store: Store, session: number | null): StoredSession | undefined {
  const columns = `iif(purges = ${PURGES}, id, NULL) AS id, instructions, usual_model AS usualModel`;
  return store.get(`SELECT ${columns} FROM agent_sessions WHERE session = ?1`, session);
}

export function storedPrompts(store: Store, messages: WaitingMessage[]): StoredPrompt[] {
  const sql = "SELECT steered FROM agent_prompts WHERE message = ?";
  return messages.flatMap(({ id }) => store.get<StoredPrompt>(sql, id) ?? []);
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

export function storePrompts(store: Store, messages: WaitingMessage[], { steered }: StoredPrompt): void {
  for (const { id } of messages) store.run("INSERT OR REPLACE INTO agent_prompts VALUES (?, ?)", id, steered);
}
