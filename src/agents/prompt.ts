import type { HistoryEntry, InputPart, Situation } from "./agent.ts";
import type { ChatMessage } from "./models/model.ts";

const INTERRUPTED = "[This answer was interrupted.]";
const UNSEEN = " [You cannot see this image.]";
// Right for Chinese, and cautious for English. What a server reports then corrects it.
export const BYTES_PER_TOKEN = 3;
const TOKENS_PER_MESSAGE = 6;
const TOKENS_PER_IMAGE = 800;

export function imagesIn(entry: HistoryEntry): number[] {
  return entry.role === "user" ? entry.parts.flatMap((part) => (part.tag === "image" ? [part.attachment] : [])) : [];
}

export function asPlaceholder(part: InputPart): InputPart {
  return part.tag === "image" ? { tag: "attachment", text: part.text + UNSEEN } : part;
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
  const say = (message: ChatMessage & { role: "user" | "assistant" }): void => {
    const last = messages.at(-1);
    if (!last && message.role === "assistant") messages.push({ role: "user", content: "[The conversation goes on.]" });
    if (last?.role === "tool" && message.role === "user") messages.push({ role: "assistant", content: INTERRUPTED });
    if (last?.role !== message.role) return void messages.push(message);
    const content = [last.content, message.content].filter(Boolean).join("\n\n");
    const shown =
      last.role === "user" && message.role === "user" ? [...(last.images ?? []), ...(message.images ?? [])] : [];
    messages[messages.length - 1] = { ...message, content, ...(shown.length > 0 && { images: shown }) };
  };

  for (const [index, entry] of entries.entries()) {
    if (entry.role === "user") {
      const shown = imagesIn(entry).flatMap((id) => images.get(id) ?? []);
      const parts = entry.parts.map((part) =>
        part.tag === "image" && images.has(part.attachment) ? part : asPlaceholder(part),
      );
      say({
        role: "user",
        content: parts.map(({ text }) => text).join("\n"),
        ...(shown.length > 0 && { images: shown }),
      });
    } else if (entry.role === "assistant") {
      const { calls = [], reasoning } = entry;
      const content = entry.interrupted ? `${entry.text}\n${INTERRUPTED}`.trimStart() : entry.text;
      const following = entries.slice(index + 1, index + 1 + calls.length);
      const results = calls.map(({ id, name }) => {
        const result = following.find((next) => next.role === "tool" && next.callId === id);
        return {
          role: "tool",
          callId: id,
          name,
          content: result?.role === "tool" ? result.text : "[No result.]",
        } as const;
      });
      if (calls.length === 0) {
        if (content.trim()) say({ role: "assistant", content });
      } else if (tools) {
        say({ role: "assistant", content, calls, reasoning });
        messages.push(...results);
      } else {
        if (content.trim()) say({ role: "assistant", content });
        for (const { name, content } of results) say({ role: "user", content: `[The tool ${name} gave:\n${content}]` });
      }
    }
  }
  return prompt ? [{ role: "system", content: prompt }, ...messages] : messages;
}

function tokensIn(text: string): number {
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

export function estimateFixedTokens({
  prompt,
  tools,
  summary,
}: Pick<Situation, "prompt" | "tools" | "summary">): number {
  return (
    tokensIn(prompt) + (tools.length > 0 ? tokensIn(JSON.stringify(tools)) : 0) + (summary ? tokensIn(summary) : 0)
  );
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
