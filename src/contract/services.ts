export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Runs `action` after a delay, unless the returned function is called first. */
  after(ms: number, action: () => void): () => void;
  /** Resolves after a delay, or as soon as `signal` ends. It never rejects. */
  sleep(ms: number, signal?: AbortSignal): Promise<void>;
}

export type LogFields = Record<string, string | number | boolean | undefined>;

/** Known secrets are masked in every line. What people wrote is never logged. */
export interface Logger {
  debug(message: string, fields?: LogFields): void;
  info(message: string, fields?: LogFields): void;
  warn(message: string, fields?: LogFields): void;
  error(message: string, fields?: LogFields): void;
}
