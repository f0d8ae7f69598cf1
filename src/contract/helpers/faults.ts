import type { Finding } from "../adapter.ts";
import { type NextStep, PlatformError } from "../errors.ts";

/** Whether the same call may work a little later. */
export function isPassing(error: unknown): boolean {
  return error instanceof PlatformError && (error.next === "retry" || error.next === "unknown");
}

/** Handles a rejection by throwing it again, with another next step if its own is one of `from`. */
export function recast(from: NextStep[], to: NextStep): (error: unknown) => never {
  return (error) => {
    const matches = error instanceof PlatformError && from.includes(error.next);
    throw matches ? new PlatformError(to, error.message, error.details) : error;
  };
}

/** Handles the rejection of a call that does no harm when it is made twice. */
export const repeatable: (error: unknown) => never = recast(["unknown"], "retry");

/** A failed check for the doctor, with whatever `blame` adds or changes. Any other kind of error is thrown again. */
export function findingOf(error: unknown, blame: (error: PlatformError) => Partial<Finding>): Finding {
  if (!(error instanceof PlatformError)) throw error;
  return { status: "fail", message: error.message, setting: undefined, cure: error.details.cure, ...blame(error) };
}
