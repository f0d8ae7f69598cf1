import type { ChatRequest, ChatResponse, Message } from "ollama";
import type { ModelConfig } from "../../config/config.ts";
import { fragmentOf } from "./calls.ts";
import { asCount, asList, asTable, asText, parseJson } from "./json.ts";
import type { ChatMessage } from "./model.ts";
import { type Chunk, type Framer, offered, type Question, type Server, tokenLimit, type Wire } from "./wire.ts";

function spell(message: ChatMessage): Message & { tool_call_id?: string } {
  const { role, content } = message;
  if (role === "tool") return { role, tool_name: message.name, tool_call_id: message.callId, content };
  if (role === "user" && message.images?.length) {
    return { role, content, images: message.images.map((url) => url.slice(url.indexOf(",") + 1)) };
  }
  if (role !== "assistant" || !message.calls?.length) return { role, content };
  const tool_calls = message.calls.map(({ id, name, input }) => ({ id, function: { name, arguments: input } }));
  return { role, content, tool_calls };
}

function body(
  { messages, tools, maxTokens, noThinking }: Question,
  { extra_body, context_tokens }: ModelConfig,
  server: Server,
): object {
  // People write these as they would for /v1. Here they count only inside `options`.
  const { temperature, top_p, top_k, min_p, seed, stop, presence_penalty, frequency_penalty, max_tokens, ...rest } =
    extra_body;
  const sampling = { temperature, top_p, top_k, min_p, seed, presence_penalty, frequency_penalty };
  const options: Record<string, unknown> = {
    ...sampling,
    stop: typeof stop === "string" ? [stop] : stop,
    num_predict: max_tokens,
    ...asTable(rest.options),
    ...(context_tokens && { num_ctx: context_tokens }),
  };
  if (maxTokens !== undefined) options.num_predict = tokenLimit(maxTokens, options.num_predict);
  return {
    model: server.model,
    think: server.thinking,
    // Without these two, a prompt that does not fit loses its history and nothing says so.
    truncate: false,
    shift: false,
    ...rest,
    ...(noThinking && { think: false }),
    options,
    stream: true,
    ...offered(tools),
    messages: messages.map(spell),
  } satisfies Partial<ChatRequest> & { truncate: boolean; shift: boolean };
}

function framer(_first: string, limit: number, onEvent: (event: string) => void): Framer {
  let line = "";
  return {
    feed(text: string): boolean {
      const [continued, ...further] = text.split("\n");
      line += continued;
      for (const next of further) {
        onEvent(line);
        line = next;
      }
      return line.length <= limit;
    },
    end: () => onEvent(line),
  };
}

function read(event: string): Chunk | undefined {
  const reply = parseJson<ChatResponse & { error: unknown }>(event);
  if (reply?.error) return { failed: true };
  if (!reply?.message && !reply?.done) return undefined;
  const pieces = {
    content: asText(reply.message?.content),
    reasoning: asText(reply.message?.thinking),
    calls: asList(reply.message?.tool_calls).map(fragmentOf),
  };
  if (!reply.done) return pieces;
  const promptTokens = asCount(reply.prompt_eval_count) ?? 0;
  const usage = { promptTokens, cachedTokens: 0, completionTokens: asCount(reply.eval_count) ?? 0 };
  return { ...pieces, usage, finish: reply.done_reason === "length" ? "length" : "stop", last: true };
}

/** Ollama's own API. */
export const ollamaWire: Wire = { path: "/api/chat", body, framer, read };
