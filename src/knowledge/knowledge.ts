import type { Config } from "../config/config.ts";
import { pathFrom } from "../config/files.ts";
import type { Gateway } from "../gateway.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Found, Listed, Listing } from "./documents.ts";
import type { Indexer } from "./indexer.ts";

/** The agents' folders of documents. Nothing else of it is loaded unless one is named, or has just ceased to be. */
export class Knowledge {
  #indexer: Promise<Indexer | undefined> | undefined;
  #closed = false;

  constructor(readonly gateway: () => Gateway) {}

  /** Called at the start and after each reload. It must not block. */
  reconcile(config: Config): void {
    const { store, log } = this.gateway();
    const folders = [...new Set(config.agents.keys().flatMap((agent) => folderOf(config, agent)))];
    if (this.#closed || !(this.#indexer || folders.length > 0 || store.get("SELECT 1 FROM documents"))) return;
    this.#indexer ??= import("./indexer.ts")
      .then(({ Indexer }) => new Indexer(this.gateway()))
      .catch((error) => void log.error(`knowledge: indexing could not start: ${messageOf(error)}`));
    this.#indexer.then((indexer) => indexer?.follow(folders, config));
  }

  /** The best passages first. Empty for an agent with no folder. */
  async search(agent: string, query: string, limit: number): Promise<Found[]> {
    const { store, config } = this.gateway();
    const [folder] = folderOf(config(), agent);
    return folder ? (await import("./documents.ts")).searchIn(store, folder, query, limit) : [];
  }

  /** For the operator: the files that have been looked at, in order of their paths. */
  async list(agent: string, listing: Listing = {}): Promise<Listed[]> {
    const { store, config } = this.gateway();
    const [folder] = folderOf(config(), agent);
    return folder ? (await import("./documents.ts")).listIn(store, folder, listing) : [];
  }

  async close(): Promise<void> {
    this.#closed = true;
    await (await this.#indexer)?.close();
  }
}

function folderOf({ file, agents }: Config, agent: string): string[] {
  const written = agents.get(agent)?.knowledge;
  return written ? [pathFrom(file, written)] : [];
}
