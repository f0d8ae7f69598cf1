/** A fault that the operator can mend. The command line prints its message alone, without a stack. */
export class OperatorError extends Error {
  override readonly name: string = "OperatorError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system, network or SQLite error. */
export function codeOf(error: unknown): string {
  return String((error as { code?: unknown } | undefined)?.code ?? "");
}
