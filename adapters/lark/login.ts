import * as z from "zod";
import {
  type AdapterContext,
  type LoginFlow,
  type LoginStep,
  PlatformError,
  statusError,
} from "../../src/contract/index.ts";
import { EVENTS, SCOPES, serversOf } from "./console.ts";
import type { Settings } from "./definition.ts";

const BEGIN = {
  action: "begin",
  archetype: "PersonalAgent",
  auth_method: "client_secret",
  request_user_info: "open_id",
};
const SLOW_DOWN_MS = 5000;

const text = z.string().optional();
const registration = z.object({
  device_code: text,
  verification_uri_complete: z.url().optional(),
  interval: z.number().positive().default(5),
  client_id: text,
  client_secret: text,
  user_info: z.object({ open_id: text, tenant_brand: text }).optional(),
  error: text,
});
type Registration = z.output<typeof registration>;

/** What the page behind the code asks its reader to grant. */
function addons(): string {
  const { press, ...events } = EVENTS;
  const wanted = {
    scopes: { tenant: Object.keys(SCOPES) },
    events: { items: { tenant: Object.values(events) } },
    callbacks: { items: [press] },
  };
  return Buffer.from(Bun.gzipSync(JSON.stringify(wanted))).toString("base64url");
}

function refused({ error = "no reason" }: Registration): PlatformError {
  const cause =
    error === "access_denied" ? "the request was declined" : `Lark refused the login (${error.slice(0, 40)})`;
  return new PlatformError("fatal", cause, { cure: "Try again, or set the app up in the developer console." });
}

/** One flow makes an app or adds to one: only the code's address differs. */
function register(settings: Settings, { fetch, clock }: AdapterContext, appId?: string): LoginFlow {
  let { domain } = settings;
  let deviceCode: string | undefined;
  let waitMs = 0;

  async function ask(fields: Record<string, string>, signal: AbortSignal): Promise<Registration> {
    const url = new URL(`${serversOf({ ...settings, domain }).accounts}/oauth/v1/app/registration`);
    const response = await fetch(url, {
      method: "POST",
      body: new URLSearchParams(fields),
      redirect: "manual",
      signal,
    });
    const answer = registration.safeParse(await response.json().catch(() => undefined)).data;
    // "Not yet" comes as a 400.
    if (answer && (response.ok || response.status === 400)) return answer;
    throw statusError(response, url.host, clock.now(), { cure: "Check the channel's accounts_url." });
  }

  async function begin(signal: AbortSignal): Promise<LoginStep> {
    const answer = await ask(BEGIN, signal);
    if (!answer.device_code || !answer.verification_uri_complete) throw refused(answer);
    const qr = new URL(answer.verification_uri_complete);
    qr.searchParams.set("addons", addons());
    if (appId) qr.searchParams.set("clientID", appId);
    else qr.searchParams.set("createOnly", "true");
    deviceCode = answer.device_code;
    waitMs = answer.interval * 1000;
    return { phase: "waiting-for-scan", qr: qr.href, waitMs };
  }

  async function poll(device_code: string, signal: AbortSignal): Promise<LoginStep> {
    const answer = await ask({ action: "poll", device_code }, signal);
    const { client_id: app_id, client_secret: app_secret, user_info: scanner, error } = answer;
    const brand = scanner?.tenant_brand;
    const moved = (brand === "lark" || brand === "feishu") && brand !== domain;
    if (moved) domain = brand;
    if (app_id && app_secret) {
      if (appId && app_id !== appId) throw new PlatformError("fatal", "a different app was chosen on the phone");
      return { phase: "authorized", settings: { app_id, app_secret, domain }, account: scanner?.open_id };
    }
    if (error === "expired_token") return { phase: "expired" };
    if (error === "slow_down") waitMs += SLOW_DOWN_MS;
    else if (error && error !== "authorization_pending" && !moved) throw refused(answer);
    return { phase: scanner ? "scanned" : "waiting-for-scan", waitMs };
  }

  return ({ signal }) => (deviceCode ? poll(deviceCode, signal) : begin(signal));
}

export const createApp = (settings: Settings, context: AdapterContext): LoginFlow => register(settings, context);

export const addPermissions = (settings: Settings, context: AdapterContext): LoginFlow =>
  register(settings, context, settings.app_id);
