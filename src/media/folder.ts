import { mkdir, open, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { codeOf } from "../runtime/errors.ts";
import { chunksOf } from "./chunks.ts";
import { asMediaError, tooLarge } from "./errors.ts";

const GENERATED_NAME = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/;

/** The media folder. Each attachment is a file with a generated name, beside at most one file made from it. */
export class Folder {
  /** Names that are in use although no row has them yet. */
  readonly #reserved = new Set<string>();

  constructor(private readonly path: string) {}

  original(file: string): string {
    return join(this.path, file);
  }

  /** The scaled image, or the document's text. */
  output(file: string): string {
    return join(this.path, `${file}.out`);
  }

  /** Gives `work` a new name, which it is to write and record. If it fails, nothing of the file stays. */
  async withNewFile<T>(work: (file: string) => Promise<T>): Promise<T> {
    const file = crypto.randomUUID();
    this.#reserved.add(file);
    try {
      return await work(file);
    } catch (error) {
      // What cannot be removed now is a stray for the next sweep.
      await this.remove(file).catch(() => undefined);
      throw error;
    } finally {
      this.#reserved.delete(file);
    }
  }

  /** Gives the size once the file would survive a power cut. The source's own errors pass through unchanged. */
  async write(
    file: string,
    source: ReadableStream<Uint8Array>,
    maxBytes: number,
    signal: AbortSignal,
  ): Promise<number> {
    await onDisk(mkdir(this.path, { recursive: true, mode: 0o700 }));
    await using handle = await onDisk(open(this.original(file), "w", 0o600));
    let bytes = 0;
    for await (const chunk of chunksOf(source, signal)) {
      bytes += chunk.length;
      if (bytes > maxBytes) throw tooLarge(maxBytes);
      await onDisk(handle.writeFile(chunk));
    }
    await onDisk(handle.sync());
    await this.#syncNames();
    return bytes;
  }

  /** Makes what another process wrote private and durable, and gives its size. */
  async adoptOutput(file: string): Promise<number> {
    await using handle = await onDisk(open(this.output(file), "r+"));
    await onDisk(handle.chmod(0o600));
    await onDisk(handle.sync());
    await this.#syncNames();
    return (await handle.stat()).size;
  }

  async removeOutput(file: string): Promise<void> {
    await rm(this.output(file), { force: true });
  }

  async remove(file: string): Promise<void> {
    await rm(this.original(file), { force: true });
    await this.removeOutput(file);
  }

  /** Removes the files that no row names, such as those that a crash left half written. */
  async removeStrays(recorded: () => Set<string>): Promise<void> {
    const entries = await readdir(this.path).catch((error) =>
      codeOf(error) === "ENOENT" ? [] : Promise.reject(error),
    );
    // Judged in one tick, after the listing, so that no file slips between being reserved and being recorded.
    const known = recorded();
    const strays = entries.filter((entry) => {
      const file = GENERATED_NAME.exec(entry)?.[0];
      return file && !known.has(file) && !this.#reserved.has(file);
    });
    for (const entry of strays) await rm(join(this.path, entry), { force: true });
  }

  async #syncNames(): Promise<void> {
    // Windows cannot sync a folder.
    if (process.platform === "win32") return;
    await using folder = await onDisk(open(this.path, "r"));
    await onDisk(folder.sync());
  }
}

function onDisk<T>(work: Promise<T>): Promise<T> {
  return work.catch((error) => Promise.reject(asMediaError(error)));
}
