import { isLocal } from "../../runtime/addresses.ts";

export interface Address {
  url: URL;
  local: boolean;
  /** The path above the server's own endpoints, such as `/props` and `/api/chat`. */
  root: string;
  /** The paths that may hold `/chat/completions`, the likelier first. */
  apis: [string, ...string[]];
}

const CHAT_ENDPOINT = /\/chat\/completions$/;
const OLLAMA_ENDPOINT = /(?<=\/api)\/(chat|generate)$/;
const VERSION = /\/v\d[^/]*(\/|$)/;
const THIS_MACHINE = new Set(["localhost", "127.0.0.1", "0.0.0.0", "[::1]"]);

export function parseAddress(baseUrl: string): Address {
  const url = new URL(baseUrl);
  const typed = url.pathname.replace(/\/+$/, "");
  const path = typed.replace(CHAT_ENDPOINT, "").replace(OLLAMA_ENDPOINT, "");
  const root = path.replace(/\/v1$/, "").replace(/\/api$/, "");
  const place = { url, local: isLocal(url), root };
  if (CHAT_ENDPOINT.test(typed) || VERSION.test(path)) return { ...place, apis: [path] };
  return { ...place, apis: path ? [`${path}/v1`, path] : ["/v1"] };
}

/** The same for every spelling of one server. */
export function serverOf(baseUrl: string): string {
  const url = new URL(baseUrl);
  if (THIS_MACHINE.has(url.hostname)) url.hostname = "127.0.0.1";
  return url.origin;
}
