import {
  Client,
  InsufficientScopeError,
  type Tool as Listed,
  ProtocolError,
  SdkHttpError,
} from "@modelcontextprotocol/client";
import type { McpConfig } from "../../config/config.ts";
import { SECOND } from "../../runtime/clock.ts";
import { codeOf, messageOf } from "../../runtime/errors.ts";
import { TOO_LARGE } from "../../runtime/protocol-limits.ts";
import { abortable, deadlineIn } from "../../runtime/signals.ts";
import { oneLine, shorten } from "../../runtime/text.ts";
import { VERSION } from "../../runtime/version.ts";
import type { Arguments, ToolResult, ToolSpec } from "../tool.ts";
import { HttpLink, UNANSWERED } from "./http.ts";
import type { Link, McpParts } from "./link.ts";
import { resultOf } from "./results.ts";
import { specsOf } from "./specs.ts";
import { StdioLink } from "./stdio.ts";

const MOST_TOOLS = 1000;
const MOST_PAGES = 100;
const LONGEST_CAUSE = 500;
/** The library's timer is put out of reach, since time limits run on our clock. */
const NEVER_MS = 2 ** 31 - 1;
const NOT_CONNECTED = /^(ECONNREFUSED|ConnectionRefused|ENOTFOUND|EAI_AGAIN|FailedToOpenSocket)$/;

type Limits = { signal: AbortSignal; timeout: number };

/** The message completes "the server ...". */
class Misbehaved extends Error {}
class TooSlow extends Misbehaved {}

/** One life of a server's process, or one HTTP session. */
export class Connection {
  readonly #client = new Client({ name: "turnpike", version: VERSION });
  readonly #link: Link;
  readonly #closing = new AbortController();

  constructor(
    private readonly parts: McpParts,
    private readonly config: McpConfig,
    onEnd: () => void,
  ) {
    this.#link = config.command ? new StdioLink(parts, config) : new HttpLink(parts.clock, config);
    this.#client.onclose = onEnd;
  }

  /** The server's tools, or why it cannot be used, in which case nothing of it is left. */
  async open(seconds: number): Promise<ToolSpec[] | { fault: string; unauthorized: boolean }> {
    try {
      return await this.#within(seconds, this.#closing.signal, async (limits) => {
        await this.#client.connect(this.#link, limits);
        return specsOf(await this.#list(limits));
      });
    } catch (error) {
      const cause = this.#explain(error);
      await this.close();
      return { fault: this.#withLastWords(cause), unauthorized: this.#isUnauthorized(error) };
    }
  }

  /** Undefined if the server has forgotten the session, and so did not run the call. Throws only the signal's reason. */
  async call(name: string, input: Arguments, limits: McpConfig, signal: AbortSignal): Promise<ToolResult | undefined> {
    try {
      // Not `callTool`, which would discard the result of a call that has run if it misses its declared shape.
      const request = { method: "tools/call", params: { name, arguments: input } } as const;
      const result = await this.#within(limits.call_seconds, signal, (options) =>
        this.#client.request(request, options),
      );
      return resultOf(result, this.parts.redactor);
    } catch (error) {
      signal.throwIfAborted();
      if (this.#isForgotten(error)) return undefined;
      if (error instanceof TooSlow) this.#closeIfHung(limits.start_seconds);
      const text = `The tool's server ${this.#explain(error)}.`;
      if (this.#isUnauthorized(error)) return { text, failed: true, unauthorized: true };
      if (wasRefused(error)) return { text, failed: true };
      return { text: `${text} The call may have had its effect.`, failed: true, uncertain: true };
    }
  }

  /** Why it ended by itself. */
  get ending(): string {
    return this.#withLastWords(this.#link.breakage ?? "closed the connection");
  }

  close(): Promise<void> {
    this.#closing.abort(new Misbehaved("was stopped"));
    return this.#link.close();
  }

  async #list(limits: Limits): Promise<Listed[]> {
    if (!this.#client.getServerCapabilities()?.tools) return [];
    let tools: Listed[] = [];
    let cursor: string | undefined;
    for (let pages = 0; pages < MOST_PAGES; pages++) {
      const page = await this.#client.request({ method: "tools/list", params: { cursor } }, limits);
      tools = tools.concat(page.tools);
      cursor = page.nextCursor;
      if (tools.length > MOST_TOOLS) break;
      if (!cursor) return tools;
    }
    throw new Misbehaved(`lists more than ${MOST_TOOLS} tools or ${MOST_PAGES} pages of them`);
  }

  /** One slow call is no reason to lose a server's state, but one that answers nothing at all needs a restart. */
  #closeIfHung(seconds: number): void {
    this.#within(seconds, this.#closing.signal, (limits) => this.#client.ping(limits)).catch((error) => {
      if (error instanceof TooSlow) this.close();
    });
  }

  async #within<T>(seconds: number, outer: AbortSignal, work: (limits: Limits) => Promise<T>): Promise<T> {
    outer.throwIfAborted();
    const late = (): Error => new TooSlow(`gave no answer within ${seconds} s`);
    const { signal, cancel } = deadlineIn(this.parts.clock, seconds * SECOND, outer, late);
    try {
      return await abortable(work({ signal, timeout: NEVER_MS }), signal);
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      cancel();
    }
  }

  #isUnauthorized(error: unknown): boolean {
    return this.config.sign_in !== undefined && error instanceof SdkHttpError && error.status === 401;
  }

  /** The protocol asks for 404, and many servers answer 400. */
  #isForgotten(error: unknown): boolean {
    if (!(error instanceof SdkHttpError) || this.#link.sessionId === undefined) return false;
    return error.status === 404 || (error.status === 400 && /session/i.test(error.message));
  }

  /** A network error's own message is left out, since it may hold the address and a key in it. */
  #explain(error: unknown): string {
    const clean = (text: string): string => shorten(oneLine(this.parts.redactor.redact(text)), LONGEST_CAUSE);
    if (error instanceof Misbehaved || messageOf(error) === TOO_LARGE) return messageOf(error);
    if (error instanceof ProtocolError) {
      return error.code === UNANSWERED ? "broke off its answer" : `refused: ${clean(error.message)}`;
    }
    if (error instanceof InsufficientScopeError) return "refused, since the credential's scope is too narrow";
    if (error instanceof SdkHttpError) {
      const hint = error.status === 401 || error.status === 403 ? ", so it did not accept the credentials" : "";
      return `answered HTTP ${error.status}${hint}`;
    }
    if (this.#link.breakage) return clean(this.#link.breakage);
    if (NOT_CONNECTED.test(codeOf(error))) return `cannot be reached (${codeOf(error)})`;
    return `gave no usable answer (${codeOf(error) || (error as Error).name})`;
  }

  #withLastWords(cause: string): string {
    return this.#link.lastWords ? `${cause}; it last wrote: ${this.#link.lastWords}` : cause;
  }
}

/** Whether it is certain that the call did not run, or that the server has said how it ended. */
function wasRefused(error: unknown): boolean {
  if (error instanceof ProtocolError) return error.code !== UNANSWERED;
  if (error instanceof InsufficientScopeError) return true;
  return error instanceof SdkHttpError ? error.status < 500 : NOT_CONNECTED.test(codeOf(error));
}
