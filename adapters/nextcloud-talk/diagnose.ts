import * as z from "zod";
import { findingOf } from "../../src/contract/helpers/index.ts";
import type { Finding } from "../../src/contract/index.ts";
import { type Account, hasAccount } from "./account.ts";
import type { Bot } from "./bot.ts";
import type { Settings } from "./definition.ts";
import type { Server } from "./server.ts";

const NO_MESSAGE = "0";
const talk = z.object({ features: z.array(z.string()) });
const capabilities = z.object({ capabilities: z.object({ spreed: talk.optional() }) });

export interface Patient {
  settings: Settings;
  server: Server;
  bot: Bot;
  account: Account;
}

type Check = (patient: Patient, signal: AbortSignal) => Promise<Finding | undefined>;

const checkServer: Check = async ({ server }, signal) => {
  const call = { method: "GET", path: "/ocs/v2.php/cloud/capabilities", expect: [200] };
  const { spreed } = (await server.data(call, capabilities, signal)).capabilities;
  if (spreed?.features.includes("bots-v1")) return { status: "ok", message: "Nextcloud answers, and Talk has bots" };
  const cure = "Install and enable Talk 17.1 or later on that server.";
  return { status: "fail", message: "This Nextcloud has no Talk with bots", setting: "base_url", cure };
};

/** Talk checks the signature before it looks for the message, so this proves the secret and changes nothing. */
const checkSecret: Check = async ({ settings: { doctor_chat: chat }, bot }, signal) => {
  if (!chat) {
    const cure = "Set doctor_chat to the token of a conversation in which the bot is enabled.";
    const message = "The secret was not checked, because doctor_chat is not set. If it is wrong, nothing is answered";
    return { status: "warning", message, setting: "doctor_chat", cure };
  }
  await bot.react({ chat }, NO_MESSAGE, false, signal);
  return { status: "ok", message: `The bot may answer in ${chat}` };
};

const checkAccount: Check = async ({ settings, account }, signal) => {
  const { user, app_password } = settings;
  if (!user && !app_password) return undefined;
  if (!hasAccount(settings)) {
    const setting = user ? "app_password" : "user";
    return { status: "fail", message: "Files need both user and app_password", setting, cure: `Set ${setting}.` };
  }
  const id = await account.id(signal);
  if (id === user) return { status: "ok", message: `The account ${id} signs in` };
  return { status: "fail", message: "user is not the account's id", setting: "user", cure: `Set user to "${id}".` };
};

export async function diagnose(patient: Patient, signal: AbortSignal): Promise<Finding[]> {
  const run = (check: Check, setting: string): Promise<Finding | undefined> =>
    check(patient, signal).catch((error) =>
      findingOf(error, ({ details }) => ({ setting, cure: details.cure ?? `Check ${setting}.` })),
    );
  const reached = await run(checkServer, "base_url");
  if (reached?.status === "fail") return [reached];
  const findings = [reached, await run(checkSecret, "secret"), await run(checkAccount, "app_password")];
  return findings.filter((finding) => finding !== undefined);
}
