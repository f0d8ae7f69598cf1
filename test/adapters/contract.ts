import { describe, expect, test } from "bun:test";
import { type Conversation, type Definition, PlatformError } from "../../src/contract/index.ts";
import type { Fault } from "../simulators/loopback.ts";
import { settle, until } from "../support/clock.ts";
import { adapterRig, failure, never, outgoing, stoppedAfterEach } from "./rig.ts";

interface Said {
  id: string;
  chat: string;
}

/** A running simulator, in the terms of this suite. */
export interface Platform {
  /** Points the adapter at the simulator. */
  settings: object;
  /** What must show in no error and no log. */
  secrets: string[];
  /** The person "Mira" writes, or the bot's own message comes back. In a group the bot is mentioned. */
  say(message: { text: string; kind?: Conversation["kind"]; own?: boolean }): Said;
  /** Mira's account. */
  user: string;
  redeliver(said: Said): void;
  /** Delivers something authentic that holds `words` but cannot be understood. */
  sayMalformed(words: string): void;
  /** How many messages the platform still means to deliver. */
  unacknowledged(): number;
  /** What readers see of each of the bot's messages, with the markup gone. */
  shown(chat: string): string[];
  /** How many sends have reached the platform. */
  sends(): number;
  failSend(fault: Fault): void;
  down(): void;
  stop(): void;
  /** Makes the platform refuse the bot's credential. */
  revoke?(): void;
  /** For a webhook that does not register itself. */
  deliverTo?(url: string): void;
  /** For a webhook: one authentic request, and forgeries of it. */
  requests?(): { authentic: RequestInit; forged: RequestInit[] };
}

export interface Harness {
  definition: Definition;
  receives: "listen" | "webhook";
  /** Whether the platform issues the bot's credential, and so has `revoke`. */
  revocable: boolean;
  simulate(): Platform;
}

const HOSTILE = `a <b>x</b> </code></pre> &amp; &#60; "q" **y** _z_ ~~s~~ \`c\` \`\`\` [l](https://e.test) <@all> \\ 茶👋`;
const FILLER = { utf16: "<👋", codepoints: "<👋", bytes: "<茶" };
const SIZE_OF = { utf16: (text) => text.length, codepoints: (text) => [...text].length, bytes: Buffer.byteLength };

/** What every adapter must do, alone against its simulator. */
export function adapterContract(name: string, harness: Harness) {
  describe(`${name} keeps the adapter contract`, () => {
    const keep = stoppedAfterEach();

    async function start() {
      const platform = keep(harness.simulate());
      const rig = keep(await adapterRig(harness.definition, platform.settings));
      platform.deliverTo?.(rig.url);
      const connection = rig.connect();
      await connection.ready();
      return { platform, rig, connection, adapter: rig.adapter };
    }

    /** Starts with a message received, and all that is needed to answer it. */
    async function converse(kind = "private") {
      const started = await start();
      const { chat } = started.platform.say({ text: "hi", kind });
      const [{ conversation, id, replyContext }] = await started.rig.take();
      const to = { conversation, inReplyTo: { id, replyContext } };
      const send = (text, fields?, signal = never) => started.adapter.send(to, outgoing(text, fields), signal);
      const capabilities = started.adapter.capabilities(conversation);
      return { ...started, to, send, capabilities, shown: () => started.platform.shown(chat) };
    }

    test("its definition describes every setting and says how it receives", async () => {
      const { adapter, rig } = await start();
      const { settings, webhook } = harness.definition;
      expect(Object.keys(settings.shape).filter((key) => !settings.shape[key].description)).toEqual([]);
      expect(["listen", "webhook"].filter((way) => adapter[way])).toEqual([harness.receives]);
      expect(Boolean(webhook && (webhook.used?.(rig.settings) ?? true))).toBe(harness.receives === "webhook");
      expect(Boolean(adapter.webhook?.register)).toBe(Boolean(adapter.webhook && webhook.registers));
      expect(adapter.botId).toMatch(/./);
    });

    test("its page in the docs lists every setting with its default", async () => {
      const { type, settings } = harness.definition;
      const page = await Bun.file(new URL(`../../docs/channels/${type}.md`, import.meta.url)).text();
      for (const [key, setting] of Object.entries(settings.shape)) {
        const fallback = String(setting.safeParse(undefined).data ?? "");
        expect(page.replace(/ +/g, " ")).toContain(`| \`${key}\` |${fallback && ` \`${fallback}\` |`}`);
      }
    });

    test.each(["private", "group"])("a %s message is translated, and its answer arrives", async (kind) => {
      const { platform, rig, adapter } = await start();
      const { id, chat } = platform.say({ text: "你好 👋\nsecond line", kind });
      const [event] = await rig.take();
      expect(event).toMatchObject({
        type: "message",
        id,
        conversation: { chat, kind },
        sender: { id: platform.user, name: "Mira" },
        parts: [{ type: "text", text: "你好 👋\nsecond line" }],
      });
      expect(event.sender.role).toBeUndefined();
      if (kind === "group") expect(event.addressee).toBe("self");
      // Events are stored, so they have to survive JSON.
      expect(JSON.parse(JSON.stringify(event))).toEqual(event);
      await adapter.send(
        { conversation: event.conversation, inReplyTo: event },
        outgoing("ok", { quote: true }),
        never,
      );
      expect(platform.shown(chat)).toEqual(["ok"]);
    });

    test("D4: a redelivery keeps its id, and the same words said again get a new one", async () => {
      const { platform, rig } = await start();
      const said = platform.say({ text: "again" });
      await rig.take();
      platform.redeliver(said);
      expect(await rig.take()).toMatchObject([{ id: said.id, conversation: { chat: said.chat } }]);
      platform.say({ text: "again" });
      expect((await rig.take())[0].id).not.toBe(said.id);
    });

    test("D2: nothing is acknowledged until it is stored", async () => {
      const { platform, rig } = await start();
      const [reached, stored] = [Promise.withResolvers(), Promise.withResolvers()];
      rig.store = () => {
        reached.resolve();
        return stored.promise;
      };
      platform.say({ text: "hold on" });
      await reached.promise;
      for (let turn = 0; turn < 20; turn++) await settle();
      expect(platform.unacknowledged()).toBe(1);
      stored.resolve();
      await until(() => platform.unacknowledged() === 0);
      expect(rig.events).toHaveLength(1);
    });

    test("D2: a message that could not be stored comes again", async () => {
      const { platform, rig, connection } = await start();
      let tries = 0;
      rig.store = async () => {
        if (++tries === 1) throw new Error("disk full");
      };
      const { id } = platform.say({ text: "keep me" });
      if (harness.receives === "listen") {
        expect(await connection.ended).toMatchObject({ message: "disk full" });
        rig.connect();
      }
      expect(await rig.take()).toMatchObject([{ id }]);
      expect(tries).toBe(2);
    });

    test("the bot's own message is marked", async () => {
      const { platform, rig } = await start();
      platform.say({ text: "an echo", kind: "group", own: true });
      expect(await rig.take()).toMatchObject([{ sender: { role: "self" } }]);
    });

    if (harness.receives === "webhook") {
      test("A3: a forged request is refused", async () => {
        const { platform, rig } = await start();
        const { authentic, forged } = platform.requests();
        const post = async (init) => (await fetch(rig.url, { method: "POST", proxy: false, ...init })).status;
        expect(await Promise.all(forged.map(post))).toEqual(forged.map(() => 401));
        expect(rig.events).toEqual([]);
        expect(await post(authentic)).toBeLessThan(300);
      });
    }

    test("a malformed payload blocks nothing, and its words reach no log", async () => {
      const { platform, rig } = await start();
      platform.sayMalformed("locker-4417");
      const { id } = platform.say({ text: "next" });
      await until(() => platform.unacknowledged() === 0);
      expect(await rig.take()).toMatchObject([{ id }]);
      expect(JSON.stringify(rig.logs)).not.toContain("locker-4417");
    });

    test("hostile text stays text in every construct of the dialect", async () => {
      const { capabilities, send, shown } = await converse();
      const { dialect } = capabilities;
      const inner = dialect.text(`${HOSTILE} z`);
      const written = [
        inner,
        dialect.bold(inner),
        dialect.italic(inner),
        dialect.strike(inner),
        dialect.heading(inner, 2),
        dialect.quote(inner),
        dialect.listMarker("- ") + inner,
        dialect.link(inner, 'https://e.test/?a="><b>&c=(1)'),
        dialect.code(`${HOSTILE} z`),
        dialect.codeBlock(`${HOSTILE} z`, ""),
        dialect.codeBlock(`${HOSTILE} z`, "c++"),
      ];
      for (const text of written) await send(text);
      expect(shown()).toEqual(written.map(() => expect.stringContaining(`${HOSTILE} z`)));
    });

    test("S2: a message at the declared limit is accepted", async () => {
      const { capabilities, send, shown } = await converse();
      const { dialect, textLimit } = capabilities;
      const sizeOf = (text) => SIZE_OF[textLimit.unit](textLimit.countsMarkup ? dialect.text(text) : text);
      const filler = FILLER[textLimit.unit];
      const most = filler.repeat(Math.min(1000, Math.floor(textLimit.size / sizeOf(filler))));
      const text = most + "a".repeat(textLimit.size - sizeOf(most));
      await send(dialect.text(text));
      await send(Array.from({ length: textLimit.styles ?? 1 }, () => dialect.bold("b")).join(" "));
      expect(shown()).toEqual([text, expect.stringMatching(/^b( b)*$/)]);
    });

    test.each(["private", "group"])("what it declares for a %s chat works", async (kind) => {
      const { adapter, capabilities, to, send, shown } = await converse(kind);
      if (capabilities.streaming === "native") {
        const handle = await adapter.draft.update(to, { id: 1, text: "so far", format: "markup" }, never);
        expect(Boolean(handle)).toBe(Boolean(adapter.draft.finish));
      }
      await adapter.typing?.set(to, true, never);
      await adapter.typing?.set(to, false, never);
      await adapter.react?.(to.conversation, to.inReplyTo.id, true, never);
      await adapter.react?.(to.conversation, to.inReplyTo.id, false, never);

      const buttons = capabilities.buttons ? [{ label: "Yes", value: "v".repeat(64) }] : undefined;
      const { id } = await send("first", { buttons, key: "k1" });
      if (capabilities.idempotentForMs) await send("first", { buttons, key: "k1" });
      expect(shown()).toEqual(["first"]);
      if (capabilities.streaming === "edit" || adapter.edit) {
        await adapter.edit(to, id, outgoing("second"), never);
        await adapter.edit(to, id, outgoing("second"), never);
        expect(shown()).toEqual(["second"]);
      }

      const kinds = Object.keys(capabilities.media ?? {});
      const file = { name: "a.bin", mimeType: "application/octet-stream", content: new Blob(["bytes"]) };
      for (const type of kinds) await send("", { attachment: { type, ...file } });
      expect(shown()).toHaveLength(1 + kinds.length);
    });

    test.each([
      ["a 429", { status: 429, retryAfter: 30 }, { next: "retry", details: { retryAfterMs: 30_000 } }],
      ["a 500", { status: 500, description: "Internal Server Error" }, { next: "retry" }],
      ["a gateway's 502 page", { status: 502 }, { next: "retry" }],
      ["a reset after the request left", "apply-then-reset", { next: "unknown" }],
      ["a refusal", { status: 403, description: "Forbidden" }, { next: "fatal" }],
      ["a closed port", "down", { next: "retry" }],
    ])("D5, D6, A4: %s says what to do next, shows no secret and is not retried", async (_, fault, expected) => {
      const { platform, rig, send } = await converse();
      if (fault === "down") platform.down();
      else platform.failSend(fault);
      // A connection kept from before the port closed may be tried first, and then the outcome is unknown.
      if (fault === "down") await until(async () => (await failure(send("x"))).next !== "unknown");
      const error = await failure(send("locker-4417"));
      expect(error).toBeInstanceOf(PlatformError);
      expect(error).toMatchObject(expected);
      expect(platform.sends()).toBe(fault === "down" ? 0 : 1);
      const visible = JSON.stringify([error, error.message, String(error.cause), rig.logs]);
      for (const secret of [...platform.secrets, "locker-4417"]) expect(visible).not.toContain(secret);
    });

    test("aborting ends a send that hangs", async () => {
      const { platform, send } = await converse();
      const controller = new AbortController();
      platform.failSend("hang");
      const sending = failure(send("x", {}, controller.signal));
      await until(() => platform.sends() === 1);
      controller.abort(new Error("too slow"));
      expect(await sending).toBe(controller.signal.reason);
    });

    test("aborting ends the connection, and leaves no timer", async () => {
      const { connection, rig } = await start();
      const reason = new Error("shutting down");
      connection.abort(reason);
      expect([undefined, reason]).toContain(await connection.ended);
      expect(rig.clock.pending()).toEqual([]);
    });

    if (harness.revocable) {
      test("L4, A4: a refused credential asks for a login, with a cure", async () => {
        const { platform, rig, send } = await converse();
        platform.revoke();
        for (const error of [await failure(send("x")), await rig.connect().ended]) {
          expect(error).toMatchObject({ next: "login", details: { cure: expect.any(String) } });
          for (const secret of platform.secrets) expect(JSON.stringify([error, error.message])).not.toContain(secret);
        }
      });
    }
  });
}
