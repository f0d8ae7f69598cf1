import { commandNames, parseCommand } from "../commands/table.ts";
import type { MessageEvent, Part } from "../contract/index.ts";
import { textOf } from "../inbox/messages.ts";
import { withoutRecords } from "../people/quotes.ts";
import { MASK } from "../runtime/redactor.ts";

type Names = Pick<ReadonlySet<string>, "has">;

/** Enough to tell that `token SERVER Bearer TOKEN` has a word too many. */
const MOST_WORDS = 5;
const MAY_HOLD_SECRET = /auth|token/i;
const TAKES_NO_SECRET = /^(list|grant|deny|resume|)$/;
const SIGN_IN_VERB = /^(token|login|logout)$/;
const TOKEN_IN_TEXT = /(?<=[/／]auth(?:@\w{1,64})?\s{1,9}token\s)(?:\s{0,9}\S+){1,2}/gi;
// The command without its slash, or under another name.
const NEARLY_THE_COMMAND = /((?:auth|[/／]\w{0,32})[\s_-]{0,9}token\s{1,9}(\S{1,64})\s{1,9}(?:Bearer\s)?)[!-~]{8,}/gi;
const LIKE_A_TOKEN = /[!-~]{8,}/g;
const TICKET = /(?<=\/oauth\/start\?ticket=)\w+/g;

/** The message with no personal token or sign-in link left in it, and the token if it is `/auth token SERVER TOKEN`. */
export function conceal(event: MessageEvent, servers: Names): { event: MessageEvent; token?: string } {
  const { parts, token } = concealIn(withoutUnknownCommand(event), servers);
  const { quote } = event;
  return {
    event: { ...event, parts, ...(quote && { quote: { ...quote, parts: concealed(quote.parts, servers) } }) },
    token,
  };
}

/** For a quote's parts. */
export function concealed(parts: Part[], servers: Names = new Set()): Part[] {
  return concealIn(withoutRecords(parts), servers).parts;
}

/** Nothing reads the words after a command that does not exist, and it may be a slip for one that takes a secret. */
function withoutUnknownCommand({ parts, contextOnly, addressee }: MessageEvent): Part[] {
  const command = contextOnly || addressee === "other" ? undefined : parseCommand(textOf({ parts }));
  if (!command?.argument || commandNames.some((name) => name === command.name)) return parts;
  return [{ type: "text", text: `/${command.name} ${MASK}` }];
}

function concealIn(parts: Part[], servers: Names): { parts: Part[]; token?: string } {
  if (!parts.some((part) => "text" in part && MAY_HOLD_SECRET.test(part.text))) return { parts };
  const command = parseCommand(textOf({ parts }));
  const [first = "", ...words] = command?.argument.split(/\s+/, MOST_WORDS) ?? [];
  const verb = first.normalize("NFKC").toLowerCase();
  if (command?.name !== "auth" || TAKES_NO_SECRET.test(verb)) {
    return { parts: parts.map((part) => ("text" in part ? { ...part, text: inProse(part.text, servers) } : part)) };
  }
  // A mistyped verb, or words in the wrong order, must not let a token through: only what is known stays.
  if (!SIGN_IN_VERB.test(verb)) return { parts: [{ type: "text", text: `/auth ${MASK}` }] };
  const server = servers.has(words[0] ?? "") ? words.shift() : undefined;
  const text = ["/auth", verb, server, words.length > 0 && MASK].filter(Boolean).join(" ");
  return { parts: [{ type: "text", text }], token: (verb === "token" && server && words.join(" ")) || undefined };
}

function inProse(text: string, servers: Names): string {
  return text
    .replace(TOKEN_IN_TEXT, (words) => words.replace(LIKE_A_TOKEN, (word) => (servers.has(word) ? word : MASK)))
    .replace(NEARLY_THE_COMMAND, (whole, start, server) => (servers.has(server) ? start + MASK : whole))
    .replace(TICKET, MASK);
}
