import { mkdir } from "node:fs/promises";
import type { ToolCall } from "../agents/models/model.ts";
import type { Gateway } from "../gateway.ts";
import { messageOf } from "../runtime/errors.ts";
import { shortenBytes } from "../runtime/text.ts";
import { type LinkedTurn, placeOf } from "../turn/turn.ts";
import { readAttachment, sendMessage, type ToolContext } from "./built-in.ts";
import { type CallState, closeReceipt, MAY_HAVE_RUN, openReceipt, type Receipt, receiptsOf } from "./journal.ts";
import type { Arguments, Tool, ToolResult, ToolSpec } from "./tool.ts";

/** A call that must wait for an admin, exactly as it will run. */
export interface AskedCall {
  tool: string;
  call: ToolCall;
}

// A page of a document, with its heading, must come through whole.
const ROOM_FOR_HEADING = 100;

/** The tools that the agent's settings name, in an order that never changes. */
export async function toolsFor(
  { mcp, web }: Gateway,
  { config, agent, signal }: LinkedTurn,
): Promise<Tool<ToolContext>[]> {
  const wanted = config.agents.get(agent)?.tools ?? [];
  const own = [readAttachment, sendMessage].filter(
    ({ name }) => wanted.includes(name) && (name !== readAttachment.name || config.media.documents),
  );
  const fetching = wanted.includes("fetch_url") ? [await web.tool()] : [];
  return [...own, ...fetching, ...(config.mcp.size > 0 ? await mcp.tools(wanted, signal) : [])];
}

export function specOf({ name, description, parameters }: ToolSpec): ToolSpec {
  return { name, description, parameters };
}

/** Runs one turn's tool calls: hooks, then approval, then the call itself, with a receipt for each. */
export class Toolbox {
  /** What an earlier run of this turn did. */
  readonly earlier: Receipt[];
  readonly #sent = new Set<string>();
  asked: AskedCall | undefined;

  constructor(
    private readonly gateway: Gateway,
    private readonly turn: LinkedTurn,
    private readonly tools: Tool<ToolContext>[],
    private readonly context: ToolContext,
  ) {
    this.earlier = receiptsOf(gateway.store, turn.id);
  }

  async run(call: ToolCall, maxBytes: number): Promise<{ text: string; blocked?: boolean }> {
    const tool = this.tools.find(({ name }) => name === call.name);
    if (!tool) return this.#refuse(call.name.slice(0, 64), call, "There is no such tool.");
    const before = tool.readOnly ? undefined : this.earlier.find((receipt) => isSame(receipt.call, call));
    if (before) return { text: before.result ?? MAY_HAVE_RUN };
    // A model that loops must not fill the chat.
    const key = JSON.stringify(call.input);
    if (tool === sendMessage && this.#sent.has(key)) return { text: "That has been sent already." };

    const hooked = await this.gateway.hooks.run("beforeTool", this.#hookEvent(tool, call.input));
    if ("cancelled" in hooked)
      return this.#refuse(tool.source, call, `Not run: ${hooked.failed ? "a check failed" : hooked.cancelled}.`);
    const { input } = hooked.event;
    if (this.#mayRunUnasked(tool)) {
      const { text, state } = await this.#execute(tool, call, input, maxBytes);
      if (tool === sendMessage && state === "ok") this.#sent.add(key);
      return { text };
    }
    if (this.turn.address.channel.config.admins.length === 0) {
      return this.#refuse(tool.source, call, "Not run: it needs an admin's approval, and this channel has no admin.");
    }
    this.asked = { tool: tool.source, call: { ...call, input } };
    return { text: "Not run yet: it needs an admin's approval.", blocked: true };
  }

  /** Runs a call that an admin has approved, unless an earlier run of this turn began it. Says whether the tool is still there. */
  async runApproved({ tool: source, call }: AskedCall, maxBytes: number): Promise<boolean> {
    const tool = this.tools.find((tool) => tool.source === source);
    if (this.earlier.length > 0) return true;
    if (!tool) return false;
    await this.#execute(tool, call, call.input, maxBytes);
    this.earlier.push(...receiptsOf(this.gateway.store, this.turn.id));
    return true;
  }

  #mayRunUnasked({ source }: Tool<ToolContext>): boolean {
    const [server, name] = source.split("/");
    const approved = this.turn.config.agents.get(this.turn.agent)?.auto_approve ?? [];
    return name === undefined || approved.some((entry) => entry === source || entry === server);
  }

  #hookEvent(
    { source }: Tool<ToolContext>,
    input: Arguments,
  ): ReturnType<typeof placeOf> & { tool: string; input: Arguments; workspace?: string } {
    return { ...placeOf(this.turn), tool: source, input, workspace: this.context.workspace };
  }

  async #execute(
    tool: Tool<ToolContext>,
    call: ToolCall,
    input: Arguments,
    maxBytes: number,
  ): Promise<{ text: string; state: CallState }> {
    const { gateway, context } = this;
    const { store, hooks, redactor } = gateway;
    const open = (): number => openReceipt(gateway, this.turn.id, tool.source, call);
    const receipt = await store.insist(() => (tool.readOnly ? store.note(open) : store.commit(open)));
    const result = await this.#call(tool, input);
    const whole = redactor.redact(await this.#withFiles(result));
    const hooked = await hooks.run("afterTool", {
      ...this.#hookEvent(tool, input),
      result: whole,
      failed: result.failed === true,
    });
    const shown =
      "event" in hooked
        ? hooked.event.result
        : `The result was withheld: ${hooked.failed ? "a check failed" : hooked.cancelled}.`;
    const limit = tool === readAttachment ? (await context.pageBytes()) + ROOM_FOR_HEADING : maxBytes;
    const text = shortenBytes(shown, limit) || "(no output)";
    const state = result.uncertain && !tool.readOnly ? "uncertain" : result.failed ? "failed" : "ok";
    await store.insist(() => store.note(() => closeReceipt(gateway, receipt, state, text)));
    return { text, state };
  }

  async #call(tool: Tool<ToolContext>, input: Arguments): Promise<ToolResult> {
    const { context } = this;
    if (context.signal.aborted) return { text: "Not run.", failed: true };
    try {
      if (context.workspace && !tool.readOnly) await mkdir(context.workspace, { recursive: true, mode: 0o700 });
      return await tool.run(input, context);
    } catch (error) {
      if (!context.signal.aborted) return { text: `The tool failed: ${messageOf(error)}`, failed: true };
      return { text: tool.readOnly ? "Interrupted." : MAY_HAVE_RUN, failed: true, uncertain: true };
    }
  }

  async #withFiles({ text, files = [] }: ToolResult): Promise<string> {
    const notes: string[] = [];
    for (const { name, content } of files) {
      const kept = this.context.media.keep(this.turn.address.conversation.id, name, content);
      notes.push(
        await kept.then(
          (id) => `[A file, kept as attachment ${id}]`,
          (error) => `[A file was lost: ${messageOf(error)}]`,
        ),
      );
    }
    return [...notes, text].join("\n").trim();
  }

  async #refuse(tool: string, call: ToolCall, text: string): Promise<{ text: string }> {
    const { gateway } = this;
    const write = (): void => closeReceipt(gateway, openReceipt(gateway, this.turn.id, tool, call), "cancelled", text);
    await gateway.store.insist(() => gateway.store.note(write));
    return { text };
  }
}

function isSame(one: ToolCall, other: ToolCall): boolean {
  return one.name === other.name && Bun.deepEquals(one.input, other.input);
}
