import type { Json } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";

export class Credentials {
  constructor(readonly gateway: () => Gateway) {}

  countOf(_account: number): number {
    return 0;
  }

  /** All that these accounts have stored, for an export. */
  exportOf(_accounts: number[]): Json[] {
    return [];
  }

  /** Call inside a write. */
  erase(_accounts: number[]): void {}

  async sweep(): Promise<void> {}

  async close(): Promise<void> {}
}
