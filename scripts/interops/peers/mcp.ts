// The protocol's reference server. Only on stdio, since its HTTP modes listen on every interface, and with only the
// tools below, since another one downloads from the internet.
import assert from "node:assert/strict";
import { isRunning, treeOf } from "../../support/processes.ts";
import { waitFor } from "../../support/wait.ts";
import { traceOf } from "../bot.ts";
import { ADMIN, startScriptedBot } from "../scripted-bot.ts";

const SLOW = "trigger-long-running-operation";
const UNASKED = ["get-env", "get-sum", "get-tiny-image", SLOW].map((tool) => `everything/${tool}`);
// Nothing listens on the discard port.
const NO_WAY_OUT = { HTTP_PROXY: "http://127.0.0.1:9", HTTPS_PROXY: "http://127.0.0.1:9" };

async function start(context, settings = {}) {
  const command = [process.execPath, "--no-install", context.program, "stdio"];
  const bot = await startScriptedBot(context, {
    agent: { tools: ["send_message", "everything/echo", ...UNASKED], auto_approve: UNASKED },
    mcp: { everything: { command, env: { ...NO_WAY_OUT, GREETING: "hello" }, ...settings } },
  });
  let turns = 0;
  bot.model.respond(() => `Done ${turns}.`);
  return {
    ...bot,
    /** Takes a turn in which the model calls the server's tool, and gives the result that the model saw. */
    async call(tool, input?, ...further) {
      bot.willCall(`everything_${tool}`, input);
      for (const handler of further) bot.model.next(handler);
      bot.say({ text: `Turn ${++turns}` });
      await bot.shown(new RegExp(`Done ${turns}\\.`));
      return bot.result();
    },
    receipts: async () =>
      (await traceOf(bot.turnpike)).flatMap(({ tools = [] }) => tools.map(({ tool, state }) => `${tool} ${state}`)),
    servers: () => treeOf(bot.turnpike.pid).slice(1),
  };
}

async function endDuringCall(context, signal) {
  const bot = await start(context);
  bot.willCall(`everything_${SLOW}`, { duration: 20, steps: 20 });
  bot.say({ text: "Take your time." });
  await waitFor("the call", async () => (await bot.receipts()).includes(`everything/${SLOW} running`));
  const servers = bot.servers();
  assert.ok(servers.length > 0);
  // To Turnpike alone: a signal to its group could do its work for it.
  process.kill(bot.turnpike.pid, signal);
  return { servers, code: await bot.turnpike.exited };
}

const checks = {
  async "echo runs once, and only after an admin's approval"(context) {
    const bot = await start(context);
    bot.willCall("everything_echo", { message: "你好 🐝" });
    bot.say({ text: "Echo this." });
    const request = await bot.shown(/wants to run everything\/echo/);
    assert.equal(bot.model.requests.length, 1);
    assert.ok(!(await bot.receipts()).includes("everything/echo ok"));
    bot.tg.press({ from: ADMIN, message: request, data: request.buttons[0].callback_data });
    await bot.shown(/Done/);
    assert.equal(bot.result(), "Echo: 你好 🐝");
    assert.equal((await bot.receipts()).filter((receipt) => receipt === "everything/echo ok").length, 1);
  },

  async "the server starts on first use, only the listed tools are offered, and get-sum runs unasked"(context) {
    const bot = await start(context);
    assert.deepEqual(bot.servers(), []);
    assert.match(await bot.call("get-sum", { a: 19, b: 23 }), /\b42\b/);
    assert.deepEqual(
      bot.model.requests[0].body.tools.map((tool) => tool.function.name),
      ["send_message", "everything_echo", ...UNASKED.map((tool) => tool.replace("/", "_"))],
    );
    await bot.call("get-sum", { a: "nineteen" });
    assert.deepEqual(await bot.receipts(), ["everything/get-sum ok", "everything/get-sum failed"]);
  },

  async "get-env shows its own variables, and no channel's secret"(context) {
    const bot = await start(context);
    const result = await bot.call("get-env");
    const env = JSON.parse(result);
    assert.equal(env.GREETING, "hello");
    // By name too, since a value that leaked to the server would be masked in its result.
    assert.ok(!("TELEGRAM_TOKEN" in env) && !result.includes(bot.tg.token));
    return Object.keys(env).sort().join(" ");
  },

  async "get-tiny-image gives an attachment, which send_message sends on"(context) {
    const bot = await start(context);
    await bot.call("get-tiny-image", {}, ({ messages }) => {
      const attachment = Number(/attachment (\d+)/.exec(messages.at(-1).content)[1]);
      return { calls: [{ name: "send_message", input: { attachment } }] };
    });
    const files = bot.tg.messages(ADMIN).flatMap(({ file }) => file ?? []);
    assert.deepEqual(
      files.map(({ kind }) => kind),
      ["photo"],
    );
    const { format, width, height } = await new Bun.Image(files[0].bytes).metadata();
    assert.equal(format, "png");
    return `${width} by ${height}`;
  },

  async "a call that takes too long is given up, and the same server takes the next"(context) {
    const bot = await start(context, { call_seconds: 1 });
    assert.match(await bot.call(SLOW, { duration: 20, steps: 20 }), /no answer within 1 s/);
    const servers = bot.servers();
    assert.match(await bot.call("get-sum", { a: 1, b: 2 }), /\b3\b/);
    assert.deepEqual(bot.servers(), servers);
    assert.deepEqual(await bot.receipts(), [`everything/${SLOW} uncertain`, "everything/get-sum ok"]);
  },

  async "SIGTERM in the middle of a call leaves no process"(context) {
    const { servers, code } = await endDuringCall(context, "SIGTERM");
    assert.deepEqual([code, servers.filter(isRunning)], [0, []]);
  },

  async "after kill -9 in the middle of a call, the server ends too"(context) {
    const { servers } = await endDuringCall(context, "SIGKILL");
    const killedAt = performance.now();
    await waitFor("the server to end", () => !servers.some(isRunning));
    return `after ${((performance.now() - killedAt) / 1000).toFixed(1)} s`;
  },
};

export const mcp = {
  needs: {
    name: "@modelcontextprotocol/server-everything",
    version: "2026.8.31",
    folder: "mcp",
    program: "dist/index.js",
  },
  checks,
};
