import type { Finding } from "./findings.ts";
import { type Settings, withPlainDigits } from "./schema.ts";
import { chooseFrom, header } from "./suggest.ts";
import { type Path, tablesIn, type Values } from "./tables.ts";

/** The agent of a file that defines none. */
export const IMPLICIT_AGENT = "assistant";

/** Names that lead nowhere. It reads the document, not the settings, so that these come with all other errors. */
export function* brokenNames(document: Values): Generator<Finding> {
  const namesIn = (group: string): string[] => tablesIn(document[group]).map(([name]) => String(name));
  const [models, agents] = [namesIn("models"), namesIn("agents")];
  const defined = {
    models: new Set(models),
    agents: new Set(agents.length > 0 ? agents : [IMPLICIT_AGENT]),
    channels: new Set(namesIn("channels")),
  };
  function* refersTo(group: keyof typeof defined, path: Path, name: unknown): Generator<Finding> {
    if (typeof name !== "string" || defined[group].has(name)) return;
    const choices = [...defined[group]];
    const cure = choices.length > 0 ? chooseFrom(name, choices) : `Add a ${header(group, "NAME")} table.`;
    yield { path, message: `is not the name of any ${header(group, "NAME")} table`, cure };
  }

  if (agents.length === 0 && models.length > 1) {
    const cure = `Add ${header("agents", IMPLICIT_AGENT)} with model = ${JSON.stringify(models[0])}.`;
    yield { path: ["models"], message: "has several entries, and no agent chooses between them", cure };
  }
  for (const [name, { model }] of tablesIn(document.agents)) {
    const path = ["agents", name, "model"];
    if (model === undefined && models.length > 1) {
      yield { path, message: "is needed, since there are several models", cure: chooseFrom(model, models) };
    }
    yield* refersTo("models", path, model);
  }
  for (const [name, { agent }] of tablesIn(document.channels))
    yield* refersTo("agents", ["channels", name, "agent"], agent);
  for (const [index, { channel, agent }] of tablesIn(document.links)) {
    yield* refersTo("channels", ["links", index, "channel"], channel);
    yield* refersTo("agents", ["links", index, "agent"], agent);
  }
}

export function* repeatedLinks(document: Values): Generator<Finding> {
  const linked = new Set<string>();
  for (const [index, { channel, chat }] of tablesIn(document.links)) {
    if (typeof channel !== "string" || typeof chat !== "string") continue;
    const id = JSON.stringify([channel, withPlainDigits(chat)]);
    if (linked.has(id)) {
      const cure = "A chat has one agent: remove one of the links.";
      yield { path: ["links", index, "chat"], message: "is already linked above", cure };
    }
    linked.add(id);
  }
}

/** Valid settings under which the bot would stay silent. */
export function* deadEnds({ channels, links }: Settings): Generator<Finding> {
  const linked = new Set(links.map(({ channel }) => channel));
  const groups = new Map(Object.entries(channels).map(([name, channel]) => [name, new Set(channel.allow_groups)]));
  for (const [name, { enabled, agent }] of Object.entries(channels)) {
    if (!enabled || agent !== undefined || linked.has(name)) continue;
    const cure = 'Add agent = "NAME" to it.';
    yield { path: ["channels", name], message: "has no agent and no link, so no message reaches an agent", cure };
  }
  for (const [index, { channel: name, chat }] of links.entries()) {
    const channel = channels[name];
    if (!channel?.enabled || groups.get(name)?.has("*") || groups.get(name)?.has(chat)) continue;
    // A private chat's id need not be its user's, but no platform gives it a negative number.
    const mayBePrivate = channel.admins.length + channel.allow_users.length > 0 && !/^-\d+$/.test(chat);
    if (mayBePrivate) continue;
    const cure = `Add it to allow_groups under ${header("channels", name)}, or its user to allow_users.`;
    yield { path: ["links", index, "chat"], message: "is a chat that its channel does not admit", cure };
  }
}
