import { discard, findingOf } from "../../src/contract/helpers/index.ts";
import type { Fetch, Finding } from "../../src/contract/index.ts";
import { ADDRESS_CURE, type Api, Refusal } from "./api.ts";
import type { Settings } from "./definition.ts";

/** Polling would take messages from the running connection, so the token is tried on the user's typing ticket. */
export async function checkLogin({ user_id, bot_id }: Settings, api: Api, signal: AbortSignal): Promise<Finding> {
  if (!user_id) {
    const cure = "Log in with `turnpike channel login`, which sets it.";
    return { status: "warning", message: "is not set, so the token was not tried", setting: "user_id", cure };
  }
  try {
    await api.call("getconfig", { ilink_user_id: user_id }, signal);
    return { status: "ok", message: `is logged in as ${bot_id || "a bot"} of ${user_id}` };
  } catch (error) {
    if (signal.aborted) throw error;
    if (error instanceof Refusal) {
      const cure = "Write to the bot once, and check that user_id is the person who scanned.";
      return { status: "warning", message: error.message, setting: "user_id", cure };
    }
    return findingOf(error, ({ next, details: { cure = ADDRESS_CURE } }) => ({
      setting: next === "login" ? "token" : "api_url",
      cure,
    }));
  }
}

/** Any answer will do, since there is no file to ask for. */
export async function checkMediaServer({ cdn_url }: Settings, fetch: Fetch, signal: AbortSignal): Promise<Finding> {
  try {
    await discard(await fetch(`${cdn_url}/download`, { signal, redirect: "manual" }));
    return { status: "ok", message: "reaches the media server" };
  } catch (error) {
    if (signal.aborted) throw error;
    return findingOf(error, ({ message }) => ({
      message: `${message}, so no file can come or go`,
      setting: "cdn_url",
    }));
  }
}
