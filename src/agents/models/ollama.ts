import type { ChatRequest, ChatResponse } from "ollama";
import type { ModelConfig } from "../../config/config.ts";
import { asCount, asTable, asText, parseJson } from "./json.ts";
import type { ChatMessage } from "./model.ts";
import type { Chunk, Framer, Server, Wire } from "./wire.ts";

function body(messages: ChatMessage[], { extra_body, context_tokens }: ModelConfig, server: Server): object {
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
  return {
    model: server.model,
    think: server.thinking,
    // Without these two, a prompt that does not fit loses its history and nothing says so.
    truncate: false,
    shift: false,
    ...rest,
    options,
    stream: true,
    messages,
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
  const pieces = { content: asText(reply.message?.content), reasoning: asText(reply.message?.thinking) };
  if (!reply.done) return pieces;
  const promptTokens = asCount(reply.prompt_eval_count) ?? 0;
  const usage = { promptTokens, cachedTokens: 0, completionTokens: asCount(reply.eval_count) ?? 0 };
  return { ...pieces, usage, finish: reply.done_reason === "length" ? "length" : "stop", last: true };
}

/** Ollama's own API. */
export const ollamaWire: Wire = { path: "/api/chat", body, framer, read };
