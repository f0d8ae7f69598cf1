import { localDay } from "../runtime/calendar.ts";
import type { Services } from "../runtime/services.ts";
import { readValue, writeValue } from "./storage.ts";

/** The part of a monthly quota at which admins are warned. */
export const QUOTA_WARNING = 0.8;

/** How many metered API calls each channel has made in this calendar month. */
export class CallCounts {
  constructor(
    private readonly services: Services,
    private readonly onCount: (channel: string, used: number) => void,
  ) {}

  thisMonth(channel: string): number {
    return Number(readValue(this.services.store, `calls/${channel}`, this.#month) ?? 0);
  }

  count(channel: string): void {
    const { services } = this;
    const write = (): void => {
      const used = this.thisMonth(channel) + 1;
      writeValue(services, `calls/${channel}`, this.#month, String(used));
      services.store.afterCommit(() => this.onCount(channel, used));
    };
    // A call that could not be counted must still be made, and status already shows a database that takes no writes.
    services.store.note(write).catch(() => {});
  }

  get #month(): string {
    return localDay(this.services.clock.now(), this.services.config().server.timezone).slice(0, 7);
  }
}
