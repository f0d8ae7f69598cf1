import { type Fetch, PlatformError } from "../contract/index.ts";
import { isLocal, isLoopback } from "../runtime/addresses.ts";
import { codeOf } from "../runtime/errors.ts";

// Faults that can only happen before the request has left.
const NOTHING_SENT = /REFUSED|NOTFOUND|EAI_|UNREACH|ADDRNOTAVAIL|EMFILE|DNS|CERT|SELF_SIGNED|UNABLE_TO_|TLS|PROXY/i;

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
