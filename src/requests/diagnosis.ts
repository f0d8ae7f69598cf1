import { describeProblem, type McpConfig } from "../config/config.ts";
import type { Finding } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { OAuth } from "./oauth.ts";
import { oauthUrl } from "./questions.ts";

/** Checks a server to which each person signs in, with nobody's credential. */
export async function trySignIn({ clock, config }: Gateway, server: McpConfig): Promise<Finding[]> {
  if (server.fault) return [{ status: "fail", message: describeProblem(server.fault) }];
  const oauth = new OAuth(clock, server);
  if (server.sign_in === "token") {
    const { ok, status } = await oauth.knock();
    // A server that lets anyone in answers 400 to a ping outside a session.
    if (ok || [400, 401, 403].includes(status))
      return [{ status: "ok", message: "answers, and takes personal tokens" }];
    return [{ status: "fail", message: `answered HTTP ${status}`, setting: "url" }];
  }
  const { url } = await oauth.discover();
  const findings: Finding[] = [{ status: "ok", message: `answers, and people sign in at ${new URL(url).host}` }];
  if (config().server.public_url) return findings;
  const message = `its sign-in links lead to ${oauthUrl(config(), "start")}, which people's browsers may not reach`;
  return [...findings, { status: "warning", message, cure: "Set server.public_url." }];
}
