import type { HistoryEntry, InputPart, UserEntry } from "./agent.ts";
import type { ChatMessage, ToolCall } from "./models/model.ts";

const INTERRUPTED = "[This answer was interrupted.]";
const UNSEEN = " [You cannot see this image.]";
// Right for Chinese, and cautious for English. What a server reports then corrects it.
export const BYTES_PER_TOKEN = 3;
const TOKENS_PER_MESSAGE = 6;
const TOKENS_PER_IMAGE = 800;

export function imagesIn(entry: HistoryEntry): number[] {
  return entry.role === "user" ? entry.parts.flatMap((part) => (part.tag === "image" ? [part.attachment] : [])) : [];
}

function asPlaceholder(part: InputPart): InputPart {
  return part.tag === "image" ? { tag: "attachment", text: part.text + UNSEEN, sender: part.sender } : part;
}

export function withoutImages(entry: HistoryEntry): HistoryEntry {
  return entry.role === "user" ? { ...entry, parts: entry.parts.map(asPlaceholder) } : entry;
}

export function summaryEntry(summary: string): HistoryEntry {
  return { role: "user", parts: [{ tag: "summary", text: `[Summary of the conversation so far:\n${summary}]` }] };
}

export interface Abilities {
  /** The data URLs of the images that this request can show. The others become placeholders. */
  images: ReadonlyMap<number, string>;
  /** Without tools, earlier calls are told as text, since such a model's template has no place for them. */
  tools: boolean;
}

/**
 * One system message, then roles that alternate from the user's, with each tool call directly followed by its result:
 * all that strict templates accept. Whatever does not fit that is mended, never at the cost of a user's words.
 */
export function toMessages(prompt: string, entries: HistoryEntry[], { images, tools }: Abilities): ChatMessage[] {
  const messages: ChatMessage[] = [];
  for (const [index, entry] of entries.entries()) {
    if (entry.role === "user") append(messages, userMessage(entry, images));
    if (entry.role !== "assistant") continue;
    const { calls = [], reasoning } = entry;
    const content = entry.interrupted ? `${entry.text}\n${INTERRUPTED}`.trimStart() : entry.text;
    const following = entries.slice(index + 1, index + 1 + calls.length);
    const results = calls.map((call) => resultOf(call, following));
    if (tools && calls.length > 0) {
      append(messages, { role: "assistant", content, calls, reasoning });
      messages.push(...results);
      continue;
    }
    if (content.trim()) append(messages, { role: "assistant", content });
    for (const { name, content } of results) {
      append(messages, { role: "user", content: `[The tool ${name} gave:\n${content}]` });
    }
  }
  return prompt ? [{ role: "system", content: prompt }, ...messages] : messages;
}

function userMessage(entry: UserEntry, images: Abilities["images"]): ChatMessage & { role: "user" } {
  const shown = imagesIn(entry).flatMap((id) => images.get(id) ?? []);
  const parts = entry.parts.map((part) =>
    part.tag === "image" && images.has(part.attachment) ? part : asPlaceholder(part),
  );
  const content = parts.map(({ text }) => text).join("\n");
  return { role: "user", content, ...(shown.length > 0 && { images: shown }) };
}

function resultOf({ id, name }: ToolCall, following: HistoryEntry[]): ChatMessage & { role: "tool" } {
  const result = following.find((entry) => entry.role === "tool" && entry.callId === id);
  return { role: "tool", callId: id, name, content: result?.role === "tool" ? result.text : "[No result.]" };
}

/** Keeps the roles in turn, by joining a message to the one before it or by putting one between them. */
function append(messages: ChatMessage[], message: ChatMessage & { role: "user" | "assistant" }): void {
  const last = messages.at(-1);
  if (!last && message.role === "assistant") messages.push({ role: "user", content: "[The conversation goes on.]" });
  if (last?.role === "tool" && message.role === "user") messages.push({ role: "assistant", content: INTERRUPTED });
  if (last?.role !== message.role) return void messages.push(message);
  const content = [last.content, message.content].filter(Boolean).join("\n\n");
  const images = [last, message].flatMap((one) => (one.role === "user" && one.images) || []);
  messages[messages.length - 1] = { ...message, content, ...(images.length > 0 && { images }) };
}

export function tokensIn(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN) + TOKENS_PER_MESSAGE;
}

export function estimateTokens(entries: HistoryEntry[], vision = false): number {
  const estimate = (entry: HistoryEntry): number => {
    if (entry.role === "tool") return tokensIn(entry.text);
    if (entry.role === "assistant")
      return tokensIn(entry.calls ? entry.text + JSON.stringify(entry.calls) : entry.text);
    return (
      tokensIn(entry.parts.map(({ text }) => text).join("\n")) +
      (vision ? imagesIn(entry).length * TOKENS_PER_IMAGE : 0)
    );
  };
  return entries.reduce((sum, entry) => sum + estimate(entry), 0);
}

/** The index from which history takes at most `tokens`. It always starts with a user's entry. */
export function startWithin(history: HistoryEntry[], tokens: number, vision = false): number {
  let start = history.length;
  let used = 0;
  for (let index = history.length - 1; index >= 0; index--) {
    const entry = history.slice(index, index + 1);
    used += estimateTokens(entry, vision);
    if (used > tokens) return start;
    if (entry[0]?.role === "user") start = index;
  }
  return 0;
}

/**
 * Runs of whole exchanges that each take at most `tokens`. Images stay only if one run holds everything. An exchange
 * whose words alone are larger is left out.
 */
export function splitWithin(whole: HistoryEntry[], tokens: number, vision: boolean): HistoryEntry[][] {
  const history = estimateTokens(whole, vision) > tokens ? whole.map(withoutImages) : whole;
  const starts = history.flatMap(({ role }, index) => (role === "user" || index === 0 ? [index] : []));
  const runs: HistoryEntry[][] = [];
  let left = 0;
  for (const [index, start] of starts.entries()) {
    const exchange = history.slice(start, starts[index + 1]);
    const size = estimateTokens(exchange, vision);
    if (size > tokens) continue;
    if (size > left) {
      runs.push([]);
      left = tokens;
    }
    runs.at(-1)?.push(...exchange);
    left -= size;
  }
  return runs;
}
