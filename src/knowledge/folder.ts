import { join } from "node:path";
import type { Sections } from "../config/schema.ts";
import { SECOND } from "../runtime/clock.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import { oneLine } from "../runtime/text.ts";
import { Changes } from "./changes.ts";
import { begin, type Document, documentsIn, publish, purge, withdraw } from "./documents.ts";
import type { Reader } from "./reader.ts";
import { type File, type Survey, survey } from "./survey.ts";

export interface Rules extends Pick<Sections, "knowledge" | "media"> {
  own: string[];
}

/** Keeps the index of one folder like the folder, until `signal` ends. */
export class Folder {
  readonly #changes: Changes;
  /** Makes a fault that may pass count for this run only. */
  readonly #run = crypto.randomUUID();
  /** The faults that were logged and still hold, besides those of single documents, which the index remembers. */
  #told = new Set<string>();
  #changed = new AbortController();

  constructor(
    private readonly services: Services,
    private readonly reader: Reader,
    private readonly path: string,
    private readonly rules: Rules,
    private readonly signal: AbortSignal,
  ) {
    this.#changes = new Changes(path, services.clock, () => this.#changed.abort());
  }

  async follow(): Promise<void> {
    while (!this.signal.aborted) {
      this.#changed = new AbortController();
      const faults = await this.#update().catch((error) => {
        return new Map([["", `indexing stopped, and will be tried again: ${messageOf(error)}`]]);
      });
      if (this.signal.aborted) break;
      const lines = new Set(faults.entries().map(([path, fault]) => this.#line(path, fault)));
      for (const line of lines.difference(this.#told)) this.services.log.warn(line);
      this.#told = lines;
      const due = AbortSignal.any([this.signal, this.#changed.signal]);
      await this.services.clock.sleep(this.rules.knowledge.rescan_seconds * SECOND, due);
    }
    this.#changes.close();
  }

  async #update(): Promise<Survey["faults"]> {
    const { store, log } = this.services;
    const { max_text_bytes } = this.rules.knowledge;
    const { files, faults } = await this.#survey();
    const known = documentsIn(store, this.path);
    let [textBytes, read, changedMeanwhile] = [0, 0, false];
    for (const file of files) {
      if (textBytes >= max_text_bytes) {
        const rest = `${file.path} and the files after it are left out`;
        faults.set("", `it has more text than knowledge.max_text_bytes (${max_text_bytes}), so ${rest}`);
        break;
      }
      let document = known.get(file.path);
      known.delete(file.path);
      if (document?.stamp !== stampOf(file) && document?.stamp !== this.#passingStamp(file)) {
        document = await this.#index(file, document);
        read++;
      }
      textBytes += document?.textBytes ?? 0;
      if (this.#changed.signal.aborted) {
        // A long first reading must not keep a deleted file in the search.
        [this.#changed, changedMeanwhile] = [new AbortController(), true];
        await this.#survey();
      }
    }
    await withdraw(store, known.values());
    await purge(store, this.path, this.signal);
    if (changedMeanwhile) this.#changed.abort();
    if (read > 0) log.info(this.#line("", `read ${read} of its ${files.length} files`));
    return faults;
  }

  /** Also takes the files that are gone out of the search. */
  async #survey(): Promise<Survey> {
    const { store } = this.services;
    const bounds = { maxFiles: this.rules.knowledge.max_files, own: this.rules.own };
    const found = await this.#changes.during((entering) => survey(this.path, bounds, entering, this.signal));
    const gone = documentsIn(store, this.path);
    for (const { path } of found.files) gone.delete(path);
    await withdraw(store, gone.values());
    return found;
  }

  async #index(file: File, before: Document | undefined): Promise<Document | undefined> {
    const { store, log } = this.services;
    this.signal.throwIfAborted();
    const id = await begin(store, this.path, file.path);
    const outcome = await this.reader.read(file, id, this.rules.media, this.signal);
    if (!outcome) return before;
    const { textBytes, fault, mayPass } = outcome;
    const document = {
      id,
      path: file.path,
      stamp: mayPass ? this.#passingStamp(file) : stampOf(file),
      textBytes,
      fault,
    };
    await publish(store, this.path, document);
    if (fault && fault !== before?.fault) log.warn(this.#line(file.path, fault));
    return document;
  }

  /** A new owner or mode is worth another try too. */
  #passingStamp(file: File): string {
    return `${stampOf(file)}:${file.stats.ctimeNs}:${this.#run}`;
  }

  #line(path: string, words: string): string {
    return oneLine(`knowledge: ${join(this.path, path)}: ${words}`);
  }
}

/** Not the time of the last change of status, which a container's `chown -R` moves at each start. */
function stampOf({ stats }: File): string {
  return `${stats.ino}:${stats.size}:${stats.mtimeNs}`;
}
