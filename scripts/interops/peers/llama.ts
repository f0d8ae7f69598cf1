import assert from "node:assert/strict";
import { join } from "node:path";
import { en } from "../../../src/notices/en.ts";
import { temporaryFolder } from "../../support/children.ts";
import { waitFor } from "../../support/wait.ts";
import { assertAnswered, startBot, USER } from "../bot.ts";
import { longChat } from "../long-chat.ts";
import { converse, modelChecks, startTapped } from "../model-checks.ts";
import { startServer } from "../server.ts";
import { answerOf } from "../tap.ts";

const fixtures = join(import.meta.dir, "../../../fixtures/models");
const STRICT = join(fixtures, "llama-server/strict.jinja");
// The model ends its answer only after a "!".
const ENDLESS = { logit_bias: [["!", false]] };

async function start({ program, use }, { contextTokens = 4096, flags = [] } = {}) {
  const model = ["-m", join(fixtures, "tiny-random.gguf"), "-c", String(contextTokens), "-t", "1", ...flags];
  const launch = (port) => ({
    command: [program, ...model, "--host", "127.0.0.1", "--port", String(port), "--offline", "--no-ui"],
  });
  return use(await startServer(launch, "/health"));
}

/** strict.jinja has no place for tools. This has its refusals, and then prints what the model's own template does. */
async function strictWithTools(context) {
  await using plain = await start({ ...context, use: (server) => server });
  const { chat_template } = await (await fetch(`${plain.url}/props`, { proxy: false })).json();
  const refusals = (await Bun.file(STRICT).text()).split("{{ '<|im_start|>'")[0];
  const path = join(temporaryFolder("turnpike-template"), "strict-tools.jinja");
  await Bun.write(path, `${refusals}{%- endfor -%}${chat_template}`);
  return path;
}

async function startStrict(context, template = STRICT, contextTokens = 4096) {
  const server = await start(context, { contextTokens, flags: ["--chat-template-file", template] });
  const body = JSON.stringify({ messages: ["a", "b"].map((content) => ({ role: "user", content })) });
  const control = await fetch(`${server.url}/v1/chat/completions`, { method: "POST", body, proxy: false });
  assert.match(await control.text(), /must alternate/);
  return server;
}

function tokensOf({ events }) {
  const timings = events.findLast((event) => event.timings)?.timings;
  return timings && { cached: timings.cache_n, prompt: timings.cache_n + timings.prompt_n };
}

const checks = {
  ...modelChecks(start),

  async "200 turns under strict.jinja, which takes no tools, with stops and images"(context) {
    return longChat(context, await startStrict(context), { tokensOf });
  },

  async "200 turns under a strict template that takes tools, with stops, tool calls and images"(context) {
    // This model spends about a token a byte, so the default tools take four times the room that they usually would.
    const server = await startStrict(context, await strictWithTools(context), 5120);
    return longChat(context, server, { tokensOf, forceCall: { tool_choice: "required", temperature: 0 } });
  },

  async "each turn only appends to the history, so the server reuses its cache"(context) {
    const tapped = await startTapped(context, await start(context));
    await converse(tapped);
    const counts = tapped.wire.chats.map(tokensOf);
    for (const [index, { cached }] of counts.slice(1).entries()) {
      const { prompt } = counts[index];
      assert.ok(cached >= prompt, `${cached} tokens were reused of the earlier prompt's ${prompt}`);
    }
    return `the fourth prompt had ${counts.at(-1).cached} of ${counts.at(-1).prompt} tokens cached`;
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
    const { wire, bot } = await startTapped(context, await startStrict(context));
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
