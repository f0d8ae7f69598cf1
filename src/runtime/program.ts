import { existsSync } from "node:fs";
import { MINUTE } from "./clock.ts";
import { codeOf } from "./errors.ts";
import { descendantsOf, guardGroup, signalAll } from "./processes.ts";
import { PARTING_MS } from "./protocol-limits.ts";
import type { Services } from "./services.ts";
import { finishesWithin } from "./signals.ts";
import { oneLine, shorten } from "./text.ts";

const INHERITED = ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];
const LINES_A_MINUTE = 100;
const LONGEST_LINE = 300;
/** Well above what is shown, so that a secret at the cut is still whole when it is masked. */
const LONGEST_HELD_LINE = 16_384;
/** A runtime ends its report of a crash with a stack and its own version, which say nothing of the cause. */
const CRASH_TRAILER = /^(at |(Node\.js|Bun) v\d|[\]}]?$)/;

export interface ProgramOptions {
  command: string[];
  cwd: string;
  /** Added to the few variables that it inherits. */
  env: Record<string, string>;
  /** Its own temporary folder, which `env` names. See `guardGroup`. */
  folder?: string;
  /** Takes its standard output. */
  output: Bun.UnderlyingSink<Uint8Array>;
  /** Logged with each line of its standard error. */
  fields: Record<string, string>;
}

/** An MCP server or an external agent, in a process group of its own, that ends with all that it has started. */
export class Program {
  /** The last line of its standard error, masked. */
  lastWords = "";
  /** Resolves once nothing of it is left, with words such as "exited with code 1". */
  readonly gone: Promise<string>;
  readonly #child: Bun.Subprocess<"pipe", "pipe", "pipe">;
  #ending: Promise<void> | undefined;
  #logged = { since: 0, lines: 0 };

  /** Throws an error whose message begins "cannot start". */
  constructor(
    private readonly parts: Pick<Services, "clock" | "log" | "redactor">,
    private readonly options: ProgramOptions,
  ) {
    const { command, cwd, env } = options;
    const inherited = Object.fromEntries(INHERITED.map((name) => [name, process.env[name]]));
    try {
      this.#child = Bun.spawn(command, {
        cwd,
        env: { ...inherited, ...env },
        stdio: ["pipe", "pipe", "pipe"],
        detached: true,
      });
    } catch (error) {
      const fault = codeOf(error) === "ENOENT" ? "was not found" : `cannot be run (${codeOf(error)})`;
      const cause = existsSync(cwd) ? `${command[0]} ${fault}` : `the folder ${cwd} does not exist`;
      throw new Error(`cannot start: ${cause}`, { cause: error });
    }
    this.gone = this.#follow();
  }

  /** Ends the program if it no longer reads. Whoever waits for its answer learns the cause from `gone`. */
  async write(text: string): Promise<void> {
    try {
      await this.#child.stdin.write(text);
      await this.#child.stdin.flush();
    } catch {
      await this.end();
    }
  }

  end(): Promise<void> {
    this.#ending ??= this.#end();
    return this.#ending;
  }

  /** One of its lines, fit to be shown to the operator. */
  excerpt(line: string): string {
    const masked = this.parts.redactor.redact(Bun.stripANSI(line.slice(0, LONGEST_HELD_LINE)));
    return shorten(oneLine(masked).trim(), LONGEST_LINE);
  }

  async #end(): Promise<void> {
    const child = this.#child;
    if (child.exitCode === null && child.signalCode === null) {
      const all = [-child.pid, ...descendantsOf(child.pid)];
      signalAll(all, "SIGTERM");
      if (!(await finishesWithin(this.parts.clock, PARTING_MS, child.exited))) all.push(...descendantsOf(child.pid));
      signalAll(all, "SIGKILL");
    }
    await this.gone;
  }

  async #follow(): Promise<string> {
    const child = this.#child;
    const dismissGuard = guardGroup(child.pid, this.options.folder);
    const stopReading = new AbortController();
    const read = (stream: ReadableStream<Uint8Array>, sink: Bun.UnderlyingSink<Uint8Array>): Promise<void> =>
      stream.pipeTo(new WritableStream(sink), { signal: stopReading.signal }).catch(() => {});
    const output = Promise.all([read(child.stdout, this.options.output), read(child.stderr, this.#complaints())]);

    await child.exited;
    signalAll([-child.pid], "SIGKILL");
    await dismissGuard();
    // A descendant that got away may hold the pipes open.
    await finishesWithin(this.parts.clock, PARTING_MS, output);
    stopReading.abort();
    await Promise.allSettled([(async () => child.stdin.end())()]);
    return child.signalCode ? `was ended by ${child.signalCode}` : `exited with code ${child.exitCode}`;
  }

  #complaints(): Bun.UnderlyingSink<Uint8Array> {
    const decoder = new TextDecoder();
    let unfinished = "";
    return {
      write: (chunk) => {
        const lines = (unfinished + decoder.decode(chunk, { stream: true })).split("\n");
        unfinished = (lines.pop() ?? "").slice(0, LONGEST_HELD_LINE);
        for (const line of lines) this.#note(line);
      },
      close: () => this.#note(unfinished),
    };
  }

  #note(raw: string): void {
    const { clock, log } = this.parts;
    const line = this.excerpt(raw);
    if (!CRASH_TRAILER.test(line)) this.lastWords = line;
    if (clock.now() - this.#logged.since >= MINUTE) this.#logged = { since: clock.now(), lines: 0 };
    if (line && this.#logged.lines++ < LINES_A_MINUTE) log.debug(line, this.options.fields);
  }
}
