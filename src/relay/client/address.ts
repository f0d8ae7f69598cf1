import type { Problem } from "../../config/config.ts";
import { isLocal } from "../../runtime/addresses.ts";
import { TUNNEL_PATH } from "../protocol.ts";

/** An entry under [relays], with its secret resolved. */
export interface RelaySettings {
  url: string;
  token?: string;
  /** Why the entry cannot be used. */
  fault?: Pick<Problem, "message" | "cure">;
}

export interface Trouble {
  cause: string;
  cure?: string;
}

export interface Address {
  url: URL;
  token: string;
}

/** Where to dial, or why nothing may be sent. */
export function addressOf({ url: text, token, fault }: RelaySettings): Address | Trouble {
  const tokenCure = "Set `token` to what `turnpike relay account add` printed.";
  if (fault) return { cause: fault.message, cure: fault.cure };
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password)
    return {
      cause: "its url is not a plain http:// or https:// address",
      cure: "Write it like https://relay.example.com.",
    };
  if (url.protocol === "http:" && !isLocal(url))
    return {
      cause: `the token would travel to ${url.host} unencrypted`,
      cure: "Put the relay behind HTTPS, and use its https:// address.",
    };
  if (!token || !/^[!-~]{1,256}$/.test(token)) return { cause: "its token is missing or malformed", cure: tokenCure };
  const scheme = url.protocol === "https:" ? "wss" : "ws";
  return { url: new URL(`${scheme}://${url.host}${url.pathname.replace(/\/+$/, "")}${TUNNEL_PATH}`), token };
}
