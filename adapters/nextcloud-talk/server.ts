import * as z from "zod";
import { type AdapterContext, type Json, PlatformError, statusError } from "../../src/contract/index.ts";
import type { Settings } from "./definition.ts";

const MINUTE_MS = 60_000;

const CURES = {
  address: "Set base_url to the address at which Nextcloud answers without a redirect.",
  throttled: "If this lasts, have an admin run: occ security:bruteforce:reset <this server's IP address>",
};

/** What a 401 refuses: the bot in one conversation, or the account. */
interface Standing {
  key: string;
  refused: string;
  cure: string;
}

export interface Call {
  method: string;
  path: string;
  headers?: Record<string, string>;
  body?: Blob | Record<string, Json | undefined>;
  as?: Standing;
  /** The statuses that the caller deals with. Any other is thrown. */
  expect: number[];
  /** For a refusal other than 401. */
  cure?: string;
  /** Making it twice shows something twice. */
  posts?: boolean;
}

const envelope = z.object({ ocs: z.object({ data: z.unknown() }) });

/** The configured Nextcloud. No request goes anywhere else, so redirects are not followed. */
export class Server {
  /** When each pause ends. Every 401 counts towards locking this address out, for all conversations. */
  readonly #paused = new Map<string, number>();

  constructor(
    private readonly settings: Settings,
    private readonly context: AdapterContext,
  ) {}

  resume(key: string): void {
    this.#paused.delete(key);
  }

  /** The caller must read or cancel the body. */
  async open(call: Call, signal: AbortSignal): Promise<Response> {
    const { method, path, body, as } = call;
    if (as && (this.#paused.get(as.key) ?? 0) > this.context.clock.now()) {
      throw new PlatformError("fatal", `${as.refused} a short while ago, and was not asked again`, { cure: as.cure });
    }
    const isFile = body instanceof Blob;
    const response = await this.context.fetch(this.settings.base_url + path, {
      method,
      headers: {
        accept: "application/json",
        "ocs-apirequest": "true",
        ...(body && !isFile && { "content-type": "application/json" }),
        ...call.headers,
      },
      body: isFile ? body : body && JSON.stringify(body),
      redirect: "manual",
      signal,
    });
    if (call.expect.includes(response.status)) return response;
    await drain(response);
    throw this.#errorOf(response, call);
  }

  async status(call: Call, signal: AbortSignal): Promise<number> {
    const response = await this.open(call, signal);
    await drain(response);
    return response.status;
  }

  async data<Data>(call: Call, schema: z.ZodType<Data>, signal: AbortSignal): Promise<Data> {
    const answer = await (await this.open(call, signal)).json().catch(() => signal.throwIfAborted());
    const data = schema.safeParse(envelope.safeParse(answer).data?.ocs.data);
    if (data.success) return data.data;
    throw new PlatformError("retry", "the server did not answer as Nextcloud does", { cure: CURES.address });
  }

  #errorOf(response: Response, { as, posts, cure }: Call): PlatformError {
    const { status } = response;
    const now = this.context.clock.now();
    if (status === 401 && as) {
      for (const [key, end] of this.#paused) if (end <= now) this.#paused.delete(key);
      this.#paused.set(as.key, now + this.settings.refusal_minutes * MINUTE_MS);
      this.context.alert(as.refused, as.cure);
      // Not "login", which would park the conversations that work.
      return new PlatformError("fatal", `${as.refused} (HTTP 401)`, { cure: as.cure });
    }
    const error = statusError(response, "Nextcloud", now, { cure: status < 400 ? CURES.address : cure });
    if (status === 429) return new PlatformError("retry", error.message, { ...error.details, cure: CURES.throttled });
    // Talk stores a message before it notifies anyone, and only maintenance mode is sure to come before that.
    return posts && status >= 500 && status !== 503 ? new PlatformError("unknown", error.message) : error;
  }
}

/** Reading to the end keeps the connection for the next request. */
async function drain(response: Response): Promise<void> {
  await response.arrayBuffer().catch(() => undefined);
}
