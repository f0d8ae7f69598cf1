// The thread in which hook files run. It is an entry point of the executable.
import { statSync } from "node:fs";
import type { HookPoint } from "./points.ts";

export type Request = { type: "load"; file: string } | { type: "call"; file: string; point: HookPoint; event: object };

/** What was thrown. `message` may quote what someone wrote. */
export interface Thrown {
  name: string;
  message: string;
  /** `file:line`, if it is known. */
  place?: string;
}

export type Reply =
  | { type: "loaded"; exports: Record<string, string>; modules: string[] }
  | { type: "returned"; value: unknown }
  | { type: "threw"; thrown: Thrown };

/** A stray error belongs to no request. */
export type Report = Reply | { type: "stray"; thrown: Thrown };

declare const self: Worker;

const modules = new Map<string, Record<string, unknown>>();
const ownModules = new Set(Object.keys(require.cache));
const report = (message: Report): void => self.postMessage(message);

async function perform(request: Request): Promise<Reply> {
  const { file } = request;
  if (request.type === "load") {
    const module: Record<string, unknown> = await import(file);
    modules.set(file, module);
    const exports = Object.fromEntries(Object.entries(module).map(([name, value]) => [name, typeof value]));
    return { type: "loaded", exports, modules: Object.keys(require.cache).filter(isOperators) };
  }
  const hook = modules.get(file)?.[request.point] as (event: object) => unknown;
  return { type: "returned", value: await hook(request.event) };
}

function isOperators(path: string): boolean {
  if (path === import.meta.path || ownModules.has(path) || /[/\\](node_modules|\$bunfs)[/\\]/.test(path)) return false;
  return statSync(path, { throwIfNoEntry: false }) !== undefined;
}

function describe(error: unknown): Thrown {
  if (error instanceof AggregateError && error.errors[0] instanceof BuildMessage) return describe(error.errors[0]);
  if (error instanceof BuildMessage || error instanceof ResolveMessage) {
    const { name, message, position } = error;
    return { name, message, place: position?.file ? `${position.file}:${position.line}` : undefined };
  }
  if (!(error instanceof Error)) return { name: `a ${typeof error}`, message: Bun.inspect(error) };
  const frames = String(error.stack).matchAll(/^ +at (?:.*? \()?(\/.+?):(\d+)(?::\d+)?\)?$/gm);
  const frame = frames.find(([, path = ""]) => isOperators(path));
  return { name: String(error.name), message: String(error.message), place: frame && `${frame[1]}:${frame[2]}` };
}

// These would end the thread, and with it whichever hook happened to be running.
process.on("unhandledRejection", (error) => report({ type: "stray", thrown: describe(error) }));
process.on("uncaughtException", (error) => report({ type: "stray", thrown: describe(error) }));
process.exit = (): never => {
  throw Object.assign(new Error("A hook cannot end the process"), { name: "ExitRefused" });
};

self.addEventListener("message", ({ data }: MessageEvent<Request>) => {
  perform(data)
    .then(report)
    .catch((error) => report({ type: "threw", thrown: describe(error) }));
});
