import * as z from "zod";
import {
  AccessToken,
  type AdapterContext,
  type IssuedToken,
  type NextStep,
  PlatformError,
  type PlatformErrorDetails,
  retryAfterMs,
  statusError,
} from "../../src/contract/index.ts";
import { CURES, serversOf } from "./console.ts";
import type { Settings } from "./definition.ts";

const MISSING_SCOPE = 99991672;
const STALE_TOKEN = [99991661, 99991663];

const VERDICTS: [codes: number[], next: NextStep, meaning: string, cure?: string][] = [
  [[99991400, 230020], "retry", "too many calls"],
  [[1, 1000040343, 230049, 200810, 300120], "retry", "busy"],
  [[300317], "retry", "a card's update is out of order"],
  [[1000040350], "retry", "too many connections", CURES.connections],
  [[230025, 200860], "shorter", "too long"],
  [[230099, 300305, 200570], "plainer", "the card was refused"],
  // Not "login", which would close a connection that still brings messages.
  [[99991403], "hold", "the monthly quota is spent", CURES.quota],
  [[230006], "hold", "the app has no bot", CURES.bot],
  [STALE_TOKEN, "hold", "the token is not valid", CURES.credentials],
  [[MISSING_SCOPE, 230027], "fatal", "a permission is missing", CURES.scope],
  [[230002, 232009], "fatal", "the bot is not in that chat"],
  [[230013], "fatal", "the user is outside the app's availability range"],
  [[230035, 230053], "fatal", "the bot may not write there"],
  [[230022, 230028], "fatal", "content review refused it"],
];

const verdictOn = (code: number): (typeof VERDICTS)[number] | undefined =>
  VERDICTS.find(([codes]) => codes.includes(code));

/** Lark's own "no". Its `msg` may repeat what was sent, so only the code is kept. */
export class Refusal extends PlatformError {
  constructor(
    readonly code: number,
    next: NextStep,
    message: string,
    details: PlatformErrorDetails,
  ) {
    super(next, message, details);
  }
}

export function isRefusal(error: unknown, ...codes: number[]): error is Refusal {
  return error instanceof Refusal && codes.includes(error.code);
}

export const isLasting = ({ next }: PlatformError): boolean => next === "fatal" || next === "hold";

/** Fills in a path's ids, which stay one segment each. */
export function path(fixed: TemplateStringsArray, ...ids: string[]): string {
  if (ids.some((id) => /^\.*$/.test(id))) throw new PlatformError("fatal", "this is not one of Lark's ids");
  return String.raw({ raw: fixed }, ...ids.map(encodeURIComponent));
}

const envelope = z.looseObject({ code: z.int() });
const issued = z.object({ tenant_access_token: z.string().min(1), expire: z.number().positive() });
/** Seconds between pings. The SDK gives them to a timer, which takes too large a delay as one millisecond. */
export const pingInterval = z.number().transform((seconds) => Math.min(Math.max(seconds, 1), 3600));
const endpoint = z.object({
  data: z.object({ URL: z.string(), ClientConfig: z.object({ PingInterval: pingInterval }) }),
});
export type Endpoint = z.output<typeof endpoint>["data"];

export interface Call<Answer = unknown> {
  /** For errors, as in "Lark refused to …". */
  to: string;
  method: "GET" | "POST" | "PUT" | "PATCH" | "DELETE";
  path: string;
  body?: object;
  answer?: z.ZodType<Answer>;
  /** It adds a message to a chat, so an outcome that is not known must be reported as such. */
  posts?: boolean;
}

/** The REST API. The SDK's own client is several times the size, has no deadlines and keeps dead tokens. */
export class Api {
  readonly #url: string;
  readonly #token: AccessToken;

  constructor(
    private readonly settings: Settings,
    private readonly context: AdapterContext,
  ) {
    this.#url = serversOf(settings).api;
    this.#token = new AccessToken(context.clock, (signal) => this.issueToken(signal));
  }

  call<Answer>(call: Call<Answer>, signal: AbortSignal): Promise<Answer> {
    return this.#metered(call, signal, (response) => this.#read(call, response, signal));
  }

  download(path: string, signal: AbortSignal): Promise<ReadableStream<Uint8Array>> {
    const call: Call<never> = { to: "hand over a file", method: "GET", path, answer: z.never() };
    return this.#metered(call, signal, async (response) =>
      response.ok && response.body ? response.body : this.#read(call, response, signal),
    );
  }

  /** Where to open a long connection. Asking opens none, and is not metered. */
  async discover(signal: AbortSignal): Promise<Endpoint> {
    const body = { AppID: this.settings.app_id, AppSecret: this.settings.app_secret };
    const call = { to: "offer a connection", path: "/callback/ws/endpoint", body, answer: endpoint };
    return (await this.#signIn(call, signal)).data;
  }

  /** Always asks Lark, since a token that is kept says nothing about the secret now. */
  async issueToken(signal: AbortSignal): Promise<IssuedToken> {
    const body = { app_id: this.settings.app_id, app_secret: this.settings.app_secret };
    const call = { to: "issue a token", path: "/open-apis/auth/v3/tenant_access_token/internal", body, answer: issued };
    const { tenant_access_token: value, expire } = await this.#signIn(call, signal);
    return { value, expiresInMs: expire * 1000 };
  }

  /** Nothing works without these calls, so whatever cannot be waited out is for the operator. */
  async #signIn<Answer>(request: Omit<Call<Answer>, "method">, signal: AbortSignal): Promise<Answer> {
    if (!this.settings.app_id) throw new PlatformError("login", "app_id is not set", { cure: CURES.credentials });
    const call = { ...request, method: "POST" as const };
    try {
      return await this.#read(call, await this.#fetch(call, undefined, signal), signal);
    } catch (error) {
      if (!(error instanceof PlatformError) || !isLasting(error)) throw error;
      const cure = error.details.cure ?? CURES.credentials;
      if (error instanceof Refusal) throw new Refusal(error.code, "login", error.message, { cure });
      throw new PlatformError("retry", error.message, { cure: CURES.address });
    }
  }

  #metered<T>(call: Call, signal: AbortSignal, read: (response: Response) => Promise<T>): Promise<T> {
    const withToken = async (token: string): Promise<T> => read(await this.#fetch(call, token, signal));
    return this.#token
      .use(signal, withToken, (error) => isRefusal(error, ...STALE_TOKEN))
      .catch((error: unknown) => {
        if (error instanceof Refusal) this.#alertOf(call, error);
        throw error;
      });
  }

  /** Tells the admins what keeps answers from leaving, in the same words whichever call met it. */
  #alertOf({ method, posts }: Call, { code, next }: Refusal): void {
    const [, , meaning, cure] = verdictOn(code) ?? [];
    const stopsAnswers = next === "hold" ? method !== "GET" : next === "fatal" && posts;
    if (cure && stopsAnswers) this.context.alert(`Lark refuses the bot's messages: ${meaning} (${code})`, cure);
  }

  async #fetch(call: Call, token: string | undefined, signal: AbortSignal): Promise<Response> {
    const { method, path, body } = call;
    const headers: Record<string, string> = token ? { authorization: `Bearer ${token}` } : { locale: "zh" };
    const content =
      !body || body instanceof FormData
        ? { body, headers }
        : { body: JSON.stringify(body), headers: { ...headers, "content-type": "application/json; charset=utf-8" } };
    let mayHaveArrived = true;
    try {
      // A redirect would carry the app's secret to another host.
      return await this.context.fetch(this.#url + path, { method, ...content, redirect: "manual", signal });
    } catch (error) {
      if (signal.aborted || !(error instanceof PlatformError)) throw error;
      mayHaveArrived = error.next === "unknown";
      throw call.posts ? error : new PlatformError("retry", error.message, error.details);
    } finally {
      if (token && mayHaveArrived) this.context.countCall();
    }
  }

  async #read<Answer>(call: Call<Answer>, response: Response, signal: AbortSignal): Promise<Answer> {
    const body = envelope.safeParse(await response.json().catch(() => undefined)).data;
    signal.throwIfAborted();
    if (body?.code) throw this.#refusal(call, body.code, response);
    const { host } = new URL(this.#url);
    if (!response.ok) throw statusError(response, host, this.context.clock.now());
    const answer = body && (call.answer ?? z.custom<Answer>()).safeParse(body);
    if (answer?.success) return answer.data;
    const cause = `${host} gave no readable answer when asked to ${call.to}`;
    throw new PlatformError(call.posts ? "unknown" : "retry", cause, { cure: CURES.address });
  }

  #refusal({ to, posts }: Call, code: number, response: Response): Refusal {
    const now = this.context.clock.now();
    const byStatus = statusError(response, "Lark", now);
    const [, next = byStatus.next, meaning, cure] = verdictOn(code) ?? [];
    const waitMs = retryAfterMs(response.headers.get("x-ogw-ratelimit-reset"), now) ?? byStatus.details.retryAfterMs;
    // Other permissions cost one feature. Without this one no answer can leave, so the answers are kept.
    const step = posts && code === MISSING_SCOPE ? "hold" : next;
    const cause = `Lark refused to ${to}: ${meaning ? `${meaning} (${code})` : `code ${code}`}`;
    return new Refusal(code, step, cause, { cure, retryAfterMs: step === "retry" ? waitMs : undefined });
  }
}
