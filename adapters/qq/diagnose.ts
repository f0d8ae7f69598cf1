import * as z from "zod";
import { findingOf } from "../../src/contract/helpers/index.ts";
import type { Finding, PlatformError } from "../../src/contract/index.ts";
import type { Api } from "./api.ts";
import type { Settings } from "./definition.ts";
import { CURES, isRefusal, Refusal } from "./refusals.ts";

const offer = z.object({ url: z.string(), session_start_limit: z.object({ remaining: z.number() }).optional() });

function blame(error: PlatformError, address: string): Partial<Finding> {
  // QQ answers the question about its gateway only about twice a minute.
  if (error instanceof Refusal && error.status === 429) return { status: "warning", cure: "Try again in a minute." };
  const { next, details } = error;
  const setting = isRefusal(error, "credentials") ? "app_secret" : next === "login" ? undefined : address;
  return { setting, cure: details.cure ?? CURES.address };
}

/** Asking for a token gives the one that is in use, and asking about the gateway opens no session. */
export async function diagnose({ mode, app_id }: Settings, api: Api, signal: AbortSignal): Promise<Finding[]> {
  const findings: Finding[] = [];
  try {
    // A kept token says nothing of the secret as it is now.
    await api.signIn(signal);
    findings.push({ status: "ok", message: `The bot ${app_id} signs in` });
    const call = { to: "describe its gateway", method: "GET", path: "/gateway/bot", answer: offer } as const;
    const { session_start_limit: limit } = await api.call(call, signal);
    findings.push({ status: "ok", message: "QQ takes API calls from this machine" });
    if (mode === "gateway" && limit?.remaining === 0) {
      const cure = 'Stop any other program that connects as this bot and wait a day, or use mode = "webhook".';
      findings.push({ status: "fail", message: "The bot has used up today's new sessions", setting: "mode", cure });
    }
  } catch (error) {
    findings.push(findingOf(error, (fault) => blame(fault, findings.length === 0 ? "token_url" : "api_url")));
  }
  return findings;
}
