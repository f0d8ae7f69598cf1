import type { Definition } from "../contract/index.ts";
import type { AgentSettings, ChannelSettings, LinkSettings, ModelSettings, Sections } from "./schema.ts";

/** Something wrong or worth saying about the file. No field ever quotes a value that could be a secret. */
export interface Problem {
  file: string;
  line?: number;
  /** Dotted, such as `channels.tg.token`. */
  key?: string;
  message: string;
  cure?: string;
}

export interface ModelConfig extends ModelSettings {
  name: string;
  concurrency: number;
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
  /** The files that `file:` references name, so that they can be watched too. */
  secretFiles: string[];
}

export function describeProblem({ file, line, key, message, cure }: Problem): string {
  const place = line === undefined ? file : `${file}:${line}`;
  return `${place}: ${key ? `${key} ` : ""}${message}.${cure ? ` ${cure}` : ""}`;
}
