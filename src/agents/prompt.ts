import type { HistoryEntry } from "./agent.ts";
import type { ChatMessage } from "./models/model.ts";

const INTERRUPTED = "[This answer was interrupted.]";
// Right for Chinese, and cautious for English.
const BYTES_PER_TOKEN = 3;
const TOKENS_PER_MESSAGE = 6;

function contentOf(entry: HistoryEntry): string {
  if (entry.role === "user") return entry.parts.map((part) => part.text).join("\n");
  return entry.interrupted ? `${entry.text}\n${INTERRUPTED}`.trimStart() : entry.text;
}

/** One system message, then roles that alternate from the user's, which is all that strict templates accept. */
export function toMessages(prompt: string, entries: HistoryEntry[]): ChatMessage[] {
  const messages: ChatMessage[] = prompt ? [{ role: "system", content: prompt }] : [];
  for (const entry of entries) {
    const last = messages.at(-1);
    if (last?.role === entry.role) last.content += `\n\n${contentOf(entry)}`;
    else messages.push({ role: entry.role, content: contentOf(entry) });
  }
  return messages;
}

export function estimateTokens(content: string | HistoryEntry): number {
  const text = typeof content === "string" ? content : contentOf(content);
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN) + TOKENS_PER_MESSAGE;
}

/** The index from which history takes at most `tokens`. It always starts with a user's entry. */
export function startWithin(history: HistoryEntry[], tokens: number): number {
  let start = history.length;
  let used = 0;
  for (const [index, entry] of [...history.entries()].reverse()) {
    used += estimateTokens(entry);
    if (used > tokens) break;
    if (entry.role === "user") start = index;
  }
  return start;
}
