import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { SCOPES } from "../../src/memory/memory.ts";
import { memoryWorld } from "./support.ts";

const ACCOUNTS = ["chat", "work", "far"].flatMap((channel) => ["mira", "teo"].map((from) => ({ channel, from })));
const step = fc.record({
  act: fc.constantFrom("add", "add", "save", "ask", "ask", "list", "search", "link", "unlink", "new"),
  who: fc.constantFrom(...ACCOUNTS),
  other: fc.constantFrom(...ACCOUNTS),
  chat: fc.constantFrom(undefined, undefined, undefined, "ops", "dev"),
  thread: fc.constantFrom(undefined, undefined, "t"),
  scope: fc.constantFrom("user", "user", "user", ...SCOPES),
  name: fc.constantFrom(undefined, undefined, undefined, "plan"),
});

test.each([1, 2])("P1, P2: nothing reaches a reader that it was not written for, seed %i", async (seed) => {
  const world = await memoryWorld({
    agent: { memory_writers: "everyone", memory_guesses: "save" },
    channels: { far: { organization: "other" } },
    links: [{ channel: "chat", chat: "dev", agent: "assistant", history: "per-sender" }],
  });
  for (const who of ACCOUNTS) await world.say("/start", who);
  const persons = new Map(ACCOUNTS.map((account, index) => [account, index + 1]));
  const linkedTo = (who) => ACCOUNTS.filter((account) => persons.get(account) === persons.get(who));
  const written = [];
  const mayRead = (secret, who, chat) =>
    (secret.who.channel === "far") === (who.channel === "far") &&
    (chat ? secret.chat === chat && secret.who.channel === who.channel : linkedTo(who).includes(secret.who));
  // The message has it as a JSON escape, so that only the call and what memory gave back match.
  const typed = (id) => `secret zq\\u00${(48 + Math.floor(id / 10)).toString(16)}${id % 10}`;
  let acrossLinks = 0;

  const steps = await fc.sample(step, { seed, numRuns: 150 });
  for (const [index, { act, who, other, chat, thread, scope, name }] of steps.entries()) {
    const where = { ...who, chat, thread };
    const [requests, sent] = [world.model.requests.length, world.platform.sent.length];
    if (act === "link") {
      for (const account of linkedTo(other)) persons.set(account, persons.get(who));
      await world.link(persons.get(who), ...linkedTo(who));
    } else if (act === "unlink") {
      const staying = linkedTo(who).filter((account) => account !== who);
      persons.set(who, 100 + index);
      await world.unlink(who, staying);
    } else if (act === "add" || act === "save") {
      const id = written.push({ who, chat }) - 1;
      const words = `scope=${scope} ${name ? `name=${name} ` : ""}secret zq${String(id).padStart(2, "0")}`;
      const json = `${JSON.stringify({ action: "add", scope, name }).slice(0, -1)},"text":"${typed(id)}"}`;
      await world.say(act === "add" ? `/memory add ${words}` : json, where);
    } else {
      const search = JSON.stringify({ action: "search", text: "secret" });
      await world.say({ ask: "any secret?", list: "/memory list", search, new: "/new" }[act], where);
    }
    const shown = [
      ...world.model.requests.slice(requests).map(({ body }) => body),
      ...world.platform.sent.slice(sent).map(({ text }) => text),
    ];
    const secrets = [...JSON.stringify(shown).matchAll(/zq(\d\d)/g)].map(([, id]) => written[Number(id)]);
    expect({ index, leaked: secrets.filter((secret) => !mayRead(secret, who, chat)) }).toEqual({ index, leaked: [] });
    if (!chat) acrossLinks += secrets.filter((secret) => secret.who !== who).length;
  }
  expect(acrossLinks).toBeGreaterThan(0);
});
