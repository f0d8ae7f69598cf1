import type * as z from "zod";
import type { Bucket } from "./bucket.ts";
import { MOST_FRAME_BYTES } from "./limits.ts";
import { CLOSE } from "./protocol.ts";

const ENVELOPE_BYTES = 256;
const CHARGED_LENGTH = 128 * 1024;

/** What a peer did that ends its tunnel. The message is logged and sent, so it never quotes a frame. */
export class Breach extends Error {
  override readonly name = "Breach";

  constructor(
    message: string,
    readonly code: number = CLOSE.badFrame,
  ) {
    super(message);
  }
}

export type Unnumbered<Frame> = Frame extends unknown ? Omit<Frame, "seq"> : never;

/**
 * Reads and writes one tunnel's frames. Each direction counts up from a number that the relay draws for the tunnel, so
 * a frame fits only once, and in no other tunnel.
 */
export class Frames<In extends { seq: number; to?: number }, Out> {
  #nextIn: number | undefined;
  #nextOut: number | undefined;

  /** Without `first`, the count starts at the first frame that is read. */
  constructor(
    private readonly schema: z.ZodType<In>,
    private readonly allowance: Bucket,
    /** Whether the answer to a request is still wanted. */
    private readonly awaits: (seq: number) => boolean,
    private first?: number,
  ) {}

  read(data: unknown): In {
    this.#charge(1);
    if (typeof data !== "string") throw new Breach("a frame was not text");
    if (Buffer.byteLength(data) > MOST_FRAME_BYTES) throw new Breach("a frame was too large", CLOSE.tooLarge);
    const frame = this.schema.safeParse(parseJson(data)).data;
    if (!frame) throw new Breach("a frame was malformed, or past a limit");
    this.first ??= frame.seq;
    if (frame.seq !== (this.#nextIn ?? this.first)) throw new Breach("a frame was replayed or out of order");
    this.#nextIn = frame.seq + 1;
    if (frame.to !== undefined && !this.#wasWritten(frame.to))
      throw new Breach("a frame answered a request that was never made");
    // A large frame that nobody asked for counts as several, since reading it took as long.
    if (frame.to === undefined || !this.awaits(frame.to)) this.#charge(Math.floor(data.length / CHARGED_LENGTH));
    return frame;
  }

  write(frame: Unnumbered<Out>): { seq: number; text: string } {
    const seq = this.#nextOut ?? this.first ?? 0;
    this.#nextOut = seq + 1;
    return { seq, text: JSON.stringify({ seq, ...frame }) };
  }

  #charge(count: number): void {
    if (!this.allowance.take(count)) throw new Breach("too many frames", CLOSE.flood);
  }

  #wasWritten(seq: number): boolean {
    return seq >= (this.first ?? 0) && seq < (this.#nextOut ?? 0);
  }
}

export function fitsInFrame(result: unknown): boolean {
  return Buffer.byteLength(JSON.stringify(result)) <= MOST_FRAME_BYTES - ENVELOPE_BYTES;
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Breach("a frame was not JSON");
  }
}
