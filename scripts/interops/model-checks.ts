// What every model server is put through. `start(context, { contextTokens })` starts one with the tiny model.
import assert from "node:assert/strict";
import { en } from "../../src/notices/en.ts";
import { assertAnswered, GROUP, startBot, USER } from "./bot.ts";
import { answerOf, isSummary, tap } from "./tap.ts";

// The same answer each time, so that a failure can be repeated.
const STEADY = { extra_body: { temperature: 0 } };
const FILLER = "The quick brown fox jumps over the lazy dog. ";

export async function startTapped(context, server, model = {}) {
  const wire = context.use(tap(server.url));
  return { wire, bot: await startBot(context, wire.url, { model: { ...STEADY, ...model } }) };
}

/** Holds four turns, each of whose requests must be the one before it, plus that answer and the new question. */
export async function converse({ wire, bot }) {
  for (const words of ["My name is Mira.", "我住在杭州。", "I keep bees 🐝", "What do you know of me?"]) {
    const texts = await bot.ask(words);
    const [earlier, chat] = [wire.chats.at(-2), wire.chats.at(-1)];
    assert.deepEqual(texts, [answerOf(chat)]);
    assert.ok(chat.body.messages.at(-1).content.endsWith(words));
    if (!earlier) continue;
    const history = chat.body.messages.slice(0, -1).map(({ role, content }) => ({ role, content: content.trim() }));
    assert.deepEqual(history, [...earlier.body.messages, { role: "assistant", content: answerOf(earlier) }]);
  }
}

export const modelChecks = (start) => ({
  async "the example config answers a private chat, a group and the native channel"(context) {
    const server = await start(context);
    const bot = await startBot(context, server.url, { asWritten: true });
    assertAnswered(await bot.ask("hi"));
    assertAnswered(await bot.ask("hi", GROUP));
    const body = { chat: "c1", sender: { id: "u1", name: "Mira" }, text: "hi" };
    const response = await bot.native.post(`${bot.turnpike.url}/channels/native/api/webhook`, body, { wait: true });
    assertAnswered((await response.json()).replies.map(({ text }) => text));
    assert.equal(JSON.parse((await bot.turnpike.cli("status", "--json")).stdout).ok, true);
  },

  async "an answer shows as a draft, or in a group as an edited message, and then whole"(context) {
    const { wire, bot } = await startTapped(context, await start(context));
    for (const chat of [USER, GROUP]) {
      const hold = wire.holdAfter(3);
      const ending = bot.say("Tell me something.", chat);
      // An edited draft ends in an ellipsis.
      const draft = (await bot.draft(chat)).replace(/\s*…$/, "");
      hold.release();
      const texts = await ending();
      assert.deepEqual(texts, [answerOf(wire.chats.at(-1))]);
      assert.ok(texts[0].startsWith(draft) && texts[0] !== draft, `"${draft}" should begin "${texts[0]}"`);
    }
    assert.equal(bot.tg.draft(USER), undefined);
  },

  async "a chat goes on after it outgrows a small context, and after a message that cannot fit"(context) {
    const { wire, bot } = await startTapped(context, await start(context, { contextTokens: 1024 }));
    for (let turn = 1; turn <= 12; turn++) assertAnswered(await bot.ask(`Note ${turn}: ${FILLER.repeat(3)}`));
    const kept = JSON.stringify(wire.chats.findLast((chat) => !isSummary(chat)).body.messages);
    assert.ok(kept.includes("Note 12:") && !kept.includes("Note 1:"), "the oldest turn should have been dropped");
    const refused = wire.chats.filter(({ status }) => status >= 400).length;
    assert.deepEqual(await bot.ask(FILLER.repeat(60)), [en.modelFailed.overflow]);
    assertAnswered(await bot.ask("And now?"));
    return `12 turns, ${refused} requests refused as too long`;
  },

  async "a server that is down gives a notice, and is used again once it is back"(context) {
    const server = await start(context);
    const bot = await startBot(context, server.url, { model: { ...STEADY, retry_seconds: 0 } });
    assertAnswered(await bot.ask("hi"));
    await server.kill();
    assert.deepEqual(await bot.ask("Are you there?"), [en.modelFailed.unreachable]);
    await server.start();
    assertAnswered(await bot.ask("And now?"));
  },
});
