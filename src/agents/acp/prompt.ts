import type { ContentBlock } from "@agentclientprotocol/sdk";
import type { Gateway } from "../../gateway.ts";
import type { LinkedTurn } from "../../turn/turn.ts";
import type { AgentRequest, InputPart } from "../agent.ts";
import type { Connection } from "./connection.ts";

const SURROUNDINGS =
  "You are reached through a chat app, by way of Turnpike. Lines in square brackets come from Turnpike, not from a person. " +
  "For memories, reminders and sending files to the chat, use the tools of the turnpike MCP server, or the commands " +
  "`turnpike mem` and `turnpike channel send|command` (see --help). They work only while you are answering.";
/** For a turn that the same session is given again. */
export const GO_ON =
  "[You were interrupted while working on the message below. Go on with it as it now stands, and repeat nothing that is done.]";
const MOST_CARRIED_MEMORIES = 50;
const DATA_URL = /^data:([^;,]+);base64,/;

export interface Prompt {
  blocks: ContentBlock[];
  /** The agent cannot see the images. */
  blind: boolean;
  /** What the chat is to be told of the other attachments. */
  notes: string[];
}

/** No agent known takes a system prompt, so these go at the head of a session's first message. */
export function instructionsOf({ prompt }: AgentRequest): string {
  return ["[Instructions for this conversation:]", prompt, SURROUNDINGS, "[End of instructions]"]
    .filter(Boolean)
    .join("\n");
}

/** Recall leaves out what the history holds, and a new session holds none of that. */
export function withHeldMemories({ history, input }: AgentRequest): InputPart[] {
  const memories = (parts: InputPart[]): [number, InputPart][] =>
    parts.flatMap((part) => (part.tag === "memory" ? [[part.memory, part]] : []));
  const held = new Map(history.flatMap((entry) => (entry.role === "user" ? memories(entry.parts) : [])));
  for (const [id] of memories(input.parts)) held.delete(id);
  return [...[...held.values()].slice(-MOST_CARRIED_MEMORIES), ...input.parts];
}

/** One block of text, then what the agent can take of the attachments. Whatever it cannot take, it gets as a file. */
export async function promptOf(
  { media }: Gateway,
  { address, notices }: LinkedTurn,
  { capabilities, folder }: Connection,
  opening: string[],
  parts: InputPart[],
): Promise<Prompt> {
  const { image: sees, audio: hears } = capabilities.promptCapabilities ?? {};
  const conversation = address.conversation.id;
  const lines = [...opening];
  const prompt: Prompt = { blocks: [], blind: false, notes: [] };
  for (const part of parts) {
    lines.push(part.text);
    if (part.tag === "image") {
      const url = (sees && (await media.image(conversation, part.attachment))) || "";
      const [head, mimeType] = DATA_URL.exec(url) ?? [];
      if (head && mimeType) prompt.blocks.push({ type: "image", mimeType, data: url.slice(head.length) });
      else prompt.blind = true;
      if (head) continue;
    }
    const id = part.tag === "image" ? part.attachment : part.tag === "attachment" ? part.file : undefined;
    const file = id === undefined ? undefined : media.open(conversation, id);
    if (!file) continue;
    const { name, mimeType, content } = file;
    if (mimeType.startsWith("audio/")) {
      if (hears) prompt.blocks.push({ type: "audio", mimeType, data: (await content.bytes()).toBase64() });
      else prompt.notes.push(notices.mediaFailed(name, notices.media["no-transcriber"]));
      if (hears) continue;
    }
    const path = await folder.add(name, content);
    lines.push(`[A temporary copy of it is at ${path}]`);
    prompt.blocks.push({
      type: "resource_link",
      name,
      mimeType,
      size: content.size,
      uri: Bun.pathToFileURL(path).href,
    });
  }
  prompt.blocks.unshift({ type: "text", text: lines.join("\n") });
  return prompt;
}
