import type { Config } from "../config/config.ts";
import type { Sender } from "../contract/index.ts";
import { noticesIn } from "../notices/index.ts";
import type { Reply } from "../outbox/replies.ts";
import { MINUTE } from "../runtime/clock.ts";
import type { Services } from "../runtime/services.ts";
import { oneLine, shorten } from "../runtime/text.ts";
import type { AuthRequest } from "./records.ts";

// What a reader cannot see, or what would reorder the text on screen.
const HIDDEN = /[\p{Cf}\p{Cc}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Where a browser reaches Turnpike's part of a sign-in. */
export function oauthUrl({ server }: Config, step: "start" | "callback"): string {
  return `${server.public_url?.replace(/\/$/, "") ?? `http://${server.listen}`}/oauth/${step}`;
}

export function nameOfSender({ id, name }: Sender): string {
  return name ? `${JSON.stringify(shorten(oneLine(name), 40))} (${id})` : id;
}

function spelledOut({ redactor }: Services, line: string): string {
  return redactor.redact(line).replace(HIDDEN, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
}

export function shownInput(services: Services, { input }: AuthRequest): string {
  return spelledOut(services, JSON.stringify(input));
}

/** What is put to whoever can decide. That of a credential is for its subject's private chat alone. */
export function questionOf(services: Services, request: AuthRequest): Reply {
  const { config, clock } = services;
  const { code, kind, tool, ticket, expires_at } = request;
  const say = noticesIn(config().server.language).approval;
  const who = nameOfSender(request.request.sender);
  const minutes = Math.ceil((expires_at - clock.now()) / MINUTE);
  const deny = { label: say.deny, value: `/auth deny ${code}` };
  if (kind === "credential") {
    const server = request.server ?? "";
    const lines = [
      request.requester === request.subject ? say.signIn.needed(server) : say.signIn.neededBy(who, server),
      config().mcp.get(server)?.owner !== undefined && say.signIn.shared,
      ticket
        ? say.signIn.byLink(`${oauthUrl(config(), "start")}?ticket=${ticket}`, minutes)
        : say.signIn.byToken(server),
      say.signIn.decline(code),
    ];
    return { plain: lines.filter(Boolean).join("\n"), buttons: [deny] };
  }
  const input = shownInput(services, request);
  const effect = request.effect?.replace(/[^\n]+/g, (line) => spelledOut(services, line)) ?? null;
  const plain = say[kind === "approval" ? "ask" : "confirm"]({ code, tool, input, who, minutes, effect });
  return { plain, buttons: [{ label: say.grant, value: `/auth grant ${code}` }, deny] };
}
