import { readUpTo } from "../../runtime/bodies.ts";
import { SECOND } from "../../runtime/clock.ts";
import { deadlineIn } from "../../runtime/signals.ts";
import { type Failure, Failures } from "./failures.ts";
import type { Endpoint } from "./http.ts";
import { asCount, asFlag, asList, asTable, asText, type Loose, parseJson } from "./json.ts";
import { ollamaWire } from "./ollama.ts";
import { extraFields, openAiWire } from "./openai.ts";
import { presetKind, type ServerKind } from "./presets.ts";
import { type Opening, templateSuggestsOpening } from "./thoughts.ts";
import type { Server, Wire } from "./wire.ts";

export interface Discovery extends Server {
  wire: Wire;
  /** The paths that may hold the wire's endpoint, the likelier first. */
  bases: [string, ...string[]];
  contextTokens?: number;
  vision?: boolean;
  tools?: boolean;
  /** How many requests it works on at once. */
  slots?: number;
  /** Those requests have `contextTokens` between them. */
  sharesContext?: boolean;
  /** As the server itself rendered the template. */
  opening?: Opening;
  /** Whether what else it tells suggests that the template opens `<think>`. */
  mayOpen?: boolean;
  /** False if asking again may tell more: a probe went unanswered, or the model was not loaded yet. */
  settled: boolean;
  /** No probe told anything, so all of this is assumed. */
  assumed?: boolean;
}

interface Listed {
  id: string;
  owned_by: string;
  max_model_len: number;
  context_length: number;
  context_window: number;
  meta: { n_ctx: number };
}

interface Listing {
  api: string;
  models: Loose<Listed>[];
}

interface Shown {
  parameters: string;
  template: string;
  capabilities: string[];
}

interface Props {
  default_generation_settings: { n_ctx: number };
  total_slots: number;
  modalities: { vision: boolean };
  chat_template: string;
  chat_template_caps: { supports_tools: boolean };
}

interface StudioModel {
  key: string;
  capabilities: { vision: boolean; trained_for_tool_use: boolean };
  loaded_instances: { id: string; config: { context_length: number; parallel: number } }[];
}

/** llama-server's slots when it is given no number. Only then do they share a context by default, and it never says. */
const LLAMA_SHARING_SLOTS = 4;
const DEADLINE_MS = 3 * SECOND;
const LONGEST_REPLY = 4 * 1024 * 1024;
const OLLAMA_PORT = "11434";
const KIND_OF_OWNER = new Map<string, ServerKind>([
  ["llamacpp", "llama.cpp"],
  ["vllm", "vllm"],
  ["deepseek", "deepseek"],
  ["library", "ollama"],
  // It imitates Ollama's endpoints, but /v1 is its real API.
  ["koboldcpp", "other"],
]);

/** Asks a server what it is. Throws only what would fail a chat too: it is absent or loading, or the model is unclear. */
export async function discover(endpoint: Endpoint, closed: AbortSignal): Promise<Discovery> {
  closed.throwIfAborted();
  using deadline = deadlineIn(endpoint.clock, DEADLINE_MS, closed);
  return await new Survey(endpoint, deadline.signal).run();
}

class Survey {
  #heard = false;
  #unanswered = false;
  #keyFailure?: Failure;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly signal: AbortSignal,
  ) {}

  async run(): Promise<Discovery> {
    const { address, config } = this.endpoint;
    const preset = presetKind(config.provider, address.url);
    const [typed, version] = await Promise.all([
      this.#list(address.apis),
      config.provider === "auto" && !preset ? this.#ask<{ version: string }>(`${address.root}/api/version`) : undefined,
    ]);
    // An address that ends in Ollama's /api has its list beside that, not below it.
    const beside = `${address.root}/v1`;
    const mayListBeside = (version || config.provider === "ollama") && !address.apis.includes(beside);
    const listing = typed ?? (mayListBeside ? await this.#list([beside]) : undefined);
    const model = config.model ?? this.#onlyModel(listing);
    const entry = listing?.models.find(({ id }) => id === model);
    // llama-server answers to any name, so its one entry describes the model whatever that is called here.
    const sole = listing?.models.length === 1 ? listing.models[0] : undefined;
    const owner = preset ?? KIND_OF_OWNER.get(asText((entry ?? listing?.models[0])?.owned_by));
    const listed = entry ?? (owner === "llama.cpp" ? sole : undefined);
    const found: Discovery = {
      kind: owner ?? "other",
      model,
      thinking: config.thinking ?? (address.local ? false : undefined),
      wire: openAiWire,
      bases: typed ? [typed.api] : address.apis,
      contextTokens: asCount(
        listed?.meta?.n_ctx ?? listed?.max_model_len ?? listed?.context_length ?? listed?.context_window,
      ),
      settled: true,
    };
    // A busy Ollama may miss the deadline, and must not be given /v1 for that.
    const seemsOllama = this.#unanswered && (owner ? owner === "ollama" : address.url.port === OLLAMA_PORT);
    const isOllama = config.provider === "ollama" || (config.provider === "auto" && seemsOllama);
    const mayBeOllama = version?.version && (owner ?? "ollama") === "ollama";
    const details =
      (isOllama || mayBeOllama ? await this.#ollama(found, isOllama) : undefined) ??
      (owner === "ollama" ? { ...found, ...shownFacts(await this.#show(found)) } : undefined) ??
      (owner === "llama.cpp" || (!owner && address.local) ? await this.#llama(found) : undefined) ??
      (owner === "lm-studio" || (!owner && address.local && !found.contextTokens)
        ? await this.#lmStudio(found)
        : undefined) ??
      found;
    return { ...details, settled: details.settled && !this.#unanswered, assumed: !this.#heard };
  }

  async #list(apis: string[]): Promise<Listing | undefined> {
    for (const api of apis) {
      const reply = await this.#ask<{ object: string; data: Listed[] }>(`${api}/models`);
      // An Ollama with no models has `data: null`.
      if (!Array.isArray(reply?.data) && reply?.object !== "list") continue;
      return { api, models: asList(reply.data).filter((listed) => listed !== null) };
    }
    return undefined;
  }

  #onlyModel(listing: Listing | undefined): string | undefined {
    if (!listing && this.#keyFailure) throw this.#keyFailure;
    if (!listing) return undefined;
    const names = listing.models.map(({ id }) => asText(id));
    const chatting = names.length > 1 ? names.filter((name) => !/embed/i.test(name)) : names;
    if (chatting.length !== 1) throw this.endpoint.failures.unnamed(names);
    return chatting[0];
  }

  async #ollama(found: Discovery, certain: boolean): Promise<Discovery | undefined> {
    const { address, config } = this.endpoint;
    const { model = "", thinking } = found;
    const [running, shown] = await Promise.all([
      this.#ask<{ models: { name: string; context_length: number }[] }>(`${address.root}/api/ps`),
      this.#show(found),
    ]);
    // Other programs have an /api/version too.
    if (!certain && !running && !shown && !this.#unanswered) return undefined;
    const names = [model, `${model}:latest`].map((name) => name.toLowerCase());
    const loaded = asList(running?.models).find((entry) => names.includes(asText(entry?.name).toLowerCase()));
    const contextTokens =
      config.context_tokens ??
      asCount(asTable(config.extra_body.options).num_ctx) ??
      asCount(loaded?.context_length) ??
      asCount(Number(/^num_ctx\s+(\d+)/m.exec(asText(shown?.parameters))?.[1]));
    return {
      ...shownFacts(shown),
      kind: "ollama",
      model: found.model,
      // It accepts "off" for every model, but refuses "on" for one that cannot think.
      thinking: thinking && !asList(shown?.capabilities).includes("thinking") ? undefined : thinking,
      wire: ollamaWire,
      bases: [address.root],
      contextTokens,
      settled: contextTokens !== undefined,
    };
  }

  #show({ model = "" }: Discovery): Promise<Loose<Shown> | undefined> {
    return this.#ask<Shown>(`${this.endpoint.address.root}/api/show`, { model });
  }

  async #llama(found: Discovery): Promise<Discovery | undefined> {
    const props = await this.#ask<Props>(`${this.endpoint.address.root}/props`);
    if (!props?.default_generation_settings) return undefined;
    const template = asText(props.chat_template);
    const llama: Discovery = {
      ...found,
      kind: "llama.cpp",
      contextTokens: asCount(props.default_generation_settings.n_ctx) ?? found.contextTokens,
      vision: asFlag(props.modalities?.vision),
      tools: asFlag(props.chat_template_caps?.supports_tools),
      slots: asCount(props.total_slots),
      sharesContext: props.total_slots === LLAMA_SHARING_SLOTS,
      mayOpen: template ? (templateSuggestsOpening(template) ?? false) : undefined,
    };
    if (!template.includes("<think>")) return llama;
    const [usual, switchedOff] = await Promise.all([this.#opens(llama, false), this.#opens(llama, true)]);
    return { ...llama, opening: { usual, switchedOff } };
  }

  /** Whether the template opens the tag depends on its switches, so the server renders it with ours. */
  async #opens(llama: Discovery, noThinking: boolean): Promise<boolean | undefined> {
    const { address, config } = this.endpoint;
    const rendered = await this.#ask<{ prompt: string }>(`${address.root}/apply-template`, {
      ...extraFields(config, llama, noThinking),
      model: llama.model,
      messages: [{ role: "user", content: "hi" }],
    });
    return rendered && asText(rendered.prompt).trimEnd().endsWith("<think>");
  }

  async #lmStudio(found: Discovery): Promise<Discovery | undefined> {
    const reply = await this.#ask<{ models: StudioModel[] }>(`${this.endpoint.address.root}/api/v1/models`);
    if (!Array.isArray(reply?.models)) return undefined;
    const named = (loaded: { id?: string | null } | null): boolean => loaded?.id === found.model;
    const entry = reply.models.find(
      (model) => model?.key === found.model || asList(model?.loaded_instances).some(named),
    );
    const instances = asList(entry?.loaded_instances);
    const loaded = (instances.find(named) ?? instances[0])?.config;
    const contextTokens = asCount(loaded?.context_length);
    return {
      ...found,
      kind: "lm-studio",
      contextTokens,
      vision: asFlag(entry?.capabilities?.vision),
      tools: asFlag(entry?.capabilities?.trained_for_tool_use),
      slots: asCount(loaded?.parallel),
      // It does not say, and this is the safe side.
      sharesContext: true,
      settled: contextTokens !== undefined,
    };
  }

  /** Undefined if the server has no such endpoint, or does not say. */
  async #ask<T>(path: string, body?: object): Promise<Loose<T> | undefined> {
    const response = await this.endpoint.fetch(path, this.signal, body).catch((error: unknown) => {
      if (Failures.isAbsence(error)) throw this.endpoint.failures.connection(error);
    });
    const reply = response?.ok ? parseJson<T>(await readUpTo(response, LONGEST_REPLY)) : undefined;
    const failure = response && !response.ok ? await this.endpoint.failureOf(response) : undefined;
    if (failure?.advice.retry === "loading") throw failure;
    if (failure?.kind === "key" && response?.status === 401) this.#keyFailure ??= failure;
    if (!response || this.signal.aborted || failure?.advice.retry) this.#unanswered = true;
    if (reply) this.#heard = true;
    return reply;
  }
}

function shownFacts(shown: Loose<Shown> | undefined): Pick<Discovery, "vision" | "tools" | "mayOpen"> {
  const can = (what: string): boolean | undefined =>
    Array.isArray(shown?.capabilities) ? shown.capabilities.includes(what) : undefined;
  // Told not to think, Ollama stops setting thoughts apart, although some models go on having them.
  const mayOpen = templateSuggestsOpening(asText(shown?.template)) ?? (can("thinking") || undefined);
  return { vision: can("vision"), tools: can("tools"), mayOpen };
}
