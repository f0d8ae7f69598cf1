import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { likely } from "../config/suggest.ts";
import type { Clock, Logger } from "../contract/index.ts";
import { messageOf, OperatorError } from "../runtime/errors.ts";
import { oneLine, shorten } from "../runtime/text.ts";
import type { HookEvents, Hooked, HookPoint } from "./points.ts";
import { judge, POINTS, type Verdict } from "./returns.ts";
import { HookThread } from "./thread.ts";

/** Compiling a file and its imports on a small board can take longer than a hook may. */
const SHORTEST_LOAD_SECONDS = 30;
const LONGEST_REASON = 300;

export interface HookParts {
  clock: Clock;
  log: Logger;
  /** Called once for each hook that fails, until its file is loaded anew. Some fail on every other message. */
  onFault?(fault: string): void;
}

/** One version of the hook files, and the thread that runs them. */
export class Chain {
  readonly #filesAt = new Map<HookPoint, string[]>();
  /** Each hook that has ever failed, with what was wrong at its last run, if anything. */
  readonly #faults = new Map<string, string | undefined>();
  #contents = new Map<string, unknown>();
  #thread: HookThread | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  #closed = false;

  constructor(
    private readonly parts: HookParts,
    private readonly files: readonly string[],
    public seconds: number,
  ) {}

  /** Throws an OperatorError, and leaves nothing running, if a file cannot be used. */
  async load(): Promise<void> {
    const before = this.files.map((file) => [file, contentOf(file)] as const);
    const { points, modules } = await this.#start();
    for (const [file, exported] of points) {
      for (const point of exported) this.#filesAt.set(point, [...(this.#filesAt.get(point) ?? []), file]);
    }
    this.#contents = new Map([...modules.map((path) => [path, contentOf(path)] as const), ...before]);
  }

  /** Whether these are the files that were loaded, and neither they nor their imports have changed. */
  holds(files: readonly string[]): boolean {
    return (
      Bun.deepEquals(files, this.files) && this.#contents.entries().every(([path, was]) => contentOf(path) === was)
    );
  }

  has(point: HookPoint): boolean {
    return this.#filesAt.has(point);
  }

  faults(): string[] {
    return [...this.#faults.values()].filter((fault) => fault !== undefined);
  }

  run<Point extends HookPoint>(point: Point, event: HookEvents[Point]): Promise<Hooked<Point>> {
    const result = this.#queue.then(() => this.#pass(point, event));
    this.#queue = result.then(() => {});
    return result;
  }

  /** Closes once what has been asked so far is answered. */
  async retire(): Promise<void> {
    await this.#queue;
    this.close();
  }

  close(): void {
    this.#closed = true;
    this.#thread?.end();
  }

  async #pass<Point extends HookPoint>(point: Point, first: HookEvents[Point]): Promise<Hooked<Point>> {
    let event = first;
    for (const file of this.#filesAt.get(point) ?? []) {
      const verdict = await this.#call(file, point, event).catch(
        (error): Verdict => ({ wrong: `could not be run: ${messageOf(error)}` }),
      );
      if (!this.#closed) this.#record(`${file}: ${point}`, verdict);
      if ("cancel" in verdict) return { cancelled: shorten(oneLine(verdict.cancel), LONGEST_REASON), failed: false };
      if ("changes" in verdict) {
        event = { ...event, ...verdict.changes };
        continue;
      }
      if (point !== "messageSent") return { cancelled: `the ${point} hook in ${basename(file)} failed`, failed: true };
    }
    return { event };
  }

  #record(hook: string, verdict: Verdict): void {
    const known = this.#faults.has(hook);
    const fault = "wrong" in verdict ? `${hook} ${verdict.wrong}` : undefined;
    if (known || fault) this.#faults.set(hook, fault);
    if (!fault) return;
    this.parts.log.error(fault);
    if (!known) this.parts.onFault?.(fault);
  }

  async #call(file: string, point: HookPoint, event: object): Promise<Verdict> {
    if (this.#closed) return { wrong: "was stopped" };
    const thread = this.#thread?.ended === false ? this.#thread : (await this.#start()).thread;
    const answer = await thread.ask({ type: "call", file, point, event }, this.seconds);
    if (answer.type === "ended") return { wrong: answer.why };
    if (answer.type !== "threw") return judge(point, event, "value" in answer ? answer.value : undefined);
    // The error's message is left out, since it may quote what someone wrote.
    const { name, place } = answer.thrown;
    return { wrong: `threw ${name}${place ? ` at ${place}` : ""}` };
  }

  async #start(): Promise<{ thread: HookThread; points: Map<string, HookPoint[]>; modules: string[] }> {
    const thread = new HookThread(this.parts.clock, this.parts.log);
    this.#thread = thread;
    const points = new Map<string, HookPoint[]>();
    let modules: string[] = [];
    try {
      for (const file of this.files) {
        const answer = await thread.ask({ type: "load", file }, Math.max(this.seconds, SHORTEST_LOAD_SECONDS));
        if (answer.type === "ended") throw new OperatorError(`${file}: loading it ${answer.why}.`);
        if (answer.type === "threw") {
          const { place = file, message } = answer.thrown;
          const hook = place.startsWith(file) ? "this hook file" : `the hook file ${file}`;
          throw new OperatorError(`${place}: ${hook} cannot be loaded: ${shorten(oneLine(message), LONGEST_REASON)}`);
        }
        if (answer.type !== "loaded") continue;
        points.set(file, pointsIn(file, answer.exports));
        ({ modules } = answer);
      }
    } catch (error) {
      thread.end();
      throw error;
    }
    return { thread, points, modules };
  }
}

/** A slip in a hook's name is an error even beside a good one, since that hook would silently never run. */
function pointsIn(file: string, exports: Record<string, string>): HookPoint[] {
  const refuse = (name: string, message: string): OperatorError =>
    new OperatorError(`${file}:${lineOf(file, name)}: ${message}`);
  const points = POINTS.filter((point) => point in exports);
  for (const point of points) {
    if (exports[point] !== "function") throw refuse(point, `${point} must be a function.`);
  }
  const others = Object.keys(exports).filter((name) => !POINTS.some((point) => point === name));
  for (const name of others.filter((name) => exports[name] === "function")) {
    const meant = likely(name, POINTS);
    if (meant && !(meant in exports)) throw refuse(name, `${name} is not a hook. Did you mean ${meant}?`);
  }
  if (points.length > 0) return points;
  throw refuse(others[0] ?? "", `this file exports no hook. Export a function named one of: ${POINTS.join(", ")}.`);
}

function lineOf(file: string, exported: string): number {
  const lines = (readOrNothing(file) ?? "").split("\n");
  return Math.max(1, lines.findIndex((line) => line.includes("export") && line.includes(exported)) + 1);
}

function contentOf(path: string): unknown {
  const text = readOrNothing(path);
  return text && Bun.hash(text);
}

function readOrNothing(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return undefined;
  }
}
