import type { Gateway } from "../gateway.ts";
import { textOf } from "../inbox/messages.ts";
import type { LinkedTurn, TurnResult } from "../turn/turn.ts";
import { type Call, type Family, refuse } from "./command.ts";
import { obstacleTo } from "./rights.ts";
import { familyOf, parseCommand } from "./table.ts";

/** The chat's door: runs what a person has typed. The result goes to the chat and stays out of history. */
export async function runCommand(gateway: Gateway, turn: LinkedTurn): Promise<TurnResult> {
  const { notices } = turn;
  const { name = "", argument = "" } = parseCommand(textOf(turn.messages[0].event)) ?? {};
  const family = Object.fromEntries(Object.entries((await familyOf(name)) ?? {}).filter(([, one]) => !one.typedOnly));
  if (Object.keys(family).length === 0) return refuse("unknown-command", notices.unknownCommand(name));

  const { verb, words } = chooseVerb(family, argument);
  const command = verb === undefined ? undefined : family[verb];
  const usage = (verbs: string[]): TurnResult => {
    const forms = verbs.map((each) => [`/${name}`, each, family[each]?.usage].filter(Boolean).join(" "));
    return refuse("bad-input", notices.writeLike(forms));
  };
  if (!command) return usage(Object.keys(family));

  const call: Call = { ...turn, door: "chat" };
  const obstacle = obstacleTo(command, call);
  if (obstacle) return obstacle;
  const input = command.input.safeParse(command.fromWords?.(words) ?? {}, { jitless: true });
  return input.success ? command.run(gateway, call, input.data) : usage(verb ? [verb] : Object.keys(family));
}

/** With no second word it is the family's first command. A word that is no verb belongs to the one without a verb. */
function chooseVerb(family: Family, argument: string): { verb: string | undefined; words: string } {
  const [first = ""] = argument.split(/\s/, 1);
  const verb = first.normalize("NFKC").toLowerCase();
  const verbs = Object.keys(family);
  if (!verb) return { verb: verbs[0], words: "" };
  if (verbs.includes(verb)) return { verb, words: argument.slice(first.length).trim() };
  const takesWords = family[""]?.fromWords !== undefined || verbs.length === 1;
  return { verb: takesWords ? "" : undefined, words: argument };
}
