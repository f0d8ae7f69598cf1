import { type Fetch, PlatformError } from "../contract/index.ts";
import { isLocal, isLoopback } from "../runtime/addresses.ts";
import { codeOf } from "../runtime/errors.ts";

// Faults that can only happen before the request has left.
const NOTHING_SENT = /REFUSED|NOTFOUND|EAI_|UNREACH|ADDRNOTAVAIL|EMFILE|DNS|CERT|SELF_SIGNED|UNABLE_TO_|TLS|PROXY/i;

/** What `fetch` does by itself, for connections that it does not make. */
export function proxyFor(proxy: string, address: string, env: Record<string, string | undefined>): string | undefined {
  const url = new URL(address);
  if (proxy || isLocal(url)) return proxy || undefined;
  const exempt = (env.no_proxy ?? env.NO_PROXY ?? "").split(",").map((entry) => entry.trim().replace(/^\*?\./, ""));
  if (exempt.some((domain) => domain === "*" || url.hostname === domain || url.hostname.endsWith(`.${domain}`)))
    return undefined;
  const secure = url.protocol === "https:" || url.protocol === "wss:";
  return (secure ? (env.https_proxy ?? env.HTTPS_PROXY) : (env.http_proxy ?? env.HTTP_PROXY)) || undefined;
}

/**
 * An adapter's `fetch`. With no `proxy` of its own a channel obeys the proxy variables, except for local addresses.
 * Errors name only the host, since the rest of an address may hold a token.
 */
export function channelFetch(proxy: string): Fetch {
  const cure = `Check the network${proxy ? " and this channel's proxy" : ", or set a proxy for this channel"}.`;
  return async (address, init) => {
    const url = new URL(address);
    try {
      // Deadlines belong to the caller's signal.
      return await fetch(url, { ...init, timeout: false, proxy: proxy || (isLocal(url) ? false : undefined) });
    } catch (error) {
      init?.signal?.throwIfAborted();
      const code = codeOf(error) || "network error";
      if (NOTHING_SENT.test(code) || (error as { syscall?: string }).syscall === "connect") {
        const details = isLoopback(url) && !proxy ? { cure: "Check that the server there is running." } : { cure };
        throw new PlatformError("retry", `cannot connect to ${url.host} (${code})`, details);
      }
      throw new PlatformError("unknown", `${url.host} did not answer (${code})`, { cure });
    }
  };
}
