import { createCipheriv, createDecipheriv } from "node:crypto";
import type { Store } from "../store/store.ts";

const CIPHER = "aes-256-gcm";
const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const REF_LENGTH = 22;

/** Makes what stands for an id outside. It is keyed, since a plain hash of a short id is undone by trying them all. */
export class Keys {
  readonly #forRefs: Uint8Array;
  readonly #forSeals: Uint8Array;

  private constructor(key: string) {
    const bytes = Uint8Array.fromHex(key);
    this.#forRefs = bytes.subarray(0, 32);
    this.#forSeals = bytes.subarray(32);
  }

  static async open(store: Store): Promise<Keys> {
    const stored = (): string | undefined => store.get<{ key: string }>("SELECT key FROM room_key")?.key;
    const create = (): string => {
      const key = crypto.getRandomValues(new Uint8Array(64)).toHex();
      store.run("INSERT INTO room_key VALUES (?)", key);
      return key;
    };
    return new Keys(stored() ?? (await store.commit(() => stored() ?? create())));
  }

  /** The same for the same parts, across restarts. */
  ref(...parts: unknown[]): string {
    return this.#hash(parts).toString("base64url").slice(0, REF_LENGTH);
  }

  /** Tells people apart who have no name that may be shown. */
  tag(...parts: unknown[]): string {
    return this.#hash(parts).toString("hex", 0, 2).toUpperCase();
  }

  /** Numbers that only this node can read back, and only for `room`. The result's length says nothing of them. */
  seal(room: string, numbers: number[]): string {
    const nonce = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
    const cipher = createCipheriv(CIPHER, this.#forSeals, nonce).setAAD(Buffer.from(room));
    const body = [cipher.update(Buffer.from(Float64Array.from(numbers).buffer)), cipher.final()];
    return Buffer.concat([nonce, ...body, cipher.getAuthTag()]).toString("base64url");
  }

  unseal(room: string, sealed: string): number[] | undefined {
    const bytes = Buffer.from(sealed, "base64url");
    try {
      const decipher = createDecipheriv(CIPHER, this.#forSeals, bytes.subarray(0, NONCE_BYTES), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAAD(Buffer.from(room)).setAuthTag(bytes.subarray(-TAG_BYTES));
      const body = Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
      return [...new Float64Array(Uint8Array.from(body).buffer)];
    } catch {
      return undefined;
    }
  }

  #hash(parts: unknown[]): Buffer {
    return new Bun.CryptoHasher("sha256", this.#forRefs).update(JSON.stringify(parts)).digest();
  }
}
