import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import type { Redactor } from "../../runtime/redactor.ts";
import { shorten } from "../../runtime/text.ts";
import type { ToolResult } from "../tool.ts";

const LONGEST_TEXT = 1_000_000;
const MOST_FILES = 10;

type File = NonNullable<ToolResult["files"]>[number];

export function resultOf({ content = [], structuredContent, isError }: CallToolResult, redactor: Redactor): ToolResult {
  const parts = content.map(partOf);
  const files = parts.filter((part) => typeof part !== "string");
  const texts = parts.filter((part) => typeof part === "string").filter((text) => text !== "");
  if (texts.length === 0 && structuredContent !== undefined) texts.push(JSON.stringify(structuredContent));
  // A server may echo its own credentials, and the model would repeat them in the chat.
  const whole = redactor.redact(texts.join("\n"));
  const text = [
    shorten(whole, LONGEST_TEXT),
    whole.length > LONGEST_TEXT && `[Cut: the result had ${whole.length} characters.]`,
    files.length > MOST_FILES && `[Only the first ${MOST_FILES} of ${files.length} files were kept.]`,
  ];
  return {
    text: text.filter(Boolean).join("\n"),
    ...(isError && { failed: true }),
    ...(files.length > 0 && { files: files.slice(0, MOST_FILES) }),
  };
}

function partOf(block: ContentBlock): string | File {
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
    case "audio":
      return fileOf(`${block.type}.${/\/([a-z\d]+)/.exec(block.mimeType)?.[1] ?? "bin"}`, block.data, block.mimeType);
    case "resource_link":
      return `${block.name}: ${block.uri}`;
    case "resource": {
      const { resource } = block;
      if ("text" in resource) return resource.text;
      const name = (URL.parse(resource.uri)?.pathname ?? "").split("/").at(-1);
      return fileOf(shorten(name || "file", 100), resource.blob, resource.mimeType);
    }
  }
}

function fileOf(name: string, base64: string, type: string | undefined): File {
  return { name, content: new Blob([Buffer.from(base64, "base64")], { type }) };
}
