import type { Json } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";

export class Reminders {
  constructor(readonly gateway: () => Gateway) {}

  /** Called at the start and after each reload, once the channels are in place. */
  reconcile(): void {}

  /** All that these accounts have stored, for an export. */
  exportOf(_accounts: number[]): Json[] {
    return [];
  }

  /** Call inside a write. */
  erase(_accounts: number[]): void {}

  async sweep(): Promise<void> {}

  close(): void {}
}
