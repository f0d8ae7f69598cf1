import type { Definition } from "../contract/index.ts";
import { OperatorError } from "../runtime/errors.ts";
import type { AgentSettings, ChannelSettings, LinkSettings, ModelSettings, Sections, Settings } from "./schema.ts";

/** Something wrong or worth saying about the file. No field ever quotes a value that could be a secret. */
export interface Problem {
  file: string;
  line?: number;
  /** Dotted, such as `channels.tg.token`. */
  key?: string;
  message: string;
  cure?: string;
}

/** A valid file whose secrets have not been looked up. */
export interface ConfigFile {
  /** Absolute, as is `dataDir`. */
  file: string;
  text: string;
  dataDir: string;
  settings: Settings;
  definitions: readonly Definition[];
  warnings: Problem[];
}

/** How one secret setting fared. */
export interface SecretState {
  /** As in the file, so possibly the secret itself. */
  written: string;
  fault?: Problem;
}

export interface ModelConfig extends ModelSettings {
  name: string;
  concurrency: number;
  secrets: Record<string, SecretState>;
  /** Why this model cannot be used, such as a key that did not resolve. The rest of the config still works. */
  fault?: Problem;
}

export interface AgentConfig extends AgentSettings {
  name: string;
}

export interface ChannelConfig extends ChannelSettings {
  name: string;
  definition: Definition;
  /** The platform's own keys. */
  settings: Record<string, unknown>;
  secrets: Record<string, SecretState>;
  /** Why this channel cannot start, such as a missing token. The rest of the config still works. */
  fault?: Problem;
}

/** A checked config: defaults filled in, paths absolute, secrets resolved, and every name that it uses defined. */
export interface Config extends Sections {
  file: string;
  models: Map<string, ModelConfig>;
  agents: Map<string, AgentConfig>;
  channels: Map<string, ChannelConfig>;
  links: LinkSettings[];
  warnings: Problem[];
  /** Every reason why a channel or model cannot be used. The `fault` of each is its first. */
  faults: Problem[];
  /** The files that `file:` references name, so that they can be watched too. */
  secretFiles: string[];
}

export function describeProblem({ file, line, key, message, cure }: Problem): string {
  const place = line === undefined ? file : `${file}:${line}`;
  return `${place}: ${key ? `${key} ` : ""}${message}.${cure ? ` ${cure}` : ""}`;
}

export class ConfigError extends OperatorError {
  override readonly name = "ConfigError";
  readonly problems: Problem[];

  constructor(problems: Problem[]) {
    super(problems.map(describeProblem).join("\n"));
    this.problems = problems;
  }
}
