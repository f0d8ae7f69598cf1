import * as z from "zod";
import { isPassing } from "../../src/contract/helpers/index.ts";
import {
  type AdapterContext,
  type Content,
  type Conversation,
  type Destination,
  type DraftUpdate,
  type NativeDraft,
  type OutgoingMessage,
  PlatformError,
  type Sent,
} from "../../src/contract/index.ts";
import { type Api, anything } from "./api.ts";
import type { Settings } from "./definition.ts";
import { Refusal } from "./errors.ts";
import { cardText } from "./markup.ts";

const TYPING = "2";
const FINISHED = "3";
// A fault in the app's set-up would otherwise cost a metered call in every turn.
const REST_MS = 10 * 60_000;

/** A draft's handle. It holds the template's key too, since the setting may change while the card is open. */
interface Card {
  outTrackId: string;
  key: string;
  carrierId?: string;
}

const delivery = z.object({ success: z.boolean(), carrierId: z.string().nullish() });
const delivered = z.object({ result: z.object({ deliverResults: z.array(delivery).nullish() }).nullish() });

/** Where a chat's open card is noted, since the process may die before its handle is stored. */
const noteFor = ({ conversation }: Destination): string => `open-card/${conversation.chat}`;

function spaceOf({ chat, kind }: Conversation, robotCode: string): object {
  return kind === "private"
    ? { openSpaceId: `dtv1.card//IM_ROBOT.${chat}`, imRobotOpenDeliverModel: { spaceType: "IM_ROBOT", robotCode } }
    : { openSpaceId: `dtv1.card//IM_GROUP.${chat}`, imGroupOpenDeliverModel: { robotCode } };
}

/** Besides the text, what DingTalk's own template needs to lay it out. Other templates ignore the rest. */
function showing({ key }: Card, text: string): Record<string, string> {
  const layout = { staticMsgContent: "", sys_full_json_obj: JSON.stringify({ order: [key] }) };
  return { ...layout, config: '{"autoLayout":true}', [key]: text };
}

/** Streams an answer into an AI Card. Whatever a card cannot do, it says `anew`, and Markdown is sent instead. */
export class Cards implements NativeDraft {
  #restingUntil = 0;

  constructor(
    private readonly settings: Settings,
    private readonly context: AdapterContext,
    private readonly api: Api,
  ) {}

  async update(to: Destination, draft: DraftUpdate, signal: AbortSignal): Promise<string> {
    if (draft.handle !== undefined) {
      await this.#stream(JSON.parse(draft.handle), draft, undefined, signal).catch((error) => this.#orAnew(error));
      return draft.handle;
    }
    if (this.context.clock.now() < this.#restingUntil) throw new PlatformError("anew", "cards failed a moment ago");
    await this.closeStray(to, signal);
    const card = await this.#deliver(to, signal).catch(async (error: unknown) => {
      if (error instanceof Refusal && !isPassing(error)) await this.context.storage.set(noteFor(to), undefined);
      return this.#orAnew(error);
    });
    // The card is in the chat by now, so its handle must be stored whatever else fails.
    await this.#set(card.outTrackId, { ...showing(card, cardText(draft)), flowStatus: TYPING }, signal)
      .then(() => this.#stream(card, draft, undefined, signal))
      .catch(() => this.context.log.debug("a new card shows no text yet"));
    return JSON.stringify(card);
  }

  async finish(to: Destination, handle: string, message: OutgoingMessage, signal: AbortSignal): Promise<Sent> {
    const card: Card = JSON.parse(handle);
    try {
      await this.#stream(card, message, message.key, signal);
      await this.#set(card.outTrackId, { ...showing(card, cardText(message)), flowStatus: FINISHED }, signal);
      await this.context.storage.set(noteFor(to), undefined);
      return { id: card.carrierId };
    } catch (error) {
      // A card server that fails twice must not keep the answer waiting.
      const failedAgain = message.possibleRepeat && error instanceof Refusal && error.next === "unknown";
      if (!(error instanceof PlatformError) || (isPassing(error) && !failedAgain)) throw error;
      await this.#close(to, card.outTrackId, showing(card, "…"), signal);
      throw this.#anew(error);
    }
  }

  /** Stops the animation of a card that was opened in this chat and never finished. Its text is left alone. */
  async closeStray(to: Destination, signal: AbortSignal): Promise<void> {
    const outTrackId = await this.context.storage.get(noteFor(to));
    if (outTrackId) await this.#close(to, outTrackId, {}, signal);
  }

  async #deliver(destination: Destination, signal: AbortSignal): Promise<Card> {
    const outTrackId = crypto.randomUUID();
    await this.context.storage.set(noteFor(destination), outTrackId);
    const to = "deliver a card";
    const body = {
      cardTemplateId: this.settings.card_template_id,
      outTrackId,
      cardData: { cardParamMap: {} },
      callbackType: "STREAM",
      userIdType: 1,
      imGroupOpenSpaceModel: { supportForward: true },
      imRobotOpenSpaceModel: { supportForward: true },
      ...spaceOf(destination.conversation, this.api.robotCode),
    };
    const answer = await this.api.call(
      "/v1.0/card/instances/createAndDeliver",
      { to, body, answer: delivered },
      signal,
    );
    const [result] = answer.result?.deliverResults ?? [];
    if (result?.success === false) throw new Refusal(to, "notDelivered");
    return { outTrackId, key: this.settings.card_content_key, carrierId: result?.carrierId ?? undefined };
  }

  /** `finalKey` makes this the last update, and one that DingTalk recognises if it is repeated. */
  #stream(
    { outTrackId, key }: Card,
    content: Content,
    finalKey: string | undefined,
    signal: AbortSignal,
  ): Promise<unknown> {
    const update = { guid: finalKey ?? crypto.randomUUID(), isFinalize: finalKey !== undefined };
    const body = { outTrackId, key, content: cardText(content), isFull: true, isError: false, ...update };
    return this.api.call(
      "/v1.0/card/streaming",
      { to: "stream to a card", method: "PUT", body, answer: anything },
      signal,
    );
  }

  #set(outTrackId: string, cardParamMap: Record<string, string>, signal: AbortSignal): Promise<unknown> {
    const body = { outTrackId, cardData: { cardParamMap }, cardUpdateOptions: { updateCardDataByKey: true } };
    return this.api.call(
      "/v1.0/card/instances",
      { to: "update a card", method: "PUT", body, answer: anything },
      signal,
    );
  }

  async #close(
    to: Destination,
    outTrackId: string,
    values: Record<string, string>,
    signal: AbortSignal,
  ): Promise<void> {
    try {
      await this.#set(outTrackId, { ...values, flowStatus: FINISHED }, signal);
    } catch (error) {
      signal.throwIfAborted();
      if (isPassing(error)) return;
    }
    await this.context.storage.set(noteFor(to), undefined);
  }

  #orAnew(error: unknown): never {
    throw error instanceof PlatformError && !isPassing(error) ? this.#anew(error) : error;
  }

  #anew({ message, details }: PlatformError): PlatformError {
    const { clock, log } = this.context;
    if (details.cure && clock.now() >= this.#restingUntil) {
      this.#restingUntil = clock.now() + REST_MS;
      log.warn(`answering in Markdown, without a card: ${message}`, { cure: details.cure });
    }
    return new PlatformError("anew", message, details);
  }
}
