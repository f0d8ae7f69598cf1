import assert from "node:assert/strict";
import { settle, until } from "../clock.ts";
import type { Harness } from "../harness.ts";
import { KINDS, PRIVATE_WORDS, type Rule, required, type Scene } from "./scene.ts";

const GREETING = "你好 👋\nsecond line";

async function pause(): Promise<void> {
  for (let turn = 0; turn < 20; turn++) await settle();
}

function unacknowledged({ platform }: Scene): number {
  return required(platform.unacknowledged?.(), "the harness's unacknowledged()");
}

const allAcknowledged = (scene: Scene): Promise<unknown> =>
  until(() => unacknowledged(scene) === 0, "every message to be acknowledged");

const translated = KINDS.map(
  ([kind, trait]): Rule => ({
    name: `a ${kind} message is translated, and its answer arrives`,
    needs: [trait],
    async run(scene) {
      const said = await scene.say(GREETING, kind);
      const event = await scene.heard(said);
      assert.equal(event.conversation.kind, kind);
      assert.deepEqual([event.sender.id, event.sender.role], [said.sender ?? scene.platform.user, undefined]);
      assert.deepEqual(event.parts, [{ type: "text", text: GREETING }]);
      assert.ok(Bun.deepEquals(JSON.parse(JSON.stringify(event)), event), "an event is stored, so it must be JSON");
      const talk = await scene.converse(kind);
      await talk.send("ok", { quote: true });
      assert.deepEqual(talk.shown(), ["ok"]);
    },
  }),
);

const forgeries: Rule = {
  name: "A3: a forged request is refused",
  async run({ platform, rig }) {
    const { authentic, forged } = required(platform.requests?.(), "the harness's requests()");
    const post = async (init: RequestInit): Promise<number> =>
      (await fetch(required(rig.url, "webhook"), { method: "POST", proxy: false, ...init })).status;
    assert.ok(forged.length > 0, "the harness gives no forgery");
    assert.deepEqual(await Promise.all(forged.map(post)), Array(forged.length).fill(401));
    assert.deepEqual(rig.events, []);
    assert.ok((await post(authentic)) < 300, "the authentic request was refused");
  },
};

export const receivingRules = ({ receives }: Harness): Rule[] => [
  {
    name: "it receives in the way that its definition says",
    async run({ adapter, rig, harness }) {
      const { webhook } = harness.definition;
      assert.deepEqual(
        (["listen", "webhook"] as const).filter((way) => adapter[way]),
        [receives],
      );
      const byWebhook = Boolean(webhook && (webhook.used?.(rig.settings) ?? true));
      assert.equal(byWebhook, receives === "webhook", "definition.webhook disagrees with the adapter");
      const registers = Boolean(adapter.webhook && webhook?.registers);
      assert.equal(Boolean(adapter.webhook?.register), registers, "definition.webhook.registers disagrees with it");
      assert.match(adapter.botId, /./);
    },
  },
  ...translated,
  {
    name: "the sender has a name",
    needs: ["senderNames"],
    run: async (scene) => assert.equal((await scene.hear("hi")).sender.name, "Mira"),
  },
  {
    name: "a mention in a group addresses the bot",
    needs: ["groups", "mentions"],
    run: async (scene) => assert.equal((await scene.hear("hi", "group")).addressee, "self"),
  },
  {
    name: "D4: a redelivery keeps its id",
    needs: ["duplicates"],
    async run(scene) {
      const said = await scene.say("again");
      const { id } = await scene.heard(said);
      await required(scene.platform.redeliver, "the harness's redeliver()").call(scene.platform, said);
      await scene.heard({ ...said, id });
    },
  },
  {
    name: "D4: the same words said again get a new id",
    run: async (scene) => assert.notEqual((await scene.hear("again")).id, (await scene.hear("again")).id),
  },
  {
    name: "D2: nothing is acknowledged until it is stored",
    needs: ["acknowledgement"],
    async run(scene) {
      const stored = Promise.withResolvers<undefined>();
      let reached = false;
      scene.rig.store = async (events) => {
        reached ||= events.length > 0;
        return reached ? stored.promise : undefined;
      };
      const saying = scene.say("hold on");
      await until(() => reached, "the message to be emitted");
      await pause();
      const waiting = unacknowledged(scene);
      stored.resolve(undefined);
      assert.equal(waiting, 1, "it was acknowledged before emit() resolved");
      await scene.heard(await saying);
      await allAcknowledged(scene);
    },
  },
  {
    name: "D2: a message that could not be stored comes again",
    needs: ["redelivery"],
    async run(scene) {
      const { platform, rig, connection } = scene;
      let tries = 0;
      rig.store = async (events) => {
        if (events.length > 0 && ++tries === 1) throw new Error("disk full");
        return undefined;
      };
      // A listener may end, as the supervisor then connects again, or stay and leave the message unacknowledged.
      let ended = false;
      if (receives === "listen") connection.ended.then(() => (ended = true));
      const { id } = await scene.say("keep me");
      const event = await until(async () => {
        await pause();
        if (ended) rig.connect();
        else if (tries === 1) await platform.retryNow?.();
        ended = false;
        return rig.events[0];
      }, "the message to come again");
      assert.ok(event.type === "message" && event.id === (id ?? event.id), "another event came in its place");
    },
  },
  {
    name: "the bot's own message is marked",
    needs: ["echo"],
    async run(scene) {
      await scene.say("an echo", scene.harness.lacks?.groups ? "private" : "group", true);
      const roles = (await scene.rig.take()).map((event) => "sender" in event && event.sender.role);
      assert.deepEqual(roles, ["self"]);
    },
  },
  ...(receives === "webhook" ? [forgeries] : []),
  {
    name: "a malformed payload blocks nothing, and its words reach no log",
    async run(scene) {
      await scene.platform.sayMalformed(PRIVATE_WORDS);
      const said = await scene.say("next");
      if (!scene.harness.lacks?.acknowledgement) await allAcknowledged(scene);
      await scene.heard(said);
      scene.showsNoSecret(undefined);
    },
  },
  {
    name: "aborting ends the connection, and leaves no timer",
    async run({ connection, rig }) {
      const reason = new Error("shutting down");
      connection.abort(reason);
      assert.equal((await connection.ended) ?? reason, reason);
      assert.deepEqual(rig.clock.pending(), []);
    },
  },
];
