import type { ModelConfig } from "../../config/config.ts";
import type { Clock } from "../../contract/index.ts";
import { readUpTo } from "../../runtime/bodies.ts";
import { SECOND } from "../../runtime/clock.ts";
import { type Address, parseAddress } from "./address.ts";
import { type Failure, Failures } from "./failures.ts";

const REDIRECTS = new Set([301, 302, 307, 308]);
const MOST_REDIRECTS = 3;
const LONGEST_ERROR = 64 * 1024;

/** One model's way to its server. */
export class Endpoint {
  readonly address: Address;
  readonly failures: Failures;

  constructor(
    readonly config: ModelConfig,
    readonly clock: Clock,
  ) {
    this.address = parseAddress(config.base_url);
    this.failures = new Failures(config);
  }

  /** A POST if there is a body. Follows redirects within the origin only, so neither key nor prompt leaves it. */
  async fetch(path: string, signal: AbortSignal, body?: object): Promise<Response> {
    const { url: base, local } = this.address;
    const { api_key } = this.config;
    const init: BunFetchRequestInit = {
      method: body ? "POST" : "GET",
      headers: {
        ...(body && { "content-type": "application/json" }),
        ...(api_key && { authorization: `Bearer ${api_key}` }),
      },
      body: body && JSON.stringify(body),
      signal,
      redirect: "manual",
      // The runtime would give up after five silent minutes, which a small board can spend on a long prompt.
      timeout: false,
      ...(local && { proxy: false }),
    };
    let url = base.origin + path + base.search;
    for (let hops = 0; ; hops++) {
      const response = await fetch(url, init);
      const target = REDIRECTS.has(response.status) ? redirectTarget(response) : null;
      if (target?.origin !== base.origin || hops === MOST_REDIRECTS) return response;
      await response.body?.cancel();
      url = target.href;
    }
  }

  /** Reads a response that is not a success. */
  async failureOf(response: Response): Promise<Failure> {
    const body = await readUpTo(response, LONGEST_ERROR);
    if (response.status < 400) return this.failures.redirect(redirectTarget(response));
    return this.failures.refusal(response.status, body, this.#retryAfterMs(response));
  }

  #retryAfterMs(response: Response): number | undefined {
    const value = response.headers.get("retry-after") ?? "";
    const ms = /^[\d.]+$/.test(value) ? Number(value) * SECOND : Date.parse(value) - this.clock.now();
    return ms > 0 ? ms : undefined;
  }
}

function redirectTarget(response: Response): URL | null {
  const location = response.headers.get("location");
  return location ? URL.parse(location, response.url) : null;
}
