import { randomInt } from "node:crypto";
import { discard, repeatable } from "../../src/contract/helpers/index.ts";
import { type AdapterContext, isTrusted, PlatformError, statusError } from "../../src/contract/index.ts";
import type { Settings } from "./definition.ts";

export type Answer = Record<string, unknown>;

export const ADDRESS_CURE = "If this lasts, check the channel's api_url, login_url and proxy.";
const TRUST_CURE = "If that server is WeChat's, add its domain to this channel's trusted_domains.";
// Of this adapter. WeChat only logs it.
const VERSION = "1.0.0";
const DEAD_TOKEN = -14;
const IDS = new Set(["message_id", "msg_id", "svr_id"]);
// Any other wording might quote a message, so only these are repeated.
const KNOWN_REASONS = /prepare failed|unknown error|rate limited|freq limit/i;

/** WeChat's own "no", which comes as HTTP 200. What it means depends on the call. */
export class Refusal extends PlatformError {
  readonly reason: string;

  constructor(
    call: string,
    readonly codes: number[],
    errmsg: unknown,
  ) {
    const reason = KNOWN_REASONS.exec(String(errmsg))?.[0].toLowerCase() ?? "";
    super("retry", `WeChat refused ${call}: ${codes.join("/")} ${reason}`.trimEnd());
    this.reason = reason;
  }
}

export function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function trusts(settings: Settings, address: string): boolean {
  const { api_url, login_url, cdn_url, trusted_origins, trusted_domains } = settings;
  return isTrusted(address, [api_url, login_url, cdn_url, ...trusted_origins], trusted_domains);
}

/** For an address that came from WeChat, before it is fetched or given a secret. */
export function trusted(settings: Settings, address: string): string {
  if (trusts(settings, address)) return address;
  const origin = URL.parse(address)?.origin ?? "an unreadable address";
  throw new PlatformError("fatal", `WeChat named ${origin}, which is not trusted`, { cure: TRUST_CURE });
}

/** Ids are 64-bit numbers with no quotes, which would be rounded. */
function parseExactly(json: string): unknown {
  return JSON.parse(json, (key, value: unknown, context?: { source?: string }) =>
    typeof value === "number" && IDS.has(key) ? context?.source : value,
  );
}

/** The iLink API. A call fails with a `PlatformError`, or with the signal's reason. */
export class Api {
  readonly #appHeaders: Record<string, string>;

  constructor(
    private readonly settings: Settings,
    private readonly context: AdapterContext,
  ) {
    const packed = settings.client_version.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);
    this.#appHeaders = { "iLink-App-Id": "bot", "iLink-App-ClientVersion": String(packed) };
  }

  /** A call as the bot that is safe to repeat. `onResponse` runs when the answer begins to arrive. */
  call(name: string, body: object, signal: AbortSignal, onResponse?: () => void): Promise<Answer> {
    return this.#asBot(name, body, signal, onResponse).catch((error) =>
      signal.aborted ? Promise.reject(error) : repeatable(error),
    );
  }

  /** The one call whose outcome can be unknown. */
  send(msg: object, signal: AbortSignal): Promise<Answer> {
    return this.#asBot("sendmessage", { msg }, signal);
  }

  /** A step of the login, which has no token. Without a body it is a GET. */
  async open(url: URL, body: object | undefined, signal: AbortSignal): Promise<Answer> {
    const init = body ? this.#post(body) : { headers: this.#appHeaders };
    return this.#read("the login", await this.context.fetch(url, { ...init, signal, redirect: "manual" }), signal);
  }

  async #asBot(name: string, body: object, signal: AbortSignal, onResponse?: () => void): Promise<Answer> {
    const { api_url, token, client_version } = this.settings;
    const base_info = { channel_version: `${client_version}/turnpike-${VERSION}`, bot_agent: `Turnpike/${VERSION}` };
    const init = this.#post({ ...body, base_info }, { Authorization: `Bearer ${token}` });
    const response = await this.context.fetch(`${api_url}/ilink/bot/${name}`, { ...init, signal, redirect: "manual" });
    onResponse?.();
    if (response.status === 401 || response.status === 403) {
      await discard(response);
      throw this.#loggedOut(`HTTP ${response.status}`);
    }
    return this.#read(name, response, signal).catch((error) => {
      throw error instanceof Refusal && error.codes.includes(DEAD_TOKEN) ? this.#loggedOut(DEAD_TOKEN) : error;
    });
  }

  #post(body: object, credential?: Record<string, string>): RequestInit {
    const headers = {
      ...this.#appHeaders,
      ...credential,
      "Content-Type": "application/json",
      AuthorizationType: "ilink_bot_token",
      "X-WECHAT-UIN": btoa(String(randomInt(2 ** 32))),
    };
    return { method: "POST", headers, body: JSON.stringify(body) };
  }

  async #read(name: string, response: Response, signal: AbortSignal): Promise<Answer> {
    if (!response.ok) {
      await discard(response);
      const error = statusError(response, "WeChat", this.context.clock.now(), { cure: ADDRESS_CURE });
      throw response.status >= 500 ? new PlatformError("unknown", error.message, error.details) : error;
    }
    const answer = await response
      .text()
      .then(parseExactly)
      .catch(() => signal.throwIfAborted());
    if (typeof answer !== "object" || answer === null || Array.isArray(answer))
      throw new PlatformError("unknown", `WeChat gave no readable answer to ${name}`, { cure: ADDRESS_CURE });
    const { ret, errcode, errmsg } = answer as Answer;
    const codes = [...new Set([ret, errcode].map((code) => Number(code ?? 0)))].filter((code) => code !== 0);
    if (codes.length > 0) throw new Refusal(name, codes, errmsg);
    return answer as Answer;
  }

  #loggedOut(code: string | number): PlatformError {
    const cause = `the WeChat login has expired, or was replaced by a scan elsewhere (${code})`;
    return new PlatformError("login", cause, {
      cure: `Run \`turnpike channel login ${this.context.channel}\` and scan the code again.`,
    });
  }
}
