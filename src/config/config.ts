import type { Definition } from "../contract/index.ts";
import { OperatorError } from "../runtime/errors.ts";
import type { RelaySettings, RoomSettings } from "./features/rooms.ts";
import type {
  AgentSettings,
  ChannelSettings,
  LinkSettings,
  McpSettings,
  ModelSettings,
  ScheduleSettings,
  Sections,
  Settings,
} from "./schema.ts";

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

/** A part of the config that has secrets, and that can fail alone. */
export interface SecretOwner {
  secrets: Record<string, SecretState>;
  /** Why it cannot be used, such as a key that did not resolve. The rest of the config still works. */
  fault?: Problem;
}

export interface ModelConfig extends ModelSettings, SecretOwner {
  name: string;
  base_url: string;
  concurrency: number;
  /** The operator did not set `concurrency`, so what the server tells may lower it. */
  concurrencyIsDefault?: boolean;
}

/** It has either `command` or `url`. */
export interface McpConfig extends McpSettings, SecretOwner {
  name: string;
  cwd: string;
}

/** It has a `command`, with its preset applied, if it is an external agent. */
export interface AgentConfig extends AgentSettings, SecretOwner {
  name: string;
}

export interface ChannelConfig extends ChannelSettings, SecretOwner {
  name: string;
  definition: Definition;
  /** The platform's own keys. */
  settings: Record<string, unknown>;
}

export interface RoomConfig extends RoomSettings {
  name: string;
  title: string;
}

export interface RelayConfig extends RelaySettings, SecretOwner {
  name: string;
}

/** A checked config: defaults filled in, paths absolute, secrets resolved, and every name that it uses defined. */
export interface Config extends Sections {
  file: string;
  models: Map<string, ModelConfig>;
  agents: Map<string, AgentConfig>;
  mcp: Map<string, McpConfig>;
  transcription: Sections["transcription"] & SecretOwner;
  metrics: Sections["metrics"] & SecretOwner;
  channels: Map<string, ChannelConfig>;
  links: LinkSettings[];
  schedules: ScheduleSettings[];
  rooms: Map<string, RoomConfig>;
  relays: Map<string, RelayConfig>;
  warnings: Problem[];
  /** Every reason why a channel, model or server cannot be used. The `fault` of each is its first. */
  faults: Problem[];
  /** The files besides the config whose change calls for a reload: hooks, and what `file:` references name. */
  watchedFiles: string[];
}

export function describeProblem({ file, line, key, message, cure }: Problem): string {
  const place = line === undefined ? file : `${file}:${line}`;
  return `${place}: ${key ? `${key} ` : ""}${message}.${cure ? ` ${cure}` : ""}`;
}

export class ConfigError extends OperatorError {
  override readonly name = "ConfigError";
  readonly problems: Problem[];
  /** Other files whose change may cure it. */
  awaited: string[] = [];

  constructor(problems: Problem[]) {
    super(problems.map(describeProblem).join("\n"));
    this.problems = problems;
  }
}
