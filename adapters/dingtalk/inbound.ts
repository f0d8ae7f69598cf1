import * as z from "zod";
import { lenient, parseJson, textParts } from "../../src/contract/helpers/index.ts";
import type { Conversation, Logger, MessageEvent, Part, Quote, Sender } from "../../src/contract/index.ts";

const GUEST = "guest:";

const id = z.string().min(1);
const word = lenient(id);
const time = lenient(z.coerce.number().positive());

/** An object may come as JSON text, and a quote's words may come bare. */
function unpacked(value: unknown): unknown {
  if (typeof value !== "string") return value;
  return (value.startsWith("{") && parseJson(value)) || { text: value };
}

const content = z.object({
  text: word,
  richText: lenient(z.array(z.object({ text: word, content: word, downloadCode: word }))),
  downloadCode: word,
  fileName: word,
  recognition: word,
  biz_custom_action_url: word,
});
const packedContent = lenient(z.preprocess(unpacked, content));
const replied = z.object({ msgType: word, msgId: word, senderId: word, content: packedContent });

const robotMessage = z.object({
  msgId: id,
  conversationId: id,
  senderId: id,
  conversationType: lenient(z.coerce.string()),
  conversationTitle: word,
  msgtype: word,
  text: lenient(z.object({ content: word, repliedMsg: lenient(replied) })),
  content: packedContent,
  createAt: time,
  senderStaffId: word,
  senderNick: word,
  senderCorpId: word,
  chatbotUserId: word,
  chatbotCorpId: word,
  robotCode: word,
  isInAtList: lenient(z.boolean()),
  atUsers: lenient(z.array(z.object({ dingtalkId: id, staffId: word }))),
  originalMsgId: word,
  originalProcessQueryKey: word,
  sessionWebhook: word,
  sessionWebhookExpiredTime: time,
  errorMessage: word,
});

export type RobotMessage = z.output<typeof robotMessage>;
type Content = Partial<z.output<typeof content>>;

/** Someone without a staff id, whom only a session webhook can reach. A private chat's id is its person's. */
export function isGuest(accountOrChat: string): boolean {
  return accountOrChat.startsWith(GUEST);
}

/** A reaction needs DingTalk's own id of the chat. A private chat is not known by that, so its messages carry it. */
export function locate({ chat }: Conversation, messageId: string): { openMsgId: string; openConversationId: string } {
  const [openMsgId = "", openConversationId = chat] = messageId.split("@");
  return { openMsgId, openConversationId };
}

const isPrivate = ({ conversationType }: RobotMessage): boolean => conversationType === "1";

function messageId(message: RobotMessage, msgId: string): string {
  return isPrivate(message) ? `${msgId}@${message.conversationId}` : msgId;
}

export function isOverQuota({ errorMessage, text, content }: RobotMessage): boolean {
  return errorMessage !== undefined && !text && !content;
}

function senderOf(message: RobotMessage): Sender {
  const { senderId, senderStaffId, senderNick, senderCorpId, chatbotCorpId, chatbotUserId } = message;
  // Each organisation chooses its own staff ids, so another's could equal an admin's.
  const foreign = senderCorpId && chatbotCorpId && senderCorpId !== chatbotCorpId;
  const id = senderStaffId && !foreign ? senderStaffId : GUEST + senderId;
  return { id, ...(senderNick && { name: senderNick }), ...(senderId === chatbotUserId && { role: "self" }) };
}

function partsOf(type: string | undefined, content: Content): Part[] {
  const { text, richText, downloadCode: reference, fileName, recognition, biz_custom_action_url: link } = content;
  if (richText) {
    const pictures = richText.flatMap(({ downloadCode }) => partsOf("picture", { downloadCode }));
    return [...textParts(richText.map((piece) => piece.text ?? piece.content ?? "").join("")), ...pictures];
  }
  if (!reference) return link ? [{ type: "card", text: link }] : textParts(text);
  const kind = type === "picture" ? "image" : type === "audio" || type === "video" ? type : "file";
  const source = { kind: "reference", reference } as const;
  return [{ type: kind, source, ...(fileName && { name: fileName }), ...(recognition && { transcript: recognition }) }];
}

function ownParts(message: RobotMessage, mayNameBot: boolean): Part[] {
  if (isOverQuota(message)) return [{ type: "unsupported", description: "withheld, as the DingTalk quota is used up" }];
  const { msgtype, text, content } = message;
  const parts = partsOf(msgtype, content ?? { text: text?.content });
  const [first, ...rest] = parts;
  // DingTalk removes the robot's name from plain text only.
  if (mayNameBot && content?.richText && first?.type === "text") {
    return [...textParts(first.text.replace(/^@\S+/, "")), ...rest];
  }
  if (parts.length > 0 || msgtype === "text") return parts;
  return [{ type: "unsupported", description: "a kind of message that DingTalk does not pass to robots" }];
}

function quoteOf(message: RobotMessage, asker: Sender): Quote | undefined {
  const { msgType, msgId = message.originalMsgId, senderId, content } = message.text?.repliedMsg ?? {};
  // The robot's own sends are known by the key that DingTalk gave for them.
  const id = message.originalProcessQueryKey ?? (msgId && messageId(message, msgId));
  const parts = content ? partsOf(msgType, content) : [];
  if (!id && parts.length === 0) return undefined;
  const other: Sender = { id: GUEST + senderId, ...(senderId === message.chatbotUserId && { role: "self" }) };
  return { ...(id && { id }), ...(senderId && { sender: senderId === message.senderId ? asker : other }), parts };
}

/** `data` is a robot message, as JSON text or parsed. */
export function parseMessage(data: unknown, log: Logger): RobotMessage | undefined {
  const message = robotMessage.safeParse(unpacked(data)).data;
  if (!message) log.warn("Skipped a message that cannot be understood");
  return message;
}

export function eventOf(message: RobotMessage): MessageEvent {
  const { conversationId, conversationTitle: title, sessionWebhook, sessionWebhookExpiredTime, createAt } = message;
  const sender = senderOf(message);
  const addressed = !isPrivate(message) && message.isInAtList !== false;
  const mentions = (message.atUsers ?? [])
    .filter(({ dingtalkId }) => dingtalkId !== message.chatbotUserId)
    .map(({ dingtalkId, staffId }) => ({ id: staffId ?? GUEST + dingtalkId }));
  const quote = quoteOf(message, sender);
  return {
    type: "message",
    id: messageId(message, message.msgId),
    conversation: isPrivate(message)
      ? { chat: sender.id, kind: "private" }
      : { chat: conversationId, kind: "group", ...(title && { title }) },
    sender,
    parts: ownParts(message, addressed && mentions.length === 0),
    replyContext: { asker: sender.id, webhook: sessionWebhook ?? null, until: sessionWebhookExpiredTime ?? null },
    ...(addressed && { addressee: "self" }),
    ...(mentions.length > 0 && { mentions }),
    ...(quote && { quote }),
    ...(createAt && { sentAt: createAt }),
  };
}
