import {
  closeSync,
  ftruncateSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  symlinkSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import type { McpServer } from "@agentclientprotocol/sdk";

const LONGEST_FILE_NAME = 60;
// Bun would otherwise obey a .env or a bunfig.toml in the agent's workspace.
const FROM_SOURCE = ["--no-env-file", "--no-install", "--config=/dev/null", join(import.meta.dir, "../../main.ts")];
const ARGUMENTS = Bun.isStandaloneExecutable ? [] : FROM_SOURCE;

const shellWord = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;
const SCRIPT = `#!/bin/sh\nexec ${[process.execPath, ...ARGUMENTS].map(shellWord).join(" ")} "$@"\n`;

/** What Turnpike hands to one agent process: the `turnpike` command, the turn's token and copies of attachments. */
export class AgentFolder {
  readonly path = mkdtempSync(join(tmpdir(), "turnpike-agent-"));
  readonly #tokenFile = join(this.path, "token");
  /** Held open, since a sandboxed agent could put a link to another file in the path's place. */
  #token: number | undefined = openSync(this.#tokenFile, "wx", 0o600);
  #files = 0;

  constructor(private readonly door: URL | undefined) {
    mkdirSync(join(this.path, "bin"));
    const command = join(this.path, "bin", "turnpike");
    // A link can be run even where the temporary folder is mounted noexec.
    if (Bun.isStandaloneExecutable) symlinkSync(process.execPath, command);
    else writeFileSync(command, SCRIPT, { mode: 0o700 });
  }

  /** The agent's variables, with Turnpike's own, which no setting can replace. */
  environment(own: Record<string, string>): Record<string, string> {
    const PATH = [join(this.path, "bin"), own.PATH ?? process.env.PATH].filter(Boolean).join(delimiter);
    return { ...own, PATH, ...this.#variables };
  }

  get mcpServer(): McpServer {
    const env = Object.entries(this.#variables).map(([name, value]) => ({ name, value }));
    return { name: "turnpike", command: process.execPath, args: [...ARGUMENTS, "mcp"], env };
  }

  /** Empty between turns. */
  setToken(token: string): void {
    if (this.#token === undefined) return;
    ftruncateSync(this.#token);
    if (token) writeSync(this.#token, token, 0);
  }

  /** Gives the copy's path. */
  async add(name: string, content: Blob): Promise<string> {
    const safe = name.replace(/[^\p{L}\p{N}._-]/gu, "_").slice(-LONGEST_FILE_NAME);
    const path = join(this.path, `${++this.#files}-${safe.toWellFormed()}`);
    await writeFile(path, content.stream(), { flag: "wx", mode: 0o640 });
    return path;
  }

  async remove(): Promise<void> {
    if (this.#token !== undefined) closeSync(this.#token);
    this.#token = undefined;
    await rm(this.path, { recursive: true, force: true });
  }

  /** No name may hold TOKEN, KEY or SECRET: some agents keep those from their commands. */
  get #variables(): Record<string, string> {
    return { TURNPIKE_TURN_FILE: this.#tokenFile, TURNPIKE_AGENT_URL: this.door?.href ?? "" };
  }
}
