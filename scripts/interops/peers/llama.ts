import assert from "node:assert/strict";
import { join } from "node:path";
import { en } from "../../../src/notices/en.ts";
import { waitFor } from "../../support/wait.ts";
import { assertAnswered, startBot, USER } from "../bot.ts";
import { converse, modelChecks, startTapped } from "../model-checks.ts";
import { startServer } from "../server.ts";
import { answerOf } from "../tap.ts";

const fixtures = join(import.meta.dir, "../../../fixtures/models");
// The model ends its answer only after a "!".
const ENDLESS = { logit_bias: [["!", false]] };

async function start({ program, use }, { contextTokens = 4096, flags = [] } = {}) {
  const model = ["-m", join(fixtures, "tiny-random.gguf"), "-c", String(contextTokens), "-t", "1", ...flags];
  const launch = (port) => ({
    command: [program, ...model, "--host", "127.0.0.1", "--port", String(port), "--offline", "--no-ui"],
  });
  return use(await startServer(launch, "/health"));
}

const checks = {
  ...modelChecks(start),

  async "each turn only appends to the history, so the server reuses its cache"(context) {
    const tapped = await startTapped(context, await start(context));
    await converse(tapped);
    const timings = tapped.wire.chats.map(({ events }) => events.findLast((event) => event.timings).timings);
    const prompts = timings.map(({ cache_n, prompt_n }) => cache_n + prompt_n);
    for (const [index, { cache_n }] of timings.slice(1).entries()) {
      assert.ok(cache_n >= prompts[index], `${cache_n} tokens were reused of the earlier prompt's ${prompts[index]}`);
    }
    return `the fourth prompt had ${timings.at(-1).cache_n} of ${prompts.at(-1)} tokens cached`;
  },

  async "a long answer arrives in parts, and says that it met the length limit"(context) {
    const extra_body = { ...ENDLESS, max_tokens: 1500 };
    const { wire, bot } = await startTapped(context, await start(context), { extra_body });
    const parts = await bot.ask("Go on and on.");
    assert.equal(parts.pop(), en.tooLongAnswer);
    assert.ok(parts.length > 1);
    const unspaced = (text) => text.replace(/\s/g, "");
    assert.equal(unspaced(parts.join("")), unspaced(answerOf(wire.chats[0])));
  },

  async "a strict template accepts the history after /stop, before the first word and after it"(context) {
    const flags = ["--chat-template-file", join(fixtures, "llama-server/strict.jinja")];
    const server = await start(context, { flags });
    const body = JSON.stringify({ messages: ["a", "b"].map((content) => ({ role: "user", content })) });
    const control = await fetch(`${server.url}/v1/chat/completions`, { method: "POST", body, proxy: false });
    assert.match(await control.text(), /must alternate/);

    const { wire, bot } = await startTapped(context, server);
    assertAnswered(await bot.ask("hi"));
    for (const events of [0, 3]) {
      const hold = wire.holdAfter(events);
      bot.say("Tell me a story.");
      await (events > 0 ? bot.draft() : waitFor("the request", () => hold.held));
      assert.ok((await bot.ask("/stop")).includes(en.stopped));
      hold.release();
      assertAnswered(await bot.ask("Something shorter, then."));
    }
    assert.deepEqual(
      wire.chats.map(({ status }) => status),
      [200, 200, 200, 200, 200],
    );
  },

  async "a server that dies in mid-answer leaves it marked as cut off, and the chat goes on"(context) {
    const server = await start(context, { contextTokens: 32768 });
    const bot = await startBot(context, server.url, { model: { extra_body: ENDLESS } });
    const ending = bot.say("Go on and on.");
    await bot.draft();
    await server.kill();
    const texts = await ending();
    assert.equal(texts.pop(), `${en.cutOff} ${en.modelFailed.cut}`);
    assert.ok(texts.length > 0, "what was written so far should be kept");
    assert.equal(bot.tg.draft(USER), undefined);
    await Promise.all([server.start(), bot.setModel({})]);
    assertAnswered(await bot.ask("And now?"));
  },
};

export const llama = {
  needs: { name: "llama.cpp", version: "9222", build: "cpu", folder: "llama", program: "llama-server" },
  checks,
};
