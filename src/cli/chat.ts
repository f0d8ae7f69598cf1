import { createParser } from "eventsource-parser";
import { OperatorError } from "../runtime/errors.ts";
import type { OperatorEnding } from "../turn/callers.ts";
import type { ChatEvent, ChatRequest } from "../turn/terminal-chat.ts";
import { callServer, findDataDir } from "./control.ts";
import type { Start } from "./run.ts";

export interface ChatOptions {
  config: string;
  agent?: string;
  json?: boolean;
}

interface Line extends AsyncDisposable {
  say(request: ChatRequest, tell: (event: ChatEvent) => void): Promise<void>;
}

/** Talks to an agent: once with `text` or piped input, else line by line. Returns the exit code. */
export async function chat(text: string, options: ChatOptions, start: Start): Promise<number> {
  const single = text || (process.stdin.isTTY ? undefined : (await Bun.stdin.text()).trim());
  if (single === "")
    throw new OperatorError("There is nothing to send. Give the text as an argument or on standard input.");
  await using line = await connect(options.config, start);
  const stop = (): void => void line.say({ text: "/stop", agent: options.agent }, () => {});
  if (single !== undefined) {
    process.once("SIGINT", stop);
    return (await exchange(line, single, options)).outcome === "replied" ? 0 : 1;
  }

  console.log("Type a message, or /help. Ctrl-C stops an answer, and Ctrl-D leaves.");
  const { createInterface } = await import("node:readline");
  const terminal = createInterface({ input: process.stdin, output: process.stdout, prompt: "> " });
  let answering = false;
  let closed = false;
  terminal.once("close", () => {
    closed = true;
  });
  terminal.on("SIGINT", () => (answering ? stop() : terminal.close()));
  terminal.prompt();
  for await (const typed of terminal) {
    answering = true;
    if (typed.trim()) await exchange(line, typed, options);
    answering = false;
    if (!closed) terminal.prompt();
  }
  return 0;
}

/** Through the running server if there is one, else with the same parts in this process. */
async function connect(configFile: string, start: Start): Promise<Line> {
  const dataDir = findDataDir(configFile);
  if (await callServer(dataDir, "/status")) {
    return { say: (request, tell) => sayToServer(dataDir, request, tell), [Symbol.asyncDispose]: async () => {} };
  }
  const { chatInTerminal } = await import("../turn/terminal-chat.ts");
  const app = await start({ configFile, terminalOnly: true, log: { level: "fatal" } });
  return {
    say: (request, tell) => chatInTerminal(app, request, new AbortController().signal, tell),
    [Symbol.asyncDispose]: () => app.stop(),
  };
}

async function sayToServer(dataDir: string, request: ChatRequest, tell: (event: ChatEvent) => void): Promise<void> {
  const response = await callServer(dataDir, "/chat", { method: "POST", body: JSON.stringify(request) });
  const parser = createParser({ onEvent: ({ data }) => tell(JSON.parse(data)) });
  try {
    for await (const piece of response?.body?.pipeThrough(new TextDecoderStream()) ?? []) parser.feed(piece);
  } catch {
    tell({ error: "Turnpike stopped before the answer was ready." });
  }
}

async function exchange(line: Line, text: string, { agent, json }: ChatOptions): Promise<OperatorEnding> {
  let streamed = "";
  let last: ChatEvent = { error: "Turnpike is no longer running." };
  await line.say({ text, agent }, (event) => {
    if (!("text" in event)) last = event;
    else if (!json) {
      streamed += event.text;
      print(event.text);
    }
  });
  const result = last as Exclude<ChatEvent, { text: string }>;
  if (streamed) print("\n");
  if ("error" in result) throw new OperatorError(result.error);
  const { ending } = result;
  if (json) console.log(JSON.stringify(ending));
  else for (const reply of ending.replies) if (reply.text.trim() !== streamed.trim()) print(`${reply.text}\n`);
  if (!json && !streamed && ending.replies.length === 0)
    console.error(`No answer: ${ending.outcome}${ending.reason ? ` (${ending.reason})` : ""}.`);
  if (ending.detail && !json) console.error(ending.detail);
  return ending;
}

// A model's text must not be able to command the terminal.
function print(text: string): void {
  process.stdout.write(text.replace(/[^\P{Cc}\n\t]/gu, ""));
}
