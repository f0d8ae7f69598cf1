import type { Config } from "../config/config.ts";
import type { Gateway } from "../gateway.ts";

export class Knowledge {
  constructor(readonly gateway: () => Gateway) {}

  /** Called at the start and after each reload. It must not block. */
  reconcile(_config: Config): void {}

  /** The best passages first. Empty for an agent with no folder. */
  async search(_agent: string, _query: string, _limit: number): Promise<{ source: string; text: string }[]> {
    return [];
  }

  async close(): Promise<void> {}
}
