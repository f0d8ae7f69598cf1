import { abortable } from "../runtime/signals.ts";

const COLLECT_EVERY_BYTES = 4 * 1024 * 1024;

/** Reads no faster than the caller, ends with `signal` even if the stream pays it no heed, and lets the source go. */
export async function* chunksOf(stream: ReadableStream<Uint8Array>, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  let uncollected = 0;
  try {
    for (;;) {
      const { done, value } = await abortable(reader.read(), signal);
      if (done) return;
      uncollected += value.length;
      yield value;
      if (uncollected < COLLECT_EVERY_BYTES) continue;
      // Left to itself, the runtime lets over 30 MiB of spent chunks pile up.
      Bun.gc(true);
      uncollected = 0;
    }
  } finally {
    reader.cancel().catch(() => undefined);
  }
}
