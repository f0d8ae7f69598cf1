export const providers = ["auto", "ollama", "llama.cpp", "lm-studio", "vllm", "deepseek", "openai"] as const;

export type Provider = (typeof providers)[number];

/** `other` is any compatible server that is none of the named ones. */
export type ServerKind = Exclude<Provider, "auto"> | "other";

/** What is known of a kind of server without asking it. */
export interface Preset {
  baseUrl?: string;
  /** The request field that switches reasoning on `/chat/completions`. */
  thinkingField?: "chat_template_kwargs" | "reasoning_effort" | "thinking";
  tokenLimitField: "max_tokens" | "max_completion_tokens";
  /** It refuses a history whose tool calls come without the reasoning behind them. */
  replaysReasoning?: boolean;
  /** The least to assume while the server has not told. */
  contextTokens?: number;
}

export const presets: Record<ServerKind, Preset> = {
  ollama: {
    baseUrl: "http://127.0.0.1:11434",
    thinkingField: "reasoning_effort",
    tokenLimitField: "max_tokens",
    contextTokens: 4096,
  },
  "llama.cpp": {
    baseUrl: "http://127.0.0.1:8080/v1",
    thinkingField: "chat_template_kwargs",
    tokenLimitField: "max_tokens",
    contextTokens: 4096,
  },
  "lm-studio": {
    baseUrl: "http://127.0.0.1:1234/v1",
    thinkingField: "reasoning_effort",
    tokenLimitField: "max_tokens",
    contextTokens: 4096,
  },
  vllm: {
    baseUrl: "http://127.0.0.1:8000/v1",
    thinkingField: "chat_template_kwargs",
    tokenLimitField: "max_tokens",
    contextTokens: 8192,
  },
  deepseek: {
    baseUrl: "https://api.deepseek.com/v1",
    thinkingField: "thinking",
    tokenLimitField: "max_tokens",
    replaysReasoning: true,
    contextTokens: 128_000,
  },
  openai: {
    baseUrl: "https://api.openai.com/v1",
    thinkingField: "reasoning_effort",
    tokenLimitField: "max_completion_tokens",
    contextTokens: 128_000,
  },
  // No switch, since some servers refuse a field that they do not know.
  other: { tokenLimitField: "max_tokens" },
};

/** Undefined for `auto`, which needs an address. */
export function defaultBaseUrl(provider: Provider): string | undefined {
  return provider === "auto" ? undefined : presets[provider].baseUrl;
}

/** The kind that the settings alone decide. `openai` at any address but OpenAI's only means a compatible server. */
export function presetKind(provider: Provider, { hostname }: URL): ServerKind | undefined {
  if (provider !== "auto" && provider !== "openai") return provider;
  return (["deepseek", "openai"] as const).find((kind) => presets[kind].baseUrl?.startsWith(`https://${hostname}/`));
}
