// Pieces of an adapter's capabilities.
import type { Rate } from "../capabilities.ts";
import type { MediaKind } from "../messages.ts";

/** Every kind, under one limit in bytes. */
export function allMedia(largest: number): Record<MediaKind, number> {
  return { image: largest, file: largest, audio: largest, video: largest };
}

/** A whole second's calls may go at once, unless `burst` says otherwise. */
export function perSecond(calls: number, burst = Math.ceil(calls)): Rate {
  return { intervalMs: 1000 / calls, burst };
}

export function perMinute(calls: number, burst: number): Rate {
  return { intervalMs: 60_000 / calls, burst };
}
