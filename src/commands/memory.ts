import * as z from "zod";
import type { Gateway } from "../gateway.ts";
import { record } from "../memory/audit.ts";
import { Desk } from "../memory/desk.ts";
import { idFrom, MemoryRefusal, nameFrom, scopeFrom } from "../memory/fields.ts";
import { isGuess } from "../memory/guesses.ts";
import { dataOf, lineOf } from "../memory/lines.ts";
import { isWide, type Memory, SCOPES, type Scope } from "../memory/memory.ts";
import { quoted } from "../turn/labels.ts";
import { notice } from "../turn/turn.ts";
import { type Call, type Command, type CommandResult, command, type Family, refuse } from "./command.ts";

const PAGE = 20;
const MOST_FOUND = 8;
const MOST_PASSAGES = 3;
const LONGEST_LISTED = 200;
const OPTIONS = /(scope|name|expires|pinned|sensitive|before)[=＝](\S+)\s*/giy;

// Models fill the keys that they do not need with null or nothing.
const given = <T extends z.ZodType>(type: T): z.ZodType<z.output<T> | undefined> =>
  z.preprocess((value) => (value === null || value === "" ? undefined : value), type.optional()).optional();
const text = given(z.string());
const id = given(z.union([z.number(), z.string()]));
const flag = given(z.union([z.boolean(), z.string()]));
const scope = text.describe(SCOPES.join(", "));
const which = { id, name: text, scope };
const changes = { text, pinned: flag, sensitive: flag, expires: text.describe("Such as 12h, 7d, 2030-03-01 or never") };
const saving = z.object({ ...changes, name: text, scope });

type Which = { id?: number | string; name?: string; scope?: string };

/** Leading `key=value` words are options, and the rest is the value of `key`. */
function options(words: string, key: string): Record<string, string> {
  const found: Record<string, string> = {};
  let end = 0;
  for (const [whole, name = "", value = ""] of words.matchAll(OPTIONS)) {
    found[name.toLowerCase()] = value;
    end += whole.length;
  }
  return { ...found, [key]: words.slice(end) };
}

/** A command whose refusals are thrown. */
function refusing<Input>(definition: Command<Input>): Command<unknown> {
  return command<Input>({
    ...definition,
    async run(...parameters) {
      try {
        return await definition.run(...parameters);
      } catch (error) {
        if (error instanceof MemoryRefusal) return refuse(error.reason, error.message);
        throw error;
      }
    },
  });
}

function scopeIn({ scope }: Which, { rules }: Desk): Scope | undefined {
  return scope === undefined ? undefined : scopeFrom(scope, rules.words);
}

function find(desk: Desk, input: Which): Memory {
  const { words } = desk.rules;
  return input.name !== undefined && !input.id
    ? desk.byName(nameFrom(input.name, words), scopeIn(input, desk))
    : desk.byId(idFrom(input.id ?? "", words), scopeIn(input, desk));
}

/** Reading and its record are one write, so that no purge can come between them. */
function reading(gateway: Gateway, call: Call, read: (desk: Desk) => Memory[]): Promise<[Memory[], Desk]> {
  return gateway.store.note(() => {
    const desk = new Desk(gateway, call);
    const memories = read(desk);
    record(
      gateway.store,
      call,
      call.door,
      "read",
      memories.map(({ id }) => id),
    );
    return [memories, desk];
  });
}

/** Writing the same again changes nothing, so a turn that is run again is safe. */
function writing(gateway: Gateway, call: Call, heading: string, write: (desk: Desk) => Memory): Promise<CommandResult> {
  return gateway.store.commit(() => {
    const desk = new Desk(gateway, call);
    const memory = write(desk);
    record(gateway.store, call, call.door, "written", [memory.id]);
    const lines = [heading, lineOf(memory, call.door, desk.rules, LONGEST_LISTED)];
    if (isWide(memory.scope) && memory.visibility !== "shared") lines.push(desk.rules.words.notShared(memory.id));
    return { ...notice(lines.join("\n")), data: dataOf(memory) };
  });
}

const list = refusing({
  description: "List the memories that can be read here, newest first.",
  usage: "[SCOPE] [WORDS]",
  input: z.object({ scope, query: text, before: id }),
  fromWords(words) {
    const [first = ""] = words.split(/\s/, 1);
    return options(SCOPES.some((scope) => scope === first) ? `scope=${words}` : words, "query");
  },
  async run(gateway, call, input) {
    const { query } = input;
    const words = call.notices.memory;
    const before = input.before === undefined ? undefined : idFrom(input.before, words);
    let older: number | undefined;
    const [memories, desk] = await reading(gateway, call, (desk) => {
      if (query !== undefined) return desk.search(scopeIn(input, desk), PAGE, query);
      const found = desk.list(scopeIn(input, desk), PAGE + 1, before);
      if (found.length > PAGE) older = found[PAGE - 1]?.id;
      return found.slice(0, PAGE);
    });
    const lines = memories.map((memory) => lineOf(memory, call.door, desk.rules, LONGEST_LISTED));
    const next = {
      chat: `/memory list ${input.scope ? `${input.scope} ` : ""}before=`,
      agent: "before=",
      operator: "--before ",
    };
    if (older) lines.push(words.more(next[call.door] + older));
    const nothing = query === undefined ? words.none : words.noMatch;
    return { ...notice(lines.join("\n") || nothing), data: { memories: memories.map(dataOf), older: older ?? null } };
  },
});

const search = refusing({
  description: "Search memories, notes and the agent's documents.",
  typedOnly: true,
  input: z.object({ query: text, scope }),
  async run(gateway, call, input): Promise<CommandResult> {
    const { query } = input;
    if (query === undefined) return list.run(gateway, call, input);
    const words = call.notices.memory;
    const passages = await gateway.knowledge.search(call.agent, query, MOST_PASSAGES);
    const [memories, desk] = await reading(gateway, call, (desk) =>
      desk.search(scopeIn(input, desk), MOST_FOUND, query),
    );
    const lines = [
      ...memories.map((memory) => lineOf(memory, call.door, desk.rules, LONGEST_LISTED)),
      ...passages.map(({ source, text }) => words.from(quoted(source), quoted(text))),
    ];
    const data = { memories: memories.map(dataOf), passages: passages.map(({ source, text }) => ({ source, text })) };
    return { ...notice(lines.join("\n") || words.noMatch), data };
  },
});

const get = refusing({
  description: "Read one memory by id, or a note by name.",
  typedOnly: true,
  input: z.object(which),
  async run(gateway, call, input) {
    const [[memory], desk] = await reading(gateway, call, (desk) => [find(desk, input)]);
    return { ...notice(lineOf(memory as Memory, call.door, desk.rules)), data: dataOf(memory as Memory) };
  },
});

const adding: Command<z.output<typeof saving>> = {
  description: "Remember something. With a name it is a note, read only on request.",
  usage: "[scope=SCOPE] [name=NAME] [expires=7d] [pinned=yes] [sensitive=yes] TEXT",
  input: saving,
  fromWords: (words) => options(words, "text"),
  // A model's own invention must not come back to it as a fact.
  confirm: ({ text, name }, call) =>
    text !== undefined &&
    name === undefined &&
    call.config.agents.get(call.agent)?.memory_guesses === "confirm" &&
    isGuess(text, call),
  run: (gateway, call, input) =>
    writing(gateway, call, call.notices.memory.saved, (desk) => desk.add(scopeIn(input, desk) ?? "user", input)),
};

const patch = refusing({
  description: "Change a memory's text, pin, sensitivity or expiry.",
  typedOnly: true,
  input: z.object({ ...which, ...changes }),
  confirm: true,
  run: (gateway, call, { id, name, scope, ...fields }) =>
    writing(gateway, call, call.notices.memory.changed, (desk) => {
      if (Object.values(fields).every((value) => value === undefined))
        throw new MemoryRefusal("bad-input", desk.rules.words.noChange);
      return desk.patch(find(desk, { id, name, scope }), fields);
    }),
});

const forget = refusing({
  description: "Delete a memory by id, or a note by name.",
  usage: "ID",
  input: z.object(which),
  fromWords: (words) => options(words, "id"),
  confirm: true,
  run(gateway, call, input) {
    const desk = new Desk(gateway, call);
    const memory = find(desk, input);
    desk.mustChange(memory);
    const write = (): void => {
      gateway.memories.forget([memory.id]);
      record(gateway.store, call, call.door, "forgotten", [memory.id]);
    };
    return { ...notice(desk.rules.words.forgot(memory.id)), data: { id: memory.id }, write };
  },
});

const share = refusing({
  description: "Publish text to everyone, in the agent, channel or global scope.",
  usage: "[scope=SCOPE] ID|TEXT",
  adminOnly: true,
  input: saving.extend({ id }),
  fromWords(words) {
    const { text = "", ...rest } = options(words, "text");
    return { ...rest, [/^#?\d+$/.test(text.normalize("NFKC")) ? "id" : "text"]: text };
  },
  confirm: ({ text }) => text !== undefined,
  run: (gateway, call, { id, ...input }) =>
    writing(gateway, call, call.notices.memory.shared, (desk) => {
      // A person cannot tell from a number what they would be confirming.
      if (call.door === "agent" && input.text === undefined)
        throw new MemoryRefusal("bad-input", desk.rules.words.shareText);
      const memory = id === undefined || input.text !== undefined ? undefined : find(desk, { id });
      return desk.share(memory, scopeIn(input, desk), input);
    }),
});

export const memory: Family = {
  list,
  add: refusing(adding),
  forget,
  share,
  search,
  get,
  set: refusing({ ...adding, description: "The same as add.", typedOnly: true }),
  patch,
};
