import type { Json } from "../../src/contract/index.ts";

export function digest(text: string): string {
  return Bun.CryptoHasher.hash("sha256", text, "hex").slice(0, 24);
}

/**
 * What one scan gave. Conversations outlive it, but cursors and context tokens must not, so each is stored under its
 * binding's name and is void under any other.
 */
export class Binding {
  readonly id: string;

  constructor(token: string) {
    this.id = digest(token);
  }

  stamp(value: string): string {
    return `${this.id}:${value}`;
  }

  /** The value, if this binding stamped it. */
  read(stamped: Json | undefined): string | undefined {
    const prefix = this.stamp("");
    return typeof stamped === "string" && stamped.startsWith(prefix) ? stamped.slice(prefix.length) : undefined;
  }
}
