import { existsSync } from "node:fs";
import { type JSONRPCMessage, ReadBuffer, serializeMessage } from "@modelcontextprotocol/client";
import type { McpConfig } from "../../config/config.ts";
import { MINUTE } from "../../runtime/clock.ts";
import { codeOf } from "../../runtime/errors.ts";
import { finishesWithin } from "../../runtime/signals.ts";
import { oneLine, shorten } from "../../runtime/text.ts";
import { LARGEST_MESSAGE_BYTES, type Link, type McpParts, PARTING_MS, TOO_LARGE } from "./link.ts";
import { descendantsOf, guardGroup, signalAll } from "./processes.ts";

const INHERITED = ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];
const LINES_A_MINUTE = 100;
const LONGEST_LINE = 300;
/** Well above what is shown, so that a secret at the cut is still whole when it is masked. */
const LONGEST_HELD_LINE = 16_384;
/** A runtime ends its report of a crash with a stack and its own version, which say nothing of the cause. */
const CRASH_TRAILER = /^(at |(Node\.js|Bun) v\d|[\]}]?$)/;

type Child = Bun.Subprocess<"pipe", "pipe", "pipe">;

/** A server in a process group of its own. The library's transport ends only the first process, on its own timers. */
export class StdioLink implements Link {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  breakage: string | undefined;
  lastWords = "";
  #child: Child | undefined;
  #gone: Promise<void> = Promise.resolve();
  #closing: Promise<void> | undefined;
  #logged = { since: 0, lines: 0 };

  constructor(
    private readonly parts: McpParts,
    private readonly config: McpConfig,
  ) {}

  async start(): Promise<void> {
    const { command = [], cwd, env } = this.config;
    const inherited = Object.fromEntries(INHERITED.map((name) => [name, process.env[name]]));
    try {
      this.#child = Bun.spawn(command, {
        cwd,
        env: { ...inherited, ...env },
        stdio: ["pipe", "pipe", "pipe"],
        detached: true,
      });
    } catch (error) {
      const cause = codeOf(error) === "ENOENT" ? "was not found" : `cannot be run (${codeOf(error)})`;
      this.breakage = `cannot start: ${existsSync(cwd) ? `${command[0]} ${cause}` : `the folder ${cwd} does not exist`}`;
      throw error;
    }
    this.#gone = this.#follow(this.#child);
  }

  async send(message: JSONRPCMessage): Promise<void> {
    try {
      await this.#child?.stdin.write(serializeMessage(message));
      await this.#child?.stdin.flush();
    } catch {
      // The request fails when the link closes, by which time the cause is known.
      await this.close();
    }
  }

  close(): Promise<void> {
    this.#closing ??= this.#end();
    return this.#closing;
  }

  async #end(): Promise<void> {
    const child = this.#child;
    if (child && child.exitCode === null && child.signalCode === null) {
      const all = [-child.pid, ...descendantsOf(child.pid)];
      signalAll(all, "SIGTERM");
      if (!(await finishesWithin(this.parts.clock, PARTING_MS, child.exited))) all.push(...descendantsOf(child.pid));
      signalAll(all, "SIGKILL");
    }
    await this.#gone;
  }

  async #follow(child: Child): Promise<void> {
    const dismissGuard = guardGroup(child.pid);
    const stopReading = new AbortController();
    const read = (stream: ReadableStream<Uint8Array>, sink: Bun.UnderlyingSink<Uint8Array>): Promise<void> =>
      stream.pipeTo(new WritableStream(sink), { signal: stopReading.signal }).catch(() => {});
    const output = Promise.all([read(child.stdout, this.#messages()), read(child.stderr, this.#complaints())]);

    await child.exited;
    signalAll([-child.pid], "SIGKILL");
    // A descendant that got away may hold the pipes open.
    await finishesWithin(this.parts.clock, PARTING_MS, output);
    stopReading.abort();
    await Promise.allSettled([dismissGuard(), (async () => child.stdin.end())()]);
    const ending = child.signalCode ? `was ended by ${child.signalCode}` : `exited with code ${child.exitCode}`;
    this.breakage ??= ending;
    this.onclose?.();
  }

  #messages(): Bun.UnderlyingSink<Uint8Array> {
    const buffer = new ReadBuffer({ maxBufferSize: LARGEST_MESSAGE_BYTES });
    const deliverOne = (): boolean => {
      try {
        const message = buffer.readMessage();
        if (message) this.onmessage?.(message);
        return message !== null;
      } catch {
        // Servers print their own logs among the messages.
        return true;
      }
    };
    return {
      write: (chunk) => {
        try {
          buffer.append(Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length));
        } catch (error) {
          this.breakage = TOO_LARGE;
          this.close();
          throw error;
        }
        while (deliverOne());
      },
    };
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
    const { clock, log, redactor } = this.parts;
    const line = shorten(oneLine(redactor.redact(Bun.stripANSI(raw))).trim(), LONGEST_LINE);
    if (!CRASH_TRAILER.test(line)) this.lastWords = line;
    if (clock.now() - this.#logged.since >= MINUTE) this.#logged = { since: clock.now(), lines: 0 };
    if (line && this.#logged.lines++ < LINES_A_MINUTE) log.debug(line, { server: this.config.name });
  }
}
