import type { Json } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";

export class Memories {
  constructor(readonly gateway: () => Gateway) {}

  /** Takes what each side recalled of the other out of its history. Call inside the write that has unlinked them. */
  separate(_leaving: number, _staying: number[]): void {}

  /** All that these accounts have stored, for an export. */
  exportOf(_accounts: number[]): Json[] {
    return [];
  }

  /** Call inside a write. */
  erase(_accounts: number[]): void {}

  async sweep(): Promise<void> {}
}
