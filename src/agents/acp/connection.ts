import {
  type AgentCapabilities,
  type AnyMessage,
  type ClientConnection,
  type ContentBlock,
  client,
  type InitializeResponse,
  type NewSessionResponse,
  PROTOCOL_VERSION,
  RequestError,
  type RequestPermissionRequest,
  type RequestPermissionResponse,
  type SessionUpdate,
  type StopReason,
} from "@agentclientprotocol/sdk";
import { messageOf } from "../../runtime/errors.ts";
import { Program } from "../../runtime/program.ts";
import { PARTING_MS } from "../../runtime/protocol-limits.ts";
import type { Services } from "../../runtime/services.ts";
import { finishesWithin } from "../../runtime/signals.ts";
import { VERSION } from "../../runtime/version.ts";
import { AgentError } from "./failure.ts";
import { AgentFolder } from "./folder.ts";
import { type ModelChoice, modelChoiceOf } from "./models.ts";
import { readMessages } from "./wire.ts";

/** All that is fixed when an agent's process starts. */
export interface Launch {
  agent: string;
  command: string[];
  env: Record<string, string>;
  /** Without one it runs in its temporary folder. */
  workspace?: string;
  /** Where its tokens are accepted. */
  door?: URL;
  /** Whose turns it serves. What one person has left running must never read the token of another. */
  actor?: string;
}

export type Oddity = "strayOutput" | "unknownRequest";

/** Hears what the agent says during one prompt. All else, such as a replayed history, is dropped. */
export interface Listener {
  onUpdate(update: SessionUpdate): void;
  onPermission(request: RequestPermissionRequest, withdrawn: AbortSignal): Promise<RequestPermissionResponse>;
  /** The first time in a process's life that each kind happens. */
  onOddity(kind: Oddity, cause: string): void;
}

const NEEDS_LOGIN = -32000;
const NOT_FOUND = -32002;
/** Qwen Code asks this in every turn, and does without. */
const HARMLESS_REQUESTS = ["craft/drainMidTurnQueue"];
const WANTED_UPDATES: unknown[] = ["agent_message_chunk", "tool_call", "tool_call_update", "config_option_update"];

export const CANCELLED: RequestPermissionResponse = { outcome: { outcome: "cancelled" } };

/** One agent process and its one session. Every method that asks it something throws only `AgentError`. */
export class Connection {
  readonly folder: AgentFolder;
  /** Resolves once nothing of it is left. */
  readonly gone: Promise<void>;
  capabilities: AgentCapabilities = {};
  sessionId: string | undefined;
  models: ModelChoice | undefined;
  /** Whether its session has been given anything. */
  used = false;
  cancelledAt: number | undefined;
  readonly #program: Program;
  readonly #rpc: ClientConnection;
  readonly #oddities = new Map<Oddity, string>();
  readonly #told = new Set<Oddity>();
  #listener: Listener | undefined;
  #fault: AgentError | undefined;

  constructor(
    private readonly services: Services,
    readonly launch: Launch,
  ) {
    const { agent, command, env, workspace, door } = launch;
    const incoming = new TransformStream<AnyMessage, AnyMessage>();
    const writer = incoming.writable.getWriter();
    const output = readMessages({
      onMessage: async (message) => (isUnwanted(message) ? undefined : writer.write(message)),
      onStray: (line) => this.#notice("strayOutput", `wrote what is not ACP: ${this.#program.excerpt(line)}`),
      onGarbled: (cause, line) =>
        this.end(new AgentError("garbled", line ? `${cause}: ${this.#program.excerpt(line)}` : cause)),
    });
    output.close = () => void this.#expectExit();
    const folder = new AgentFolder(door);
    this.folder = folder;
    try {
      const place = { cwd: workspace ?? folder.path, env: folder.environment(env), folder: folder.path };
      this.#program = new Program(services, { ...place, command, output, fields: { agent } });
    } catch (error) {
      folder.remove().catch(() => {});
      throw new AgentError("start", messageOf(error), `Install it, or give its full path in agents.${agent}.command.`);
    }
    const writable = new WritableStream<AnyMessage>({
      write: (message) => this.#program.write(`${JSON.stringify(message)}\n`),
    });
    this.#rpc = this.#client().connect({ readable: incoming.readable, writable });
    this.gone = this.#program.gone.then(async (ending) => {
      this.#fault ??= new AgentError(this.sessionId ? "crashed" : "start", `${ending}${this.clues}`);
      await folder.remove().catch((error) => services.log.warn(`${folder.path} was not removed: ${messageOf(error)}`));
      await writer.close().catch(() => {});
    });
  }

  get alive(): boolean {
    return this.#fault === undefined;
  }

  /** Its last words outside the protocol, as the end of a sentence about its failure. */
  get clues(): string {
    const { lastWords } = this.#program;
    const stray = this.#oddities.get("strayOutput");
    return `${lastWords && `, and last said: ${lastWords}`}${stray ? `; it ${stray}` : ""}`;
  }

  async initialize(): Promise<InitializeResponse> {
    const clientInfo = { name: "turnpike", version: VERSION };
    const hello = { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {}, clientInfo };
    const answer = await this.#answer<InitializeResponse>("initialize", this.#rpc.agent.request("initialize", hello));
    if (answer?.protocolVersion !== PROTOCOL_VERSION)
      throw new AgentError("start", `speaks ACP version ${answer?.protocolVersion}, not ${PROTOCOL_VERSION}`);
    this.capabilities = answer.agentCapabilities ?? {};
    return answer;
  }

  /** Says whether it could continue that session. */
  async restore(sessionId: string): Promise<boolean> {
    const { sessionCapabilities, loadSession } = this.capabilities;
    const offered = { "session/resume": sessionCapabilities?.resume, "session/load": loadSession };
    for (const method of ["session/resume", "session/load"] as const) {
      if (!offered[method]) continue;
      try {
        const answer = await this.#open(method, (place) => this.#rpc.agent.request(method, { ...place, sessionId }));
        this.sessionId = sessionId;
        this.used = true;
        this.models = modelChoiceOf(answer?.configOptions);
        return true;
      } catch (error) {
        if (!isRefusal(error)) throw error;
        this.services.log.info(`agents.${this.launch.agent} ${messageOf(error)}`);
      }
    }
    return false;
  }

  async begin(): Promise<void> {
    const answer = await this.#open<NewSessionResponse>("session/new", (place) =>
      this.#rpc.agent.request("session/new", place),
    );
    if (typeof answer?.sessionId !== "string") throw new AgentError("start", "answered session/new without an id");
    this.sessionId = answer.sessionId;
    this.models = modelChoiceOf(answer.configOptions);
  }

  /** Says whether the agent took it. */
  async useModel(value: string): Promise<boolean> {
    const { models, sessionId = "" } = this;
    if (!models?.offered.some((model) => model.value === value)) return false;
    const method = "session/set_config_option";
    try {
      await this.#answer(method, this.#rpc.agent.request(method, { sessionId, configId: models.option, value }));
      this.models = { ...models, current: value };
      return true;
    } catch (error) {
      if (isRefusal(error)) return false;
      throw error;
    }
  }

  async prompt(prompt: ContentBlock[], listener: Listener): Promise<StopReason | undefined> {
    const { sessionId = "" } = this;
    this.used = true;
    this.#listener = listener;
    try {
      const method = "session/prompt";
      return (await this.#answer(method, this.#rpc.agent.request(method, { sessionId, prompt })))?.stopReason;
    } finally {
      this.#listener = undefined;
    }
  }

  cancel(): void {
    this.#rpc.agent.notify("session/cancel", { sessionId: this.sessionId ?? "" }).catch(() => {});
  }

  /** What it is still being asked fails with `fault`. */
  end(fault: AgentError = new AgentError("crashed", "was ended by Turnpike")): Promise<void> {
    this.#fault ??= fault;
    this.#rpc.close();
    this.#program.end();
    return this.gone;
  }

  #client(): ReturnType<typeof client> {
    return client({ name: "turnpike" })
      .onNotification("session/update", ({ params: { sessionId, update } }) => {
        if (sessionId !== this.sessionId) return;
        if (update.sessionUpdate === "config_option_update") this.models = modelChoiceOf(update.configOptions);
        this.#listener?.onUpdate(update);
      })
      .onRequest(
        "session/request_permission",
        ({ params, signal }) => this.#listener?.onPermission(params, signal) ?? CANCELLED,
      )
      .onRequest("*", ({ method }) => {
        if (!HARMLESS_REQUESTS.includes(method))
          this.#notice("unknownRequest", `asked for ${this.#program.excerpt(method)}, which Turnpike does not offer`);
        throw RequestError.methodNotFound(method);
      });
  }

  /** Once its output has ended, it can answer nothing more. */
  async #expectExit(): Promise<void> {
    if (await finishesWithin(this.services.clock, PARTING_MS, this.gone)) return;
    this.end(new AgentError(this.sessionId ? "crashed" : "start", `closed its standard output${this.clues}`));
  }

  #notice(kind: Oddity, cause: string): void {
    if (!this.#oddities.has(kind)) this.services.log.warn(`agents.${this.launch.agent} ${cause}`);
    this.#oddities.set(kind, cause);
    if (!this.#listener || this.#told.has(kind)) return;
    this.#told.add(kind);
    this.#listener.onOddity(kind, cause);
  }

  /** Some agents refuse any MCP server. They still have the `turnpike` command. */
  async #open<Answer>(
    method: string,
    ask: (place: { cwd: string; mcpServers: AgentFolder["mcpServer"][] }) => Promise<Answer>,
  ): Promise<Answer> {
    const cwd = this.launch.workspace ?? this.folder.path;
    try {
      return await this.#answer(method, ask({ cwd, mcpServers: [this.folder.mcpServer] }));
    } catch (error) {
      if (!isRefusal(error)) throw error;
      const answer = await this.#answer(method, ask({ cwd, mcpServers: [] }));
      this.services.log.info(`agents.${this.launch.agent} runs without Turnpike's MCP server: it ${messageOf(error)}`);
      return answer;
    }
  }

  async #answer<Answer>(method: string, asked: Promise<Answer>): Promise<Answer> {
    try {
      return await asked;
    } catch (error) {
      if (!(error instanceof RequestError)) {
        this.end(new AgentError("garbled", `gave an answer to ${method} that cannot be read: ${messageOf(error)}`));
        throw this.#fault;
      }
      const { details = "" } = (error.data ?? {}) as { details?: unknown };
      const words = this.#program.excerpt(`${error.message} ${typeof details === "string" ? details : ""}`);
      const cause = `answered ${method} with error ${error.code}: ${words}`;
      const cure = `Sign it in as the user that runs Turnpike, or give it its key in agents.${this.launch.agent}.env.`;
      const fault = error.code === NEEDS_LOGIN ? new AgentError("login", cause, cure) : new AgentError("error", cause);
      // Only a new process reads new credentials, or finds a session that this one has lost.
      if (error.code === NEEDS_LOGIN || (error.code === NOT_FOUND && method === "session/prompt")) this.end(fault);
      throw fault;
    }
  }
}

/** Thoughts and the like. The library would spend time on them, and print an error for each kind that is newer than it. */
function isUnwanted(message: AnyMessage): boolean {
  if (!("method" in message) || message.method !== "session/update") return false;
  const params = message.params as { update?: Partial<SessionUpdate> } | undefined;
  return !WANTED_UPDATES.includes(params?.update?.sessionUpdate);
}

/** The agent said no to one request, and is otherwise well. */
function isRefusal(error: unknown): boolean {
  return error instanceof AgentError && error.kind === "error";
}
