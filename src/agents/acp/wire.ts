import type { AnyMessage } from "@agentclientprotocol/sdk";
import { LARGEST_MESSAGE_BYTES, TOO_LARGE } from "../../runtime/protocol-limits.ts";

const NEWLINE = 10;
const MOST_STRAYS_IN_A_ROW = 100;

export interface Readers {
  /** Nothing more is read until it resolves. */
  onMessage(message: AnyMessage): Promise<void>;
  /** A line that was never meant as a message, such as a log's. */
  onStray(line: string): void;
  /** Nothing that follows can be trusted. `cause` completes "the agent ...". */
  onGarbled(cause: string, line?: string): void;
}

/** Reads an agent's standard output. The library's reader would drop a broken line and tell nobody. */
export function readMessages({ onMessage, onStray, onGarbled }: Readers): Bun.UnderlyingSink<Uint8Array> {
  let pieces: Uint8Array[] = [];
  let [bytes, strays] = [0, 0];
  const giveUp = (cause: string, line?: string): never => {
    onGarbled(cause, line);
    throw new Error(cause);
  };
  const hold = (piece: Uint8Array): void => {
    pieces.push(piece);
    bytes += piece.length;
    if (bytes > LARGEST_MESSAGE_BYTES) giveUp(TOO_LARGE);
  };
  const endLine = async (): Promise<void> => {
    const line = Buffer.concat(pieces).toString().trim();
    [pieces, bytes] = [[], 0];
    const message = parse(line);
    if (message) {
      strays = 0;
      await onMessage(message);
    } else if (line.includes('"jsonrpc"')) giveUp("sent a broken message", line);
    else if (line && ++strays > MOST_STRAYS_IN_A_ROW) giveUp("keeps writing what is not ACP", line);
    else if (line) onStray(line);
  };
  return {
    async write(chunk) {
      let start = 0;
      for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
        hold(chunk.subarray(start, end));
        start = end + 1;
        await endLine();
      }
      hold(chunk.subarray(start));
    },
  };
}

function parse(line: string): AnyMessage | undefined {
  if (!line.startsWith("{")) return undefined;
  try {
    const message = JSON.parse(line);
    return message.jsonrpc === "2.0" ? message : undefined;
  } catch {
    return undefined;
  }
}
