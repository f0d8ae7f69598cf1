import * as z from "zod";
import {
  AccessToken,
  type AdapterContext,
  type Conversation,
  type IssuedToken,
  isTrusted,
  PlatformError,
  statusError,
} from "../../src/contract/index.ts";
import type { Settings } from "./definition.ts";
import { CURES, isRefusal, Refusal } from "./refusals.ts";

export interface Call<Answer> {
  /** Completes "QQ refused to". */
  to: string;
  method?: "GET" | "PUT";
  path: string;
  body?: object;
  answer: z.ZodType<Answer>;
  /** It shows something in a chat, so repeating it may do harm. */
  shows?: boolean;
}

/** QQ writes a number as a string in some places. */
export const numeric = z.union([z.number(), z.string().regex(/^\d+$/).transform(Number)]);

const code = numeric.catch(0);
const verdict = z.object({ code, err_code: code });
const issued = z.object({ access_token: z.string().min(1), expires_in: numeric });

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const CHATS = "/v2/";

export function chatPath({ kind, chat }: Conversation): string {
  return `${CHATS}${kind === "private" ? "users" : "groups"}/${encodeURIComponent(chat)}`;
}

/** For a call that does no harm when it is repeated. */
export function orRetry(error: unknown): never {
  const unanswered = error instanceof PlatformError && error.next === "unknown";
  throw unanswered ? new PlatformError("retry", error.message, error.details) : error;
}

export class Api {
  readonly token: AccessToken;

  constructor(
    private readonly settings: Settings,
    private readonly context: AdapterContext,
  ) {
    this.token = new AccessToken(context.clock, (signal) => this.signIn(signal));
  }

  call<Answer>(call: Call<Answer>, signal: AbortSignal): Promise<Answer> {
    const url = this.settings.api_url + call.path;
    const request = (token: string): Promise<Answer> =>
      this.#request(url, call, { authorization: `QQBot ${token}` }, signal);
    return this.token.use(signal, request, (error) => isRefusal(error, "staleToken"));
  }

  /** An address that the API itself has named may be on any host, but no less protected than the API is. */
  vouchedFor(address: string): string {
    const url = URL.parse(address.replace(/^ws/, "http"));
    const api = new URL(this.settings.api_url);
    if (url && (url.protocol === "https:" || (url.protocol === api.protocol && url.hostname === api.hostname)))
      return address;
    throw new PlatformError("fatal", "QQ named an address that is not encrypted", { cure: CURES.address });
  }

  async download(address: string, signal: AbortSignal): Promise<ReadableStream<Uint8Array>> {
    const { api_url, media_domains } = this.settings;
    for (let hops = 0; hops < 4; hops++) {
      // QQ gives some addresses with no scheme or with http, for hosts that all speak https.
      const url = isTrusted(address, [api_url], []) ? address : address.replace(/^(https?:)?(\/\/)?/i, "https://");
      if (!isTrusted(url, [api_url], media_domains)) {
        const cause = `the file is on ${URL.parse(url)?.host ?? "no host"}, which is not known to be QQ's`;
        throw new PlatformError("fatal", cause, { cure: "If it is, add its domain to media_domains." });
      }
      const response = await this.context.fetch(url, { signal, redirect: "manual" }).catch(orRetry);
      if (response.ok && response.body) return response.body;
      await response.body?.cancel().catch(() => undefined);
      const location = response.headers.get("location");
      if (!location) throw statusError(response, "QQ's file server", this.context.clock.now());
      address = URL.parse(location, url)?.href ?? "";
    }
    throw new PlatformError("fatal", "QQ's file server redirected too often");
  }

  /** Asks QQ for a token, whether or not one is kept. */
  async signIn(signal: AbortSignal): Promise<IssuedToken> {
    const { app_id: appId, app_secret: clientSecret, token_url } = this.settings;
    const call = { to: "issue a token", body: { appId, clientSecret }, answer: issued };
    const { access_token, expires_in } = await this.#request(token_url, call, {}, signal).catch((error: unknown) => {
      // Whatever keeps a token away is not the fault of the message that needed it.
      if (!(error instanceof Refusal) || error.next === "login") throw error;
      throw new PlatformError("retry", error.message, { ...error.details, cure: CURES.address });
    });
    return { value: access_token, expiresInMs: expires_in * 1000 };
  }

  async #request<Answer>(
    url: string,
    { to, method, body, answer, shows }: Omit<Call<Answer>, "path">,
    headers: Record<string, string>,
    signal: AbortSignal,
  ): Promise<Answer> {
    const sending = this.context.fetch(url, {
      method: method ?? "POST",
      headers: { ...headers, "content-type": "application/json" },
      body: body && JSON.stringify(body),
      redirect: "manual",
      signal,
    });
    const response = await (shows ? sending : sending.catch(orRetry));
    const json = await response.json().catch(() => signal.throwIfAborted());

    // A refusal may come under HTTP 200.
    const codes = [...new Set(Object.values(verdict.safeParse(json).data ?? {}))].filter(Boolean);
    if (!response.ok || codes.length > 0) {
      const trace = /^[\w-]{1,64}$/.exec(response.headers.get("x-tps-trace-id") ?? "")?.[0];
      const call = { to, shows, inChat: url.startsWith(this.settings.api_url + CHATS) };
      throw new Refusal(call, codes, response.status, trace, statusError(response, "QQ", this.context.clock.now()));
    }
    const parsed = answer.safeParse(json);
    if (parsed.success) return parsed.data;
    const cause = `${new URL(url).host} gave no readable answer when asked to ${to}`;
    throw new PlatformError(shows ? "unknown" : "retry", cause, { cure: CURES.address });
  }
}
