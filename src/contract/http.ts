import { PlatformError, type PlatformErrorDetails } from "./errors.ts";

/** Compares in constant time. Hashing first makes the lengths equal, so not even those show in the timing. */
export function sameSecret(given: string | null | undefined, expected: string): boolean {
  if (!given) return false;
  return crypto.timingSafeEqual(Bun.CryptoHasher.hash("sha256", given), Bun.CryptoHasher.hash("sha256", expected));
}

/** A `Retry-After` header holds seconds or a date. */
export function retryAfterMs(header: string | null, nowMs: number): number | undefined {
  if (!header) return undefined;
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - nowMs;
  return ms > 0 ? ms : undefined;
}

/** What an HTTP status means when the body says nothing more, as on a gateway's error page. */
export function statusError(
  { status, headers }: Response,
  who: string,
  nowMs: number,
  details: PlatformErrorDetails = {},
): PlatformError {
  const cause = `${who} answered HTTP ${status}`;
  if (status !== 408 && status !== 429 && status < 500) return new PlatformError("fatal", cause, details);
  return new PlatformError("retry", cause, { retryAfterMs: retryAfterMs(headers.get("retry-after"), nowMs) });
}

/**
 * Whether an address that a platform sent may be fetched or given a secret: it is on one of the `origins` that the
 * operator configured, or by HTTPS within one of the `domains`.
 */
export function isTrusted(address: string, origins: string[], domains: string[]): boolean {
  const url = URL.parse(address);
  if (!url) return false;
  const within = (domain: string): boolean => url.hostname === domain || url.hostname.endsWith(`.${domain}`);
  return (
    origins.some((origin) => URL.parse(origin)?.origin === url.origin) ||
    (url.protocol === "https:" && domains.some(within))
  );
}
