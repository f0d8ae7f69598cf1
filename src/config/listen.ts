import * as z from "zod";
import { OperatorError } from "../runtime/errors.ts";

export interface Listen {
  /** An IPv6 address comes without its brackets. */
  hostname: string;
  port: number;
}

const LISTEN = /^(?:(?:\[(?<ipv6>[^\]]+)\]|(?<host>[a-z\d.-]*)):)?(?<port>\d{1,5})$/i;

/** With no host it is loopback, so that listening to the world is always spelled out. */
export function parseListen(text: string): Listen {
  const listen = match(text);
  if (!listen) throw new OperatorError('server.listen is not an address and port. Write it like "127.0.0.1:8787".');
  return listen;
}

export function isListen(text: string): boolean {
  return match(text) !== undefined;
}

export function formatListen({ hostname, port }: Listen): string {
  return hostname.includes(":") ? `[${hostname}]:${port}` : `${hostname}:${port}`;
}

function match(text: string): Listen | undefined {
  const { ipv6, host, port } = LISTEN.exec(text.trim())?.groups ?? {};
  if (port === undefined || Number(port) > 65535) return undefined;
  if (ipv6 && !URL.canParse(`http://[${ipv6}]`)) return undefined;
  if (host && /^[\d.]+$/.test(host) && !z.regexes.ipv4.test(host)) return undefined;
  return { hostname: (ipv6 || host || "127.0.0.1").toLowerCase(), port: Number(port) };
}
