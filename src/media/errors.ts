import { codeOf } from "../runtime/errors.ts";
import type { Redactor } from "../runtime/redactor.ts";
import type { MediaFailure, Reading } from "./media.ts";

/** The message is for the operator, and holds no name, path or address. */
export class MediaError extends Error {
  override readonly name = "MediaError";

  constructor(
    readonly failure: MediaFailure,
    message: string,
  ) {
    super(message);
  }
}

export function tooLarge(maxBytes: number): MediaError {
  return new MediaError("too-large", `the file is larger than media.max_bytes (${maxBytes} bytes)`);
}

/** For errors that others made, whose messages may quote a path or an address. */
export function causeOf(error: unknown): string {
  const code = codeOf(error);
  if (/^(ENOSPC|EDQUOT|SQLITE_FULL)/.test(code)) return "the disk is full";
  return code || (error instanceof Error ? error.name : "unknown fault");
}

export function asMediaError(error: unknown): MediaError {
  return error instanceof MediaError ? error : new MediaError("download", `the file was not stored: ${causeOf(error)}`);
}

export function failureOf(error: unknown, redactor: Redactor): Reading {
  const { failure, message } = asMediaError(error);
  return { as: "nothing", failure, detail: redactor.redact(message) };
}
