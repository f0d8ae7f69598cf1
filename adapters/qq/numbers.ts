import type { KeyValues } from "../../src/contract/index.ts";

const KEY = "refused-numbers";
const MOST_KEPT = 200;

/** What makes a send a reply. It is empty for a proactive one. */
export interface Passive {
  msg_id?: string;
  event_id?: string;
  msg_seq?: number;
}

const nameOf = ({ msg_id, event_id, msg_seq }: Passive): string => `${msg_id ?? event_id} ${msg_seq}`;

/**
 * The numbers that a send was refused under before it went on to another. They are stored because its next try,
 * perhaps after a restart, begins at the first again, and must not take "used" for "delivered".
 */
export class Numbers {
  #refused: string[] | undefined;

  constructor(private readonly storage: KeyValues) {}

  async wasRefused(passive: Passive): Promise<boolean> {
    return (await this.#load()).includes(nameOf(passive));
  }

  async noteRefused(passive: Passive): Promise<void> {
    if (passive.msg_seq === undefined) return;
    const refused = await this.#load();
    refused.push(nameOf(passive));
    if (refused.length > MOST_KEPT) refused.shift();
    await this.storage.set(KEY, JSON.stringify(refused));
  }

  async #load(): Promise<string[]> {
    if (this.#refused) return this.#refused;
    const stored: string[] = JSON.parse((await this.storage.get(KEY)) ?? "[]");
    // Another chat's send may have loaded it meanwhile.
    this.#refused ??= stored;
    return this.#refused;
  }
}
