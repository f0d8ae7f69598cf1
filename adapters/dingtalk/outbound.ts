import * as z from "zod";
import { isPassing, recast } from "../../src/contract/helpers/index.ts";
import {
  type AdapterContext,
  type Attachment,
  type Content,
  type Conversation,
  type Destination,
  isTrusted,
  type OutgoingMessage,
  PlatformError,
  type Sent,
} from "../../src/contract/index.ts";
import { type Api, anything } from "./api.ts";
import type { Settings } from "./definition.ts";
import { Refusal } from "./errors.ts";
import { isGuest } from "./inbound.ts";
import { markdownMessage, withoutCommands } from "./markup.ts";

const IMAGE_TYPES = /^image\/(jpeg|png|gif|bmp)$/;

const session = z.object({ asker: z.string(), webhook: z.string(), until: z.number().nullable() });
const staffIds = z.array(z.string()).nullish();
const accepted = z.object({
  processQueryKey: z.string().nullish(),
  invalidStaffIdList: staffIds,
  flowControlledStaffIdList: staffIds,
});

type Session = z.output<typeof session>;

/** A robot cannot quote, so in a group it names the person whom it answers. */
function webhookBody({ text, format }: Content, mention: string | undefined): object {
  const named = mention ? `\n\n@${mention}` : "";
  const at = mention && { atUserIds: [mention], isAtAll: false };
  if (format === "plain") return { msgtype: "text", text: { content: withoutCommands(text) + named }, at };
  const markdown = markdownMessage(text);
  return { msgtype: "markdown", markdown: { ...markdown, text: markdown.text + named }, at };
}

export class Outbound {
  constructor(
    private readonly settings: Settings,
    private readonly context: AdapterContext,
    private readonly api: Api,
  ) {}

  async send(to: Destination, message: OutgoingMessage, signal: AbortSignal): Promise<Sent> {
    const { attachment, text, format } = message;
    if (attachment) return this.#sendAttachment(to, attachment, signal);
    const session = this.#liveSession(to);
    const mayName = message.quote && to.conversation.kind === "group";
    const mention = mayName ? session?.asker.match(/^[\w-]+$/)?.[0] : undefined;
    if (session && (await this.#byWebhook(session, webhookBody(message, mention), signal))) return {};
    return format === "plain"
      ? this.#byApi(to.conversation, "sampleText", { content: withoutCommands(text) }, signal)
      : this.#byApi(to.conversation, "sampleMarkdown", markdownMessage(text), signal);
  }

  async #sendAttachment(to: Destination, attachment: Attachment, signal: AbortSignal): Promise<Sent> {
    const { conversation } = to;
    const { name, mimeType } = attachment;
    const type = attachment.type === "image" && IMAGE_TYPES.test(mimeType) ? "image" : "file";
    // Unlike words, a file has no other route that waiting would open.
    const giveUp = recast(["hold"], "fatal");
    const upload = (): Promise<string> => this.api.upload({ ...attachment, type }, signal).catch(giveUp);

    if (isGuest(conversation.chat)) {
      if (type === "file") throw new PlatformError("fatal", "DingTalk takes no file for someone without a staff id");
      const session = this.#liveSession(to);
      const picture = session && webhookBody({ text: `![](${await upload()})`, format: "markup" }, undefined);
      if (picture && (await this.#byWebhook(session, picture, signal))) return {};
      throw unreachable();
    }
    const mediaId = await upload();
    const fileType = /\.(\w+)$/.exec(name)?.[1]?.toLowerCase() ?? "file";
    const [key, fields] =
      type === "image"
        ? ["sampleImageMsg", { photoURL: mediaId }]
        : ["sampleFile", { mediaId, fileName: name, fileType }];
    return this.#byApi(conversation, key, fields, signal).catch(giveUp);
  }

  #liveSession({ inReplyTo }: Destination): Session | undefined {
    const { data } = session.safeParse(inReplyTo?.replyContext);
    if (!data || !isTrusted(data.webhook, [this.settings.oapi_url], [])) return undefined;
    return data.until === null || this.context.clock.now() < data.until ? data : undefined;
  }

  /** Says whether it was sent. The codes for an ended session are not documented, so any strange one counts as that. */
  async #byWebhook({ webhook }: Session, body: object, signal: AbortSignal): Promise<boolean> {
    try {
      await this.api.request(webhook, { to: "post a reply", body, answer: anything }, signal);
      return true;
    } catch (error) {
      if (!(error instanceof Refusal) || error.known || isPassing(error)) throw error;
      this.context.log.debug("a session webhook has ended", { code: error.code });
      return false;
    }
  }

  async #byApi({ chat, kind }: Conversation, msgKey: string, fields: object, signal: AbortSignal): Promise<Sent> {
    if (isGuest(chat)) throw unreachable();
    const [path, target] =
      kind === "private"
        ? ["/v1.0/robot/oToMessages/batchSend", { userIds: [chat] }]
        : ["/v1.0/robot/groupMessages/send", { openConversationId: chat }];
    const to = "send a message";
    const body = { robotCode: this.api.robotCode, ...target, msgKey, msgParam: JSON.stringify(fields) };
    const answer = await this.api.call(path, { to, body, answer: accepted }, signal);
    // HTTP 200 is not delivery.
    if (answer.invalidStaffIdList?.length) throw new Refusal(to, "invalidStaffId");
    if (answer.flowControlledStaffIdList?.length) throw new Refusal(to, "flowControlled");
    return { id: answer.processQueryKey ?? undefined };
  }
}

function unreachable(): PlatformError {
  return new PlatformError("hold", "someone without a staff id can be answered only soon after they write");
}
