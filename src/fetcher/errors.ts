/** `passing` faults may be gone on another try. */
export type FetchFault = "refused" | "too-large" | "passing";

/** The message names the cause and the host, and nothing else of the address, which may hold a token. */
export class FetchError extends Error {
  override readonly name = "FetchError";

  constructor(
    readonly fault: FetchFault,
    message: string,
  ) {
    super(message);
  }
}
