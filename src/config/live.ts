import type { Clock, Logger } from "../contract/index.ts";
import { messageOf } from "../runtime/errors.ts";
import { type Config, ConfigError, describeProblem, type Problem } from "./config.ts";
import { breaksWhatWorks, type ConfigFile, readConfig, resolveConfig, type SecretSources } from "./load.ts";
import type { Values } from "./tables.ts";
import { watchConfig } from "./watch.ts";

export interface LiveConfigParts {
  clock: Clock;
  log: Logger;
  sources: SecretSources;
  /** Builds all that `config` needs and touches nothing. The returned function puts it in place. */
  prepare(config: Config): Promise<() => Promise<void>>;
}

const FIXED_AT_START = ["listen", "data_dir"] as const;

/** The config in force, and the one way to replace it: for the file watcher, SIGHUP and edits alike. */
export class LiveConfig {
  #reloading: Promise<unknown> = Promise.resolve();
  #stopWatching: (() => void) | undefined;
  #closed = false;
  /** As the last reading found them, so that an unchanged third-party adapter is not run again. */
  definitions: ConfigFile["definitions"];
  /** The files that a refused config names. Mending one of them is worth a reload too. */
  #awaited: string[] = [];
  current: Config;
  loadedAt: number;
  /** Why the file as it stands is not in force. */
  refusal: Problem[] | undefined;
  /** Settings that have changed in the file, but take effect only at the next start. */
  needsRestart: string[] = [];

  constructor(
    private readonly parts: LiveConfigParts,
    private readonly file: ConfigFile,
    private readonly first: Config,
  ) {
    this.current = first;
    this.definitions = file.definitions;
    this.loadedAt = parts.clock.now();
  }

  /** Puts the first config in place, and follows the file from then on. */
  async start(): Promise<void> {
    await this.#inOrder(() => this.#reconcile(this.first));
    const paths = (): string[] => [this.current.file, ...this.current.watchedFiles, ...this.#awaited];
    this.#stopWatching = watchConfig(paths, this.parts.clock, () => this.reload(), this.file.text);
  }

  /** Never throws: a file that cannot be used leaves the last good config in force, and sets `refusal`. */
  reload(): Promise<void> {
    return this.#inOrder(async () => {
      const { log, sources, clock } = this.parts;
      if (this.#closed) return;
      try {
        const file = await readConfig(this.file.file, this.definitions, clock);
        this.definitions = file.definitions;
        const next = await resolveConfig(file, sources);
        this.#awaited = next.watchedFiles;
        const broken = breaksWhatWorks(this.current, next);
        if (broken.length > 0) throw new ConfigError(broken);
        await this.#reconcile(next);
        log.info("reloaded");
      } catch (error) {
        const message = sources.redactor.redact(messageOf(error));
        this.refusal = error instanceof ConfigError ? error.problems : [{ file: this.file.file, message }];
        if (error instanceof ConfigError) this.#awaited = [...new Set([...this.#awaited, ...error.awaited])];
        for (const problem of this.refusal)
          log.error(`${describeProblem(problem)} The last good config stays in force.`);
      }
    });
  }

  addAdmin(channel: string, account: string): Promise<void> {
    return this.#edit(({ addAdmin }, ...file) => addAdmin(...file, channel, account));
  }

  addChannel(channel: string, type: string): Promise<void> {
    return this.#edit(({ addChannel }, ...file) => addChannel(...file, channel, type));
  }

  changeChannel(channel: string, values: Record<string, unknown>): Promise<void> {
    return this.#edit(({ setChannelKeys }, ...file) => setChannelKeys(...file, channel, values));
  }

  /** `change` gets the document as it is written, and may be run more than once. */
  edit(change: (document: Values) => void): Promise<void> {
    return this.#edit(async ({ editConfig }, ...file) => void (await editConfig(...file, change)));
  }

  async close(): Promise<void> {
    this.#closed = true;
    this.#stopWatching?.();
    await this.#reloading;
  }

  /** Resolves once the edited file is in force, and throws if it could not be edited or was then refused. */
  async #edit(
    change: (edits: typeof import("./edit.ts"), file: string, definitions: ConfigFile["definitions"]) => Promise<void>,
  ): Promise<void> {
    await change(await import("./edit.ts"), this.file.file, this.definitions);
    await this.reload();
    if (this.refusal) throw new ConfigError(this.refusal);
  }

  async #reconcile(next: Config): Promise<void> {
    const { log, clock, prepare } = this.parts;
    const { listen, data_dir } = this.first.server;
    const config = { ...next, server: { ...next.server, listen, data_dir } };
    const putInPlace = await prepare(config);
    this.current = config;
    this.loadedAt = clock.now();
    this.refusal = undefined;
    this.needsRestart = FIXED_AT_START.filter((key) => next.server[key] !== config.server[key]).map(
      (key) => `server.${key}`,
    );
    await putInPlace();
    for (const key of this.needsRestart) log.warn(`${key} has changed, and takes effect only after a restart`);
    for (const warning of config.warnings) log.warn(describeProblem(warning));
    for (const { fault } of config.models.values()) if (fault) log.error(describeProblem(fault));
  }

  #inOrder(work: () => Promise<void>): Promise<void> {
    const done = this.#reloading.then(work);
    this.#reloading = done.catch(() => {});
    return done;
  }
}
