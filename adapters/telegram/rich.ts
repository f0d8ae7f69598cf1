import type { RichBlock, RichMessage, RichText } from "grammy/types";

const lines = (texts: string[], separator = "\n"): string => texts.filter(Boolean).join(separator);

function inline(text: RichText | undefined): string {
  if (typeof text !== "object") return text ?? "";
  if (Array.isArray(text)) return text.map(inline).join("");
  if (text.type === "custom_emoji") return text.alternative_text;
  if (text.type === "mathematical_expression") return text.expression;
  const shown = "text" in text ? inline(text.text) : "";
  return text.type === "url" && text.url !== shown ? `${shown} (${text.url})` : shown;
}

function block(node: RichBlock): string {
  switch (node.type) {
    case "list":
      return lines(node.items.map((item) => `${item.label} ${lines(item.blocks.map(block))}`));
    case "table":
      return lines([
        inline(node.caption),
        ...node.cells.map((row) => row.map((cell) => inline(cell.text)).join(" | ")),
      ]);
    case "mathematical_expression":
      return node.expression;
    default:
      return lines([
        "summary" in node ? inline(node.summary) : "",
        "text" in node ? inline(node.text) : "",
        ...("blocks" in node ? node.blocks.map(block) : []),
        "caption" in node ? inline(node.caption?.text) : "",
      ]);
  }
}

/** The words of a rich message, without its styles and media. */
export function flatten(message: RichMessage): string {
  return lines(message.blocks.map(block), "\n\n");
}
