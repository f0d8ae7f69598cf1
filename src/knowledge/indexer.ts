import { join } from "node:path";
import type { Config } from "../config/config.ts";
import { pathFrom } from "../config/files.ts";
import { parseReference } from "../config/references.ts";
import type { Gateway } from "../gateway.ts";
import { Extractor } from "../media/extract/extractor.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import { documentsIn, indexedFolders, purge, withdraw } from "./documents.ts";
import { Folder, type Rules } from "./folder.ts";
import { Reader } from "./reader.ts";

/** Keeps the folders that the config names in the index, and no others. */
export class Indexer {
  readonly #reader: Reader;
  #following: [folders: string[], rules: Rules] | undefined;
  #life = new AbortController();
  #work: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly gateway: Services & Pick<Gateway, "turns">,
    extractor: Pick<Extractor, "run"> = new Extractor(gateway.clock),
  ) {
    this.#reader = new Reader(gateway, extractor, join(gateway.config().server.data_dir, "knowledge.tmp"));
  }

  follow(folders: string[], config: Config): void {
    const rules = { knowledge: config.knowledge, media: config.media, own: ownFiles(config) };
    if (Bun.deepEquals(this.#following, [folders, rules])) return;
    this.#following = [folders, rules];
    this.#life.abort();
    this.#life = new AbortController();
    const { signal } = this.#life;
    this.#work = this.#work.then(() =>
      Promise.all([
        this.#forgetOthers(folders, signal),
        ...folders.map((path) => new Folder(this.gateway, this.#reader, path, rules, signal).follow()),
      ]),
    );
  }

  async close(): Promise<void> {
    this.#life.abort();
    await this.#work;
  }

  async #forgetOthers(named: string[], signal: AbortSignal): Promise<void> {
    const { store, log } = this.gateway;
    try {
      for (const folder of indexedFolders(store).filter((folder) => !named.includes(folder))) {
        signal.throwIfAborted();
        await withdraw(store, documentsIn(store, folder).values());
        await purge(store, folder, signal);
      }
    } catch (error) {
      if (!signal.aborted) log.warn(`knowledge: an old folder stays until the next start: ${messageOf(error)}`);
    }
  }
}

/** With the secret files of what is switched off, which the config does not watch. */
function ownFiles(config: Config): string[] {
  const { file, server, watchedFiles, models, mcp, channels } = config;
  const secretFiles = [...models.values(), ...mcp.values(), ...channels.values()]
    .flatMap(({ secrets }) => Object.values(secrets))
    .map(({ written }) => parseReference(written))
    .flatMap((reference) => (reference?.source === "file" && reference.target ? pathFrom(file, reference.target) : []));
  return [file, server.data_dir, ...watchedFiles, ...secretFiles];
}
