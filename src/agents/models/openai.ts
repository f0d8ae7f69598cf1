import { createParser } from "eventsource-parser";
import type {
  ChatCompletionChunk,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam,
} from "openai/resources/chat/completions";
import type { ModelConfig } from "../../config/config.ts";
import { fragmentOf } from "./calls.ts";
import { asCount, asList, asTable, asText, type Loose, parseJson } from "./json.ts";
import type { ChatMessage, Usage } from "./model.ts";
import { presets } from "./presets.ts";
import { type Chunk, type Framer, offered, type Question, type Server, tokenLimit, type Wire } from "./wire.ts";

interface Delta {
  content: string | { type: string; text: string }[];
  refusal: string;
  reasoning: string;
  reasoning_content: string;
  tool_calls: object[];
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

/** `extra_body` and the thinking switch. The operator's own switch wins over `thinking`, but not over `noThinking`. */
export function extraFields({ extra_body }: ModelConfig, server: Server, noThinking = false): Record<string, unknown> {
  const on = noThinking ? false : server.thinking;
  const field = presets[server.kind].thinkingField;
  if (on === undefined || !field) return extra_body;
  const merged = (ours: object, theirs: object): Record<string, unknown> =>
    noThinking ? { ...theirs, ...ours } : { ...ours, ...theirs };
  if (field === "thinking") return merged({ thinking: { type: on ? "enabled" : "disabled" } }, extra_body);
  if (field === "chat_template_kwargs") {
    return { ...extra_body, [field]: merged({ enable_thinking: on }, asTable(extra_body[field])) };
  }
  // Ollama thinks unasked, and refuses to be asked when the model cannot.
  if (server.disputed?.includes(field) || (on && server.kind === "ollama")) return extra_body;
  return merged({ [field]: on ? "medium" : "none" }, extra_body);
}

function limited(fields: Record<string, unknown>, server: Server, maxTokens?: number): Record<string, unknown> {
  if (maxTokens === undefined) return fields;
  const { max_tokens, max_completion_tokens, ...rest } = fields;
  const wantsNewName = max_completion_tokens !== undefined || server.disputed?.includes("max_completion_tokens");
  const field = wantsNewName ? "max_completion_tokens" : presets[server.kind].tokenLimitField;
  return { ...rest, [field]: tokenLimit(maxTokens, max_completion_tokens ?? max_tokens) };
}

function spell(message: ChatMessage, replaysReasoning?: boolean): ChatCompletionMessageParam {
  const { role, content } = message;
  if (role === "tool") return { role, tool_call_id: message.callId, content };
  if (role === "user" && message.images?.length) {
    const images = message.images.map((url) => ({ type: "image_url" as const, image_url: { url } }));
    return { role, content: content ? [{ type: "text", text: content }, ...images] : images };
  }
  if (role !== "assistant" || !message.calls?.length) return { role, content };
  const tool_calls = message.calls.map(({ id, name, input }) => ({
    id,
    type: "function" as const,
    function: { name, arguments: JSON.stringify(input) },
  }));
  // The key must be there even when there were no thoughts.
  return { role, content, ...(replaysReasoning && { reasoning_content: message.reasoning ?? "" }), tool_calls };
}

function body({ messages, tools, maxTokens, noThinking }: Question, config: ModelConfig, server: Server): object {
  const replaysReasoning = presets[server.kind].replaysReasoning || server.disputed?.includes("reasoning_content");
  return {
    model: server.model,
    stream_options: server.disputed?.includes("stream_options") ? undefined : { include_usage: true },
    ...limited(extraFields(config, server, noThinking), server, maxTokens),
    stream: true,
    ...offered(tools),
    messages: messages.map((message) => spell(message, replaysReasoning)),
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
    reasonedUnseen: asCount(reply.usage?.completion_tokens_details?.reasoning_tokens) !== undefined,
    calls: asList(delta?.tool_calls).map(fragmentOf),
    finish: reason ? (TOO_LONG.has(reason) ? "length" : "stop") : undefined,
    usage: usageOf(reply),
  };
}

/** OpenAI-compatible chat completions. */
export const openAiWire: Wire = { path: "/chat/completions", body, framer, read };
