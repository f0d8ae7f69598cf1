// What every real ACP agent must do behind Turnpike.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { en } from "../../src/notices/en.ts";
import type { ModelStream } from "../../test/simulators/model.ts";
import { isRunning } from "../support/processes.ts";
import { waitFor } from "../support/wait.ts";
import { PERSONA, type Recipe, startAgentBot } from "./agent-bot.ts";
import { othersInNamespace } from "./namespace.ts";
import { ADMIN } from "./scripted-bot.ts";

const WRITE = "echo honey >> jar.txt";
const LINGER = "echo started > jar.txt; tail -f jar.txt";
const FACT = "Mira keeps bees in Hangzhou";

const jarOf = ({ workspace }) => join(workspace, "jar.txt");
const promptOf = (bot) => JSON.stringify(bot.asked().body.messages);
const statesOf = async (bot) => (await bot.calls()).map(({ state }) => state).filter((state) => state !== "asked");

function commandOf(pid) {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, "utf8").replaceAll("\0", " ").trim();
  } catch {
    return "";
  }
}

async function assertNoProcessLeft() {
  await waitFor("all to end", () => othersInNamespace().length === 0, { everyMs: 50 }).catch(() =>
    assert.fail(`These were left:\n${othersInNamespace().map(commandOf).join("\n")}`),
  );
}

/** Begins an answer, and gives the model's stream with the rest still to come. */
async function beginAnswer(bot, text): Promise<ModelStream> {
  let held: ModelStream;
  bot.say(text, (_body, stream) => {
    held = stream;
    stream.reasoning("A private thought.");
    stream.text("The bees are well, ");
  });
  return bot.until("the model to be asked", () => held);
}

/** Has the agent run a command that never ends, and gives its pid. */
async function beginCommand(bot, recipe: Recipe) {
  bot.say("Watch the jar.", recipe.shell(LINGER));
  bot.decide(await bot.request(), "Allow");
  return bot.until("the command", () => othersInNamespace().find((pid) => commandOf(pid) === "tail -f jar.txt"));
}

const checks = {
  async "doctor passes, and a turn is answered in Telegram"(bot, recipe: Recipe) {
    const doctor = await bot.turnpike.cli("doctor");
    assert.equal(doctor.code, 0, doctor.stdout);
    const stream = await beginAnswer(bot, "How are the 蜜蜂 🐝?");
    if (recipe.streams) await bot.until("a draft", () => bot.tg.draft(ADMIN)?.text.startsWith("The bees"));
    stream.text("很好 🐝");
    stream.finish();
    assert.deepEqual(await bot.heard(), ["The bees are well, 很好 🐝"]);
    for (const words of [PERSONA, "How are the 蜜蜂 🐝?"]) assert.ok(promptOf(bot).includes(words), words);
    assert.deepEqual(await bot.ask("And the queen?", "She too."), ["She too."]);
    assert.ok(promptOf(bot).includes("很好 🐝"), "the second turn should be in the same session");
  },

  async "a command runs once when granted and not when denied, and no file is written unasked"(bot, recipe) {
    bot.say("Fill the jar.", recipe.shell(WRITE), "Filled.");
    const request = await bot.request();
    assert.ok(request.text.includes(recipe.reportsCalls ? WRITE : en.external.undescribed), request.text);
    assert.ok(!existsSync(jarOf(bot)));
    bot.decide(request, "Allow");
    assert.ok((await bot.heard()).includes("Filled."));
    assert.equal(readFileSync(jarOf(bot), "utf8"), "honey\n");

    bot.say("Once more.", recipe.shell(WRITE), "I may not.");
    bot.decide(await bot.request(), "Deny");
    const texts = await bot.heard();
    // Some agents tell their model of a denial, and some end the turn.
    assert.ok(texts.includes("I may not.") || texts.includes(en.external.denied), texts.join("\n"));
    assert.deepEqual(await bot.ask("Never mind.", "Very well."), ["Very well."]);
    assert.equal(readFileSync(jarOf(bot), "utf8"), "honey\n");
    if (recipe.reportsCalls) assert.deepEqual(await statesOf(bot), ["ok", "cancelled"]);

    const label = join(bot.workspace, "label.txt");
    bot.say("Label it.", recipe.write(label), "I may not.");
    if (!recipe.sandboxed) bot.decide(await bot.request(), "Deny");
    await bot.heard();
    assert.ok(!existsSync(label));
  },

  async "/stop ends an answer, a request for permission and a command, and the session goes on"(bot, recipe) {
    async function stop() {
      const texts = await bot.ask("/stop");
      assert.ok(texts.includes(en.stopped), texts.join("\n"));
    }
    const stream = await beginAnswer(bot, "Tell me of the bees.");
    await stop();
    await bot.until("the model's request to be closed", () => stream.signal.aborted);

    bot.say("Fill the jar.", recipe.shell(WRITE));
    await bot.request();
    await stop();
    assert.ok(!existsSync(jarOf(bot)));

    const command = await beginCommand(bot, recipe);
    await stop();
    await bot.until("the command to end", () => !isRunning(command));

    assert.deepEqual(await bot.ask("Still there?", "Yes."), ["Yes."]);
    assert.ok(promptOf(bot).includes("Watch the jar."), "the session should be the same");
  },

  async "after a restart the session is resumed, or the chat is told that it cannot be"(bot, recipe: Recipe) {
    assert.deepEqual(await bot.ask("The queen is called Beatrix.", "A fine name."), ["A fine name."]);
    assert.equal(await bot.turnpike.kill("SIGTERM"), 0);
    await assertNoProcessLeft();
    await bot.turnpike.start();
    const texts = await bot.ask("What is she called?", "You told me.");
    assert.deepEqual(texts, recipe.resumes ? ["You told me."] : [en.external.anew, "You told me."]);
    for (const words of ["Beatrix", "A fine name."]) assert.equal(promptOf(bot).includes(words), recipe.resumes, words);
    // The resumed session must reach this run's MCP server, not the last one's.
    if (recipe.mcp) await saveMemory(bot, recipe);
    return recipe.resumes ? "resumed" : "began anew";
  },

  async "a memory is saved, and recalled in a new session"(bot, recipe: Recipe) {
    await saveMemory(bot, recipe);
    await bot.ask("/new");
    assert.deepEqual(await bot.ask("Where are the bees?", "At home."), ["At home."]);
    const told = JSON.stringify(bot.asked().body.messages.filter(({ role }) => role !== "system"));
    assert.ok(told.includes(FACT) && !told.includes("Remember that"), told);
    return recipe.mcp ? "through the MCP server" : "through turnpike mem, as it takes no MCP server";
  },

  async "kill -9 during a command leaves no process, and the message is not sent again"(bot, recipe: Recipe) {
    await beginCommand(bot, recipe);
    const count = othersInNamespace().length - 1;
    // To Turnpike alone: a signal to its group could do its work for it.
    process.kill(bot.turnpike.pid, "SIGKILL");
    await assertNoProcessLeft();
    await bot.turnpike.exited;
    const requests = bot.model.requests.length;
    await bot.turnpike.start();
    const texts = await bot.heard();
    assert.ok(texts.includes(en.external.failed.interrupted), texts.join("\n"));
    assert.equal(bot.model.requests.length, requests);
    assert.equal((await bot.ask("How far did you get?", "Not far.")).at(-1), "Not far.");
    return `${count} processes ended`;
  },
};

async function saveMemory(bot, { mcp, asksForMcp, shell }: Recipe) {
  const calls = mcp ? mcp("memory_add", { text: FACT }) : [shell(`turnpike mem set "${FACT}"`)];
  bot.say(`Remember that ${FACT}.`, ...calls, "Saved.");
  if (!mcp || asksForMcp) bot.decide(await bot.request(), "Allow");
  assert.ok((await bot.heard()).includes("Saved."));
  const result = JSON.stringify(bot.asked().body.messages.findLast(({ role }) => role === "tool"));
  assert.ok((await bot.ask("/memory")).join("\n").includes(FACT), `the model was told ${result}`);
}

/** `recipeFor` is given the check's context. */
export const agentChecks = (recipeFor: (context) => Recipe) =>
  Object.fromEntries(
    Object.entries(checks).map(([title, check]) => [
      title,
      async (context) => {
        const recipe = recipeFor(context);
        return check(await startAgentBot(context, recipe), recipe);
      },
    ]),
  );
