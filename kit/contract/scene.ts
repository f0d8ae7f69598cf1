import assert from "node:assert/strict";
import type {
  Adapter,
  Capabilities,
  Conversation,
  Destination,
  MessageEvent,
  OutgoingMessage,
  Sent,
} from "../../src/contract/index.ts";
import { fakeClock } from "../clock.ts";
import type { Harness, Platform, Said, Trait } from "../harness.ts";
import { adapterRig, type Connection, never, outgoing, type Rig } from "../rig.ts";

export type Kind = Conversation["kind"];

export const KINDS = [
  ["private", "privateChats"],
  ["group", "groups"],
] as const;

/** Words that stand for what a user wrote, and so must reach no log and no error. */
export const PRIVATE_WORDS = "locker-4417";

export interface Rule {
  name: string;
  needs?: Trait[];
  run(scene: Scene): Promise<void>;
}

/** An optional member that the check at hand cannot do without. */
export function required<T>(value: T | undefined, what: string): T {
  assert.ok(value !== undefined, `${what} is missing`);
  return value;
}

/** One adapter, connected to a fresh simulator. */
export class Scene {
  readonly adapter: Adapter;
  /** The kind of chat for checks to which it makes no difference. */
  readonly kind: Kind;

  private constructor(
    readonly harness: Harness,
    readonly platform: Platform,
    readonly rig: Rig,
    readonly connection: Connection,
  ) {
    this.adapter = rig.adapter;
    this.kind = harness.lacks?.privateChats ? "group" : "private";
  }

  static async play(harness: Harness, rule: Rule): Promise<void> {
    const clock = fakeClock(Date.now());
    const platform = await harness.simulate(clock);
    let rig: Rig | undefined;
    try {
      rig = await adapterRig(harness.definition, platform.settings, { clock });
      if (rig.url) await platform.deliverTo?.(rig.url);
      const connection = rig.connect();
      await connection.ready();
      await rule.run(new Scene(harness, platform, rig, connection));
    } finally {
      await Promise.all([rig?.stop(), platform.stop()]);
    }
  }

  async say(text: string, kind = this.kind, own = false): Promise<Said> {
    return this.platform.say({ text, kind, own });
  }

  /** The one message that the adapter emits next, which must be `said`. */
  async heard(said: Said): Promise<MessageEvent> {
    const [event, ...more] = await this.rig.take();
    assert.ok(event?.type === "message", `a message became a ${event?.type} event`);
    assert.equal(more.length, 0, "one message became several events");
    assert.ok(typeof event.id === "string" && event.id !== "", "the event's id must be a string");
    assert.deepEqual([event.id, event.conversation.chat], [said.id ?? event.id, said.chat]);
    return event;
  }

  async hear(text: string, kind = this.kind): Promise<MessageEvent> {
    return this.heard(await this.say(text, kind));
  }

  async converse(kind = this.kind): Promise<Talk> {
    return new Talk(this, await this.hear("hi", kind));
  }

  showsNoSecret(error: unknown): void {
    const { message, cause } = Object(error);
    const visible = JSON.stringify([error, message, String(cause), this.rig.logs]);
    assert.ok(!visible.includes(PRIVATE_WORDS), "a message's words show in an error or a log");
    assert.ok(!this.platform.secrets.some((secret) => visible.includes(secret)), "a secret shows in an error or a log");
  }
}

/** A conversation in which a message has come, and all that is needed to answer it. */
export class Talk {
  readonly capabilities: Capabilities;
  #used = 0;

  constructor(
    private readonly scene: Scene,
    private event: MessageEvent,
  ) {
    this.capabilities = scene.adapter.capabilities(event.conversation);
  }

  /** For a call that costs no part of an allowance. */
  get to(): Destination {
    const { conversation, id, replyContext } = this.event;
    return { conversation, inReplyTo: { id, replyContext } };
  }

  /** Mira writes again, which gives a whole allowance. */
  async renew(): Promise<void> {
    this.event = await this.scene.hear("go on", this.event.conversation.kind);
    this.#used = 0;
  }

  /** For a call that counts as a send. */
  async spend(): Promise<Destination> {
    const { allowance } = this.capabilities;
    if (!allowance) return this.to;
    if (this.#used >= allowance.sends) await this.renew();
    return { ...this.to, sequence: ++this.#used };
  }

  async send(text: string, fields?: Partial<OutgoingMessage>, signal = never): Promise<Sent> {
    return this.scene.adapter.send(await this.spend(), outgoing(text, fields), signal);
  }

  /** Where a platform has no escapes, an invisible character or a full-width twin may disarm its syntax. */
  shown(): string[] {
    return this.scene.platform
      .shown(this.event.conversation.chat)
      .map((text) => text.normalize("NFKC").replace(/[\u200B\u200C\u2060\uFEFF]/g, ""));
  }
}
