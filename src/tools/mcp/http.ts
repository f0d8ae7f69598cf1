import { isJSONRPCRequest, type JSONRPCMessage, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import type { McpConfig } from "../../config/config.ts";
import type { Clock } from "../../contract/index.ts";
import { isLocal } from "../../runtime/addresses.ts";
import { LARGEST_MESSAGE_BYTES, PARTING_MS, TOO_LARGE } from "../../runtime/protocol-limits.ts";
import { finishesWithin } from "../../runtime/signals.ts";
import type { Link } from "./link.ts";

/** The code of an error that is made up here for a request whose stream ended without an answer. */
export const UNANSWERED = -31_999;

type SendOptions = Parameters<StreamableHTTPClientTransport["send"]>[1];

export class HttpLink extends StreamableHTTPClientTransport implements Link {
  readonly #clock: Clock;
  readonly #underway = new Map<unknown, AbortController>();
  #closing: Promise<void> | undefined;

  constructor(clock: Clock, { url = "", headers }: McpConfig) {
    super(new URL(url), { requestInit: { headers }, fetch: askedOnly });
    this.#clock = clock;
  }

  /** Left to itself, the library waits out its time limit on a stream that has ended, and never hangs up on one. */
  override async send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    if (!isJSONRPCRequest(message)) {
      const cancelled =
        "method" in message && message.method === "notifications/cancelled" && message.params?.requestId;
      this.#underway.get(cancelled)?.abort();
      this.#underway.delete(cancelled);
      return super.send(message, options);
    }
    const { id } = message;
    const request = new AbortController();
    const onRequestStreamEnd = (): void => {
      if (this.#underway.has(id)) this.onmessage?.({ jsonrpc: "2.0", id, error: { code: UNANSWERED, message: "" } });
    };
    this.#underway.set(id, request);
    try {
      await super.send(message, { ...options, requestSignal: request.signal, onRequestStreamEnd });
    } catch (error) {
      this.#underway.delete(id);
      throw error;
    }
  }

  override start(): Promise<void> {
    const deliver = this.onmessage;
    this.onmessage = (message): void => {
      if (!("method" in message)) this.#underway.delete(message.id);
      deliver?.(message);
    };
    return super.start();
  }

  override close(): Promise<void> {
    this.#closing ??= finishesWithin(this.#clock, PARTING_MS, this.terminateSession()).then(() => super.close());
    return this.#closing;
  }
}

/** Nothing that a server says unasked is used, so no stream is kept open for it. */
async function askedOnly(url: string | URL, init: RequestInit = {}): Promise<Response> {
  const listens = init.method === "GET" && !new Headers(init.headers).has("last-event-id");
  return listens ? new Response(null, { status: 405 }) : boundedFetch(url, init);
}

export async function boundedFetch(url: string | URL, init: RequestInit): Promise<Response> {
  const response = await fetch(url, {
    ...init,
    timeout: false,
    ...(isLocal(new URL(url)) && { proxy: false }),
  } as RequestInit);
  let bytes = 0;
  const counted = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream): void {
      bytes += chunk.length;
      if (bytes > LARGEST_MESSAGE_BYTES) throw new RangeError(TOO_LARGE);
      stream.enqueue(chunk);
    },
  });
  return response.body ? new Response(response.body.pipeThrough(counted), response) : response;
}
