import * as z from "zod";
import { type Attachment, type Destination, type OutgoingMessage, PlatformError } from "../../src/contract/index.ts";
import { numberOf, tokenOf } from "./bot.ts";
import type { Settings } from "./definition.ts";
import type { Call, Server } from "./server.ts";

const SHARES = "/ocs/v2.php/apps/files_sharing/api/v1/shares?forceLanguage=en";
const SHARE_WITH_ROOM = 10;
const LINK_SECONDS = 60;
const LONGEST_NAME = 60;
const MEMBER_CURE = "Add the account named by user to the conversation, and let it share files.";
const STANDING = {
  key: "the account",
  refused: "Nextcloud refused the account",
  cure: "Make a new app password in that account's security settings, and check user.",
};

// Only the token is taken from the link, since a server behind a proxy often mistakes its own address.
const directLink = z.object({ url: z.string().regex(/\/remote\.php\/direct\/\w+$/) });
const profile = z.object({ id: z.string() });

export const hasAccount = ({ user, app_password }: Settings): boolean => user !== "" && app_password !== "";

/** Keeps the end, which has the extension. */
function fileName(name: string): string {
  const kept = [...name.toWellFormed()].slice(-LONGEST_NAME).join("");
  return kept.trim().replace(/[/\\\p{Cc}]|^\./gu, "_") || "file";
}

/** A bot can neither read nor post a file, so an ordinary member of the conversation does that for it. */
export class Account {
  readonly #signedIn: Pick<Call, "headers" | "as">;

  constructor(
    private readonly settings: Settings,
    private readonly server: Server,
  ) {
    const authorization = `Basic ${Buffer.from(`${settings.user}:${settings.app_password}`).toString("base64")}`;
    this.#signedIn = { headers: { authorization }, as: STANDING };
  }

  async id(signal: AbortSignal): Promise<string> {
    const call = { ...this.#signedIn, method: "GET", path: "/ocs/v2.php/cloud/user", expect: [200] };
    return (await this.server.data(call, profile, signal)).id;
  }

  /** Goes by the file's id, because a webhook does not say where the file lies in this account. */
  async download(fileId: string, signal: AbortSignal): Promise<ReadableStream<Uint8Array>> {
    const body = { fileId: numberOf(fileId), expirationTime: LINK_SECONDS };
    const ask = { ...this.#signedIn, method: "POST", path: "/ocs/v2.php/apps/dav/api/v1/direct", body };
    const { url } = await this.server.data({ ...ask, expect: [200], cure: MEMBER_CURE }, directLink, signal);
    const path = url.slice(url.lastIndexOf("/remote.php/"));
    const response = await this.server.open({ method: "GET", path, expect: [200] }, signal);
    return response.body ?? new Blob().stream();
  }

  async share(to: Destination, message: OutgoingMessage, file: Attachment, signal: AbortSignal): Promise<void> {
    const shareWith = tokenOf(to.conversation);
    // A folder for each delivery keeps the file's name, and lets a repeat find its own upload.
    const path = [this.settings.upload_folder, message.key, fileName(file.name)];
    const dav = (method: string, depth: number, expect: number[], body?: Blob): Promise<number> => {
      const address = [this.settings.user, ...path.slice(0, depth)].map(encodeURIComponent).join("/");
      const call = { ...this.#signedIn, method, path: `/remote.php/dav/files/${address}`, body, expect };
      return this.server.status(call, signal);
    };
    // A 405 is a folder that exists.
    await dav("MKCOL", 1, [201, 405]);
    await dav("MKCOL", 2, [201, 405]);
    await dav("PUT", 3, [201, 204], file.content);

    const talkMetaData = JSON.stringify({ threadId: numberOf(to.conversation.thread) });
    const body = { shareType: SHARE_WITH_ROOM, shareWith, path: `/${path.join("/")}`, talkMetaData };
    const call = { ...this.#signedIn, method: "POST", path: SHARES, body, posts: true, cure: MEMBER_CURE };
    const response = await this.server.open({ ...call, expect: [200, 403] }, signal);
    const answer = await response.text().catch(() => "");
    // The path is this delivery's own, so only an earlier attempt can have shared it.
    if (response.ok || /already shared/i.test(answer)) return;
    throw new PlatformError("fatal", "Nextcloud refused to share the file (HTTP 403)", { cure: MEMBER_CURE });
  }
}
