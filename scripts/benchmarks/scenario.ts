import type { Stage, StageOptions } from "./stage.ts";

/** One line of the report. */
export interface Row {
  label: string;
  unit?: string;
  /** Turnpike's budget, if it has one. */
  atMost?: number;
  atLeast?: number;
}

export interface Bench {
  /** Take fewer samples: `--quick` was given, or the subject is slow. */
  brief: boolean;
  /** Turnpike's, for a scenario that needs more than a stage. */
  executable: string;
  /** Adds a few words to a row's label, such as which call gave its figure. */
  remark(row: string, words: string): void;
  /** New simulators and an empty data folder. They are cleared away when the scenario ends. */
  stage(options?: StageOptions): Stage;
}

/** The default export of each file in scenarios/. The file's name is the scenario's. */
export interface Scenario {
  /** Where its rows stand in the report. */
  position: number;
  /** It needs something that the other subjects lack. */
  turnpikeOnly?: boolean;
  rows: Record<string, Row>;
  /** Returns a figure for each key of `rows`. */
  measure(bench: Bench): Promise<Record<string, number>>;
}

/** Thrown by a scenario that this machine cannot run. The message says what to do about it. */
export class Skipped extends Error {}
