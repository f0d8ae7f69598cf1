import { readLines, spawn } from "../../support/children.ts";
import type { Stage } from "../stage.ts";

/** A program that answers Telegram from a model. */
export interface Subject {
  name: string;
  /** A turn takes it about a second, so scenarios take their brief form. */
  slow?: boolean;
  /** How long it gets for a start or a reply, before that counts as never. */
  patienceMs: number;
  /** Starts it against the stage's simulators, with its data in the stage's folder, and returns at once. */
  start(stage: Stage): Running;
}

export interface Running {
  pid: number;
  exited: Promise<unknown>;
  /** The lines that it has printed. */
  output(): string[];
  /** Only Turnpike has these three, from `startTurnpike`. */
  url?: string;
  ready?: Promise<string>;
  cli?(...args: string[]): Promise<{ code: number; stdout: string; stderr: string }>;
}

/** Starts a program with no other environment than `env`. */
export function launch(command: string[], folder: string, env: Record<string, string>): Running {
  const { pid, exited, stdout, stderr } = spawn(command, { cwd: folder, env });
  const lines = [];
  for (const stream of [stdout, stderr]) readLines(stream, (line) => lines.push(line));
  return { pid, exited, output: () => lines };
}
