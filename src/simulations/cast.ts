import { SIMULATION } from "../channels/built-in.ts";
import { webhookPath } from "../channels/channel.ts";
import { SECOND } from "../runtime/clock.ts";
import type { Scenario, Step } from "./scenario.ts";

export const NATIVE = "native";

/** The made-up people and chats of one run, and the secret that it alone signs with. */
export class Cast {
  readonly #key = crypto.getRandomValues(new Uint8Array(32));
  readonly #group = crypto.randomUUID();
  readonly #senders = new Map<string, string>();
  readonly secret: string = `whsec_${this.#key.toBase64()}`;

  constructor(private readonly scenario: Scenario) {}

  get chats(): string[] {
    return [...new Set(this.scenario.steps.map((step) => this.#chatOf(step)))];
  }

  /** Signed as Standard Webhooks specifies, with a new id and the time of now. */
  request(step: Step, nowMs: number): Request {
    const { chat_type } = this.scenario;
    const body = JSON.stringify({
      chat: this.#chatOf(step),
      chat_type,
      sender: { id: this.#senderOf(step), name: displayName(step) },
      text: step.text,
      mentions_bot: chat_type === "group" && step.mention,
    });
    const [id, timestamp] = [crypto.randomUUID(), String(Math.floor(nowMs / SECOND))];
    const signature = new Bun.CryptoHasher("sha256", this.#key).update(`${id}.${timestamp}.${body}`).digest("base64");
    const headers = { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": `v1,${signature}` };
    return new Request(`http://turnpike${webhookPath(NATIVE, SIMULATION)}?wait=true`, {
      method: "POST",
      headers,
      body,
    });
  }

  #senderOf(step: Step): string {
    return this.#senders.getOrInsertComputed(displayName(step), () => crypto.randomUUID());
  }

  #chatOf(step: Step): string {
    return this.scenario.chat_type === "group" ? this.#group : this.#senderOf(step);
  }
}

/** This name is all that a role amounts to. */
export function displayName({ name = "Someone", role }: Step): string {
  return `${name} (${role})`;
}
