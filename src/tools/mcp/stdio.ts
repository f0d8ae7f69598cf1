import { type JSONRPCMessage, ReadBuffer, serializeMessage } from "@modelcontextprotocol/client";
import type { McpConfig } from "../../config/config.ts";
import { messageOf } from "../../runtime/errors.ts";
import { Program } from "../../runtime/program.ts";
import { LARGEST_MESSAGE_BYTES, TOO_LARGE } from "../../runtime/protocol-limits.ts";
import type { Link, McpParts } from "./link.ts";

/** A server in a process group of its own. The library's transport ends only the first process, on its own timers. */
export class StdioLink implements Link {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  breakage: string | undefined;
  #program: Program | undefined;
  #gone: Promise<void> = Promise.resolve();

  constructor(
    private readonly parts: McpParts,
    private readonly config: McpConfig,
  ) {}

  get lastWords(): string {
    return this.#program?.lastWords ?? "";
  }

  async start(): Promise<void> {
    const { name, command = [], cwd, env } = this.config;
    try {
      this.#program = new Program(this.parts, {
        command,
        cwd,
        env,
        output: this.#messages(),
        fields: { server: name },
      });
    } catch (error) {
      this.breakage = messageOf(error);
      throw error;
    }
    this.#gone = this.#program.gone.then((ending) => {
      this.breakage ??= ending;
      this.onclose?.();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    await this.#program?.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    await this.#program?.end();
    await this.#gone;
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
}
