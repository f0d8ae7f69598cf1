import { createParser } from "eventsource-parser";
import type { ChatCompletionChunk, ChatCompletionCreateParamsStreaming } from "openai/resources/chat/completions";
import type { ModelConfig } from "../../config/config.ts";
import { asCount, asList, asTable, asText, type Loose, parseJson } from "./json.ts";
import type { ChatMessage, Usage } from "./model.ts";
import type { Chunk, Framer, Server, Wire } from "./wire.ts";

interface Delta {
  content: string | { type: string; text: string }[];
  refusal: string;
  reasoning: string;
  reasoning_content: string;
}

interface Reply {
  choices: { delta: Delta; message: Delta; finish_reason: string }[];
  usage: ChatCompletionChunk["usage"] & { prompt_cache_hit_tokens: number };
  /** llama-server's own counts, which it sends even when asked for none. */
  timings: { cache_n: number; prompt_n: number; predicted_n: number };
  object: string;
  error: unknown;
}

/** Finish reasons that name a failure: the answer did not end, it was broken off. */
const BROKEN_OFF = new Set(["error", "abort", "insufficient_system_resource"]);
const TOO_LONG = new Set(["length", "model_length", "max_tokens"]);

/** The extra fields of a request. A server of unknown kind gets no switch, since some refuse what they do not know. */
export function extraFields({ extra_body }: ModelConfig, { kind, thinking }: Server): Record<string, unknown> {
  if (thinking === undefined || kind === "other") return extra_body;
  if (kind === "deepseek") return { thinking: { type: thinking ? "enabled" : "disabled" }, ...extra_body };
  if (kind === "ollama") return thinking ? extra_body : { reasoning_effort: "none", ...extra_body };
  const chat_template_kwargs = { enable_thinking: thinking, ...asTable(extra_body.chat_template_kwargs) };
  return { ...extra_body, chat_template_kwargs };
}

function body(messages: ChatMessage[], config: ModelConfig, server: Server): object {
  return {
    model: server.model,
    stream_options: server.refusesStreamOptions ? undefined : { include_usage: true },
    ...extraFields(config, server),
    stream: true,
    messages,
  } satisfies Partial<ChatCompletionCreateParamsStreaming>;
}

function framer(first: string, limit: number, onEvent: (event: string) => void): Framer {
  if (first === "{" || first === "[") {
    let whole = "";
    return {
      feed(text: string): boolean {
        whole += text;
        return whole.length <= limit;
      },
      end: () => onEvent(whole),
    };
  }
  let fits = true;
  const parser = createParser({
    maxBufferSize: limit,
    onEvent: ({ data }) => onEvent(data),
    onError: ({ type, field, value }) => {
      // Older builds of llama-server send an error as a field of its own.
      if (field === "error") onEvent(`{"error":${value}}`);
      if (type === "max-buffer-size-exceeded") fits = false;
    },
  });
  return {
    feed(text: string): boolean {
      parser.feed(text);
      return fits;
    },
    // Some servers leave out the blank line after their last event.
    end: () => parser.feed("\n\n"),
  };
}

function usageOf({ usage, timings }: Loose<Reply>): Usage | undefined {
  if (!usage && !timings) return undefined;
  const cached = usage?.prompt_tokens_details?.cached_tokens ?? usage?.prompt_cache_hit_tokens ?? timings?.cache_n;
  const cachedTokens = asCount(cached) ?? 0;
  return {
    promptTokens: asCount(usage?.prompt_tokens) ?? cachedTokens + (asCount(timings?.prompt_n) ?? 0),
    cachedTokens,
    completionTokens: asCount(usage?.completion_tokens ?? timings?.predicted_n) ?? 0,
  };
}

function contentOf(delta: Loose<Delta> | null | undefined): string {
  if (!Array.isArray(delta?.content)) return asText(delta?.content) || asText(delta?.refusal);
  return delta.content.map((part) => (part?.type === "text" ? asText(part.text) : "")).join("");
}

function read(event: string): Chunk | undefined {
  if (event.startsWith("[DONE]")) return { finish: "stop", last: true };
  const reply = parseJson<Reply>(event);
  if (!reply) return undefined;
  if (reply.error || reply.object === "error") return { failed: true };
  if (!reply.choices && !reply.usage) return undefined;
  const [choice] = asList(reply.choices);
  const delta = choice?.delta ?? choice?.message;
  const isWhole = !choice?.delta && choice?.message;
  const reason = asText(choice?.finish_reason) || (isWhole ? "stop" : "");
  if (BROKEN_OFF.has(reason)) return { last: true };
  return {
    content: contentOf(delta),
    reasoning: asText(delta?.reasoning_content) || asText(delta?.reasoning),
    finish: reason ? (TOO_LONG.has(reason) ? "length" : "stop") : undefined,
    usage: usageOf(reply),
  };
}

/** OpenAI-compatible chat completions. */
export const openAiWire: Wire = { path: "/chat/completions", body, framer, read };
