import * as z from "zod";
import { findingOf } from "../../src/contract/helpers/index.ts";
import type { Finding, PlatformError } from "../../src/contract/index.ts";
import type { Api } from "./api.ts";
import { CURES, SCOPES } from "./console.ts";
import type { Settings } from "./definition.ts";
import type { Identity } from "./identity.ts";

const GRANTED = 1;
const grant = z.object({ scope_name: z.string(), grant_status: z.int(), scope_type: z.string().optional() });
const grants = z.object({ data: z.object({ scopes: z.array(grant).default([]) }) });

function failed(error: unknown, status: Finding["status"]): Finding[] {
  return [findingOf(error, (fault) => ({ status, setting: atFault(fault) }))];
}

function atFault({ next, details }: PlatformError): string | undefined {
  return details.cure === CURES.credentials ? "app_secret" : next === "retry" ? "api_url" : undefined;
}

async function checkBot({ bot_open_id }: Settings, identity: Identity, signal: AbortSignal): Promise<Finding[]> {
  const id = await identity.ask(signal);
  if (!bot_open_id || bot_open_id === id) return [{ status: "ok", message: `The app signs in, and its bot is ${id}` }];
  return [{ status: "fail", message: `The bot is ${id}`, setting: "bot_open_id", cure: "Remove bot_open_id." }];
}

async function checkScopes(api: Api, signal: AbortSignal): Promise<Finding[]> {
  const path = "/open-apis/application/v6/scopes";
  const { data } = await api.call({ to: "list the app's permissions", method: "GET", path, answer: grants }, signal);
  const held = data.scopes.filter((scope) => scope.grant_status === GRANTED && scope.scope_type !== "user");
  const findings = Object.entries(SCOPES).flatMap(([name, { purpose, essential, within = [] }]): Finding[] => {
    if (held.some(({ scope_name }) => scope_name === name || within.includes(scope_name))) return [];
    const message = `The permission ${name}, for ${purpose}, is missing`;
    return [{ status: essential ? "fail" : "warning", message, cure: CURES.scope }];
  });
  return findings.length > 0 ? findings : [{ status: "ok", message: "The app has the permissions that it needs" }];
}

async function checkReception({ mode, encrypt_key }: Settings, api: Api, signal: AbortSignal): Promise<Finding[]> {
  if (mode === "socket")
    return api.discover(signal).then(() => [{ status: "ok", message: "Lark offers a connection" }]);
  if (encrypt_key) {
    const cure = "Save the webhook's address in the developer console, which fails if the key is wrong.";
    return [{ status: "warning", message: "The Encrypt Key was not checked", setting: "encrypt_key", cure }];
  }
  const cure = 'Copy the Encrypt Key from the developer console, or use mode = "socket".';
  return [{ status: "fail", message: "A webhook needs an Encrypt Key", setting: "encrypt_key", cure }];
}

export async function diagnose(settings: Settings, api: Api, bot: Identity, signal: AbortSignal): Promise<Finding[]> {
  if (!settings.app_id)
    return [{ status: "fail", message: "No app is set", setting: "app_id", cure: CURES.credentials }];
  const signedIn = await api
    .issueToken(signal)
    .then(() => checkBot(settings, bot, signal))
    .catch((error) => failed(error, "fail"));
  if (signedIn.some(({ status }) => status === "fail")) return signedIn;
  return [
    ...signedIn,
    ...(await checkScopes(api, signal).catch((error) => failed(error, "warning"))),
    ...(await checkReception(settings, api, signal).catch((error) => failed(error, "fail"))),
  ];
}
