import type { Arguments, ToolSpec } from "../tools/tool.ts";
import type { ToolCall } from "./models/model.ts";

/** An answer of just this means that the agent has chosen to say nothing. */
export const SILENCE = "NO_REPLY";

// How the common templates begin a call, with white space left out.
const CALL_OPENINGS = [
  "<tool_call>",
  "[TOOL_CALLS]",
  "<|python_tag|>",
  "<function=",
  '{"name":',
  '[{"name":',
  '```json{"name":',
];
const TAGGED_CALL = /(?:^|\n)[ \t]*(?:<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|(?=<function=))/;

export function isSilence(text: string): boolean {
  return text.length < 32 && text.replace(/[\s*`"'.。]/g, "") === SILENCE;
}

/** Passes an answer on as it comes, unless it may still turn out to be silence or a tool call written as text. */
export class Holdback {
  #held: string | undefined = "";
  #settled = false;

  constructor(
    private readonly hasTools: () => boolean,
    private readonly release: (delta: string) => void,
  ) {}

  feed(delta: string): void {
    if (this.#held === undefined) this.release(delta);
    else if (!this.#settled) this.#judge(this.#held + delta);
  }

  #judge(text: string): void {
    const start = text.replace(/\s/g, "");
    const openings = this.hasTools() ? CALL_OPENINGS : [];
    const silence = start.replace(/[*`"'.。]/g, "");
    this.#settled = openings.some((opening) => start.startsWith(opening));
    const undecided =
      text.length < 32 && (SILENCE.startsWith(silence) || openings.some((opening) => opening.startsWith(start)));
    this.#held = this.#settled || undecided ? text : undefined;
    if (this.#held === undefined) this.release(text);
  }
}

export interface WrittenCall {
  /** What came before it. */
  text: string;
  /** Absent unless it cleanly names an offered tool. */
  call?: ToolCall;
}

/** A tool call that the model printed because its server did not parse it, or undefined for an ordinary answer. */
export function findWrittenCall(answer: string, offered: ToolSpec[]): WrittenCall | undefined {
  const tag = TAGGED_CALL.exec(answer);
  const text = answer.slice(0, tag?.index ?? 0);
  // An answer about tool calls shows them in a code block.
  if (text.split("```").length % 2 === 0) return undefined;
  const body = answer.slice(tag ? tag.index + tag[0].length : 0).trim();
  const written = parseCall(body.replace(/^```(json)?|(```|<\/tool_call>)$/g, ""));
  if (!written) return tag ? { text } : undefined;
  if (!offered.some(({ name }) => name === written.name)) return { text };
  return { text, call: { ...written, id: newCallId() } };
}

/** Nine letters and digits, which is what the strictest templates accept. */
export function newCallId(): string {
  return crypto.randomUUID().replaceAll("-", "").slice(0, 9);
}

function parseCall(json: string): Omit<ToolCall, "id"> | undefined {
  try {
    const parsed = JSON.parse(json);
    const {
      name,
      arguments: given,
      parameters,
      ...rest
    } = Array.isArray(parsed) && parsed.length === 1 ? parsed[0] : parsed;
    const input: Arguments = given ?? parameters;
    const clean = typeof name === "string" && input?.constructor === Object && Object.keys(rest).length === 0;
    return clean ? { name, input } : undefined;
  } catch {
    return undefined;
  }
}
