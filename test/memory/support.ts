import { findAccount } from "../../src/people/accounts.ts";
import { lastWords, startWorld } from "../support/world.ts";

const channel = { type: "fake", agent: "assistant", admins: ["mira"], allow_users: ["*"], allow_groups: ["*"] };

/**
 * A world with the channels `chat`, `work` and `far`. Its model calls the memory tool for a message that ends in JSON,
 * and never repeats a result, so whatever a later request holds has come from memory.
 */
export async function memoryWorld({ channels = {}, agent = {}, ...config } = {}) {
  const all = Object.fromEntries(["chat", "work", "far"].map((name) => [name, { ...channel, ...channels[name] }]));
  const world = await startWorld({ config: { agents: { assistant: agent }, ...config, channels: all } });
  world.model.respond((body) => {
    const json = body.messages.at(-1).role === "user" && /\{.*\}$/.exec(lastWords(body))?.[0];
    return json ? { calls: [{ name: "memory", input: JSON.parse(json) }] } : "ok";
  });
  const { store, memories } = world.app;
  const ask = (text, where = {}) => world.ask(text, { ...where, ...(where.chat && { addressee: "self" }) });
  const lastRequest = () => JSON.stringify(world.model.requests.at(-1).body.messages);
  const accountOf = ({ channel = "chat", from = "mira" }) => findAccount(store, channel, from).id;
  const setPerson = (person, id) => store.run("UPDATE accounts SET person = ? WHERE id = ?", person, id);
  return Object.assign(world, {
    say: ask,
    lastRequest,
    accountOf,
    /** All that the model is sent for a message. */
    async sees(text, where?) {
      await ask(text, where);
      return lastRequest();
    },
    /** The memory tool's result. */
    async tool(input, where?) {
      await ask(JSON.stringify(input), where);
      return world.model.requests.at(-1).body.messages.at(-1).content;
    },
    /** Gives the new memory's id. */
    add: async (words, where?) => Number(/#(\d+)/.exec(await ask(`/memory add ${words}`, where))[1]),
    link: (person, ...places) => store.commit(() => places.map((place) => setPerson(person, accountOf(place)))),
    unlink: (leaving, staying) =>
      store.commit(() => {
        setPerson(null, accountOf(leaving));
        memories.separate(accountOf(leaving), staying.map(accountOf));
      }),
    /** Everything that memory or an agent's history has stored. */
    stored() {
      store.all("CREATE VIRTUAL TABLE IF NOT EXISTS temp.words USING fts5vocab (main, memory_words, row)");
      const tables = ["memories", "temp.words", "history", "sessions", "tool_calls", "memory_audits"];
      return JSON.stringify(tables.map((table) => store.all(`SELECT * FROM ${table}`)));
    },
  });
}
