import * as z from "zod";
import { amount, secret } from "../../contract/index.ts";
import { isLocal } from "../../runtime/addresses.ts";
import { FILLED, optional, TEXT } from "../fields.ts";
import type { Finding } from "../findings.ts";
import { isTable, tablesIn, type Values, valueAt } from "../tables.ts";

export const mcpKeys = {
  sign_in: optional(
    z.enum(["oauth", "token"]),
    "Set if each person uses the server with a credential of their own: by OAuth, or a personal token.",
  ),
  owner: optional(
    TEXT,
    'Whose credential every call uses, as "CHANNEL:SENDER". By default it is that of whoever asks.',
  ),
  if_missing: z
    .enum(["ask", "degrade", "deny"])
    .default("ask")
    .describe("Without that credential: ask for it, have the agent go on without the tool, or end the turn."),
  scope: optional(FILLED, "The OAuth scopes, with spaces between. The server's own by default."),
  client_id: optional(FILLED, "Turnpike's OAuth client id, where it cannot register itself."),
  client_secret: secret("That client's secret, if it has one."),
};

export const linkKeys = {
  resume: z
    .enum(["immediate", "manual", "next_message"])
    .default("immediate")
    .describe("When a blocked turn goes on, once its request has been granted."),
  resume_delay_seconds: z.number().min(0).max(86_400).default(0).describe("How long an immediate resume waits."),
};

export const sections = {
  requests: z
    .strictObject({
      delivery_throttle: z
        .number()
        .min(0)
        .default(20)
        .describe("For how many minutes the same request is not delivered to someone again."),
      resume_hours: amount(24, "How long a granted request may wait to be resumed."),
      credential_days: amount(180, "How long a person's credential is kept after its last use."),
    })
    .prefault({}),
};

/** A channel's name holds no colon, and a sender's id may. */
export function parseOwner(owner: string): { channel: string; sender: string } | undefined {
  const [, channel, sender] = /^([^:]+):(.+)$/s.exec(owner) ?? [];
  return channel && sender ? { channel, sender } : undefined;
}

export function* signInErrors(document: Values): Generator<Finding> {
  for (const [name, server] of tablesIn(document.mcp)) {
    const at = (key: string, message: string, cure: string): Finding => ({ path: ["mcp", name, key], message, cure });
    const { sign_in, owner, url, headers } = server;
    for (const key of sign_in === "oauth" ? [] : ["scope", "client_id", "client_secret"]) {
      if (server[key] !== undefined) yield at(key, "is only for OAuth", 'Set sign_in = "oauth", or remove it.');
    }
    if (sign_in === undefined) {
      if (owner !== undefined) yield at("owner", "has no effect without sign_in", "Set sign_in, or remove it.");
      continue;
    }
    if (server.command !== undefined) yield at("sign_in", "is only for a server on HTTP", "Give url, not command.");
    const address = typeof url === "string" ? URL.parse(url) : null;
    if (address?.protocol === "http:" && !isLocal(address))
      yield at("url", "would carry people's credentials unencrypted", "Use an https:// address.");
    if (isTable(headers) && Object.keys(headers).some((header) => header.toLowerCase() === "authorization"))
      yield at("headers", "has a credential for everyone, though each person signs in", "Remove Authorization.");
    if (typeof owner === "string" && !valueAt(document, ["channels", parseOwner(owner)?.channel ?? ""]))
      yield at("owner", "names no account on any channel", 'Write "CHANNEL:SENDER", with a name under [channels].');
  }
}
