import { existsSync, linkSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { codeOf, OperatorError } from "../runtime/errors.ts";
import type { Store } from "../store/store.ts";
import { createSynced, syncName, temporaryBeside } from "./files.ts";

const KEY_BYTES = 32;
const HEADER = { alg: "dir", enc: "A256GCM" };

/** Secrets in the database, encrypted under a key file beside it, so that a copy of the database alone shows none. */
export class SecretStore {
  readonly #store: Store;
  readonly #folder: string;
  readonly #keyFile: string;
  readonly #kept = new Map<string, Promise<string>>();

  constructor(store: Store, folder: string) {
    this.#store = store;
    this.#folder = folder;
    this.#keyFile = join(folder, "secrets.key");
  }

  /** Throws an OperatorError if the secret is there but cannot be opened. */
  async get(name: string): Promise<string | undefined> {
    const row = this.#store.get<{ sealed: string }>("SELECT sealed FROM secrets WHERE name = ?", name);
    if (!row) return undefined;
    const key = this.#readKey();
    const { compactDecrypt } = await import("jose/jwe/compact/decrypt");
    const opened = await compactDecrypt(row.sealed, key, {
      keyManagementAlgorithms: [HEADER.alg],
      contentEncryptionAlgorithms: [HEADER.enc],
    }).catch(() => undefined);
    // The header is authenticated, so one row's value cannot be passed off as another's.
    if (opened?.protectedHeader.name !== name) {
      throw new OperatorError(
        `The secret does not open with ${this.#keyFile}. Restore the key that belongs to this database, or set the secret again.`,
      );
    }
    return new TextDecoder().decode(opened.plaintext);
  }

  async set(name: string, value: string): Promise<void> {
    if (!existsSync(this.#keyFile)) this.#createKey();
    const key = this.#readKey();
    const { CompactEncrypt } = await import("jose/jwe/compact/encrypt");
    const sealed = await new CompactEncrypt(new TextEncoder().encode(value))
      .setProtectedHeader({ ...HEADER, name })
      .encrypt(key);
    await this.#store.commit(() =>
      this.#store.run("INSERT OR REPLACE INTO secrets (name, sealed) VALUES (?, ?)", name, sealed),
    );
  }

  /** A value of Turnpike's own, made on first use and read only once. One that no longer opens is replaced. */
  keep(name: string, make: () => string): Promise<string> {
    const load = async (): Promise<string> => {
      const stored = await this.get(name).catch(() => undefined);
      if (stored) return stored;
      const made = make();
      await this.set(name, made);
      return made;
    };
    const forget = (error: unknown): never => {
      this.#kept.delete(name);
      throw error;
    };
    return this.#kept.getOrInsertComputed(name, () => load().catch(forget));
  }

  /** Whether there was one. */
  unset(name: string): Promise<boolean> {
    return this.#store.commit(() => this.#store.run("DELETE FROM secrets WHERE name = ?", name).changes > 0);
  }

  /** The operator's secrets. Those that adapters keep, whose names hold a slash, are left out. */
  names(): string[] {
    return this.#store
      .all<{ name: string }>("SELECT name FROM secrets WHERE instr(name, '/') = 0 ORDER BY name")
      .map(({ name }) => name);
  }

  #readKey(): Uint8Array {
    let key: Uint8Array;
    try {
      key = Buffer.from(readFileSync(this.#keyFile, "ascii").trim(), "base64url");
    } catch (error) {
      throw new OperatorError(
        codeOf(error) === "ENOENT"
          ? `${this.#keyFile} is missing. Restore it from a backup, or set each secret again.`
          : `${this.#keyFile} cannot be read (${codeOf(error)}). Check its owner and permissions.`,
      );
    }
    if (key.length === KEY_BYTES) return key;
    throw new OperatorError(`${this.#keyFile} is damaged. Restore it, or move it away and set each secret again.`);
  }

  #createKey(): void {
    const text = `${Buffer.from(crypto.getRandomValues(new Uint8Array(KEY_BYTES))).toString("base64url")}\n`;
    // A key made under sudo must still be readable by the service.
    const { uid, gid } = statSync(this.#folder);
    const owner = process.getuid?.() === 0 ? { uid, gid } : {};
    const temporary = temporaryBeside(this.#keyFile);
    try {
      createSynced(temporary, text, owner);
      try {
        // A link appears whole, and unlike a rename it fails if another process was first.
        linkSync(temporary, this.#keyFile);
      } catch {
        // Some file systems have no links. This refuses an existing key too.
        createSynced(this.#keyFile, text, owner);
      }
    } catch (error) {
      if (codeOf(error) !== "EEXIST") {
        throw new OperatorError(
          `Cannot create ${this.#keyFile} (${codeOf(error)}). Check the folder's permissions and free space.`,
        );
      }
    } finally {
      rmSync(temporary, { force: true });
    }
    syncName(this.#keyFile);
  }
}
