import { readdirSync } from "node:fs";
import { dingtalkSimulator } from "../../../test/simulators/dingtalk.ts";
import { larkSimulator } from "../../../test/simulators/lark.ts";
import { nextcloudTalkSimulator } from "../../../test/simulators/nextcloud-talk.ts";
import { qqSimulator } from "../../../test/simulators/qq.ts";
import { telegramSimulator } from "../../../test/simulators/telegram.ts";
import { weixinSimulator } from "../../../test/simulators/weixin.ts";
import { memoryMiB } from "../../support/processes.ts";
import { startTurnpike } from "../../support/turnpike.ts";
import { waitFor } from "../../support/wait.ts";
import { repeat } from "../samples.ts";
import type { Scenario } from "../scenario.ts";

const [FIRST, MORE] = [200, 800];
// Compiled code takes memory for as long as more of it gets hot, which would hide a leak.
const NO_JIT = { BUN_JSC_useJIT: "0" };
// Idle keep-alive connections come and go. A leak would leave hundreds.
const MOST_FILES_GAINED = 5;
const LISTENERS = ["telegram", "weixin", "qq", "dingtalk", "lark"];

/** Every platform's simulator. Each revision of `channels` has settings that take new adapters. */
function simulatePlatforms() {
  const [tg, wx, qq] = [telegramSimulator(), weixinSimulator({ keepsCalls: false }), qqSimulator()];
  const [dt, lark] = [dingtalkSimulator({ records: false }), larkSimulator({ records: false })];
  const talk = nextcloudTalkSimulator();
  const connections = () => [
    tg.polling(),
    wx.polling(),
    ...[qq.gateway, dt.stream, lark.events].map((server) => server.connections()),
  ];
  return {
    channels(revision) {
      const changed = { grace_seconds: 30 + revision };
      return {
        telegram: { type: "telegram", token: tg.token, api_url: tg.url, ...changed },
        weixin: { type: "weixin", ...wx.settings, ...changed },
        qq: { type: "qq", ...qq.settings, ...changed },
        dingtalk: { type: "dingtalk", ...dt.settings, ...changed },
        lark: { type: "lark", ...lark.settings, ...changed },
        talk: { type: "nextcloud-talk", base_url: talk.url, secret: talk.secret, refusal_minutes: 30 + revision },
      };
    },
    haveOneConnectionEach: () => connections().every((count) => Number(count) === 1),
    async cutConnections() {
      for (const server of [tg, wx]) server.down();
      await waitFor("the polls to end", () => !tg.polling() && !wx.polling(), { everyMs: 1 });
      for (const server of [tg, wx]) server.up();
      qq.gateway.close();
      dt.stream.drop();
      lark.events.disconnect();
    },
    [Symbol.dispose]() {
      for (const simulator of [tg, wx, qq, dt, lark, talk]) simulator.stop();
    },
  };
}

/** The runtime collects and hands memory back only after some seconds of rest. */
async function atRest(pid) {
  await Bun.sleep(15_000);
  return { memory: memoryMiB(pid, "RssAnon"), files: readdirSync(`/proc/${pid}/fd`).length };
}

/** Reloads or reconnects every channel in batches, and gives a reading after each batch. */
async function churn(executable, how: "reload" | "reconnect", batches: number[], env = {}) {
  using platforms = simulatePlatforms();
  const connections = { first_retry_seconds: 0.001, longest_retry_seconds: 0.005 };
  let revision = 0;
  const nextConfig = () => ({ connections, channels: platforms.channels(revision++) });
  await using turnpike = startTurnpike({ executable, config: nextConfig(), env });

  async function connectedAnew(names) {
    const receives = (name) =>
      turnpike.logs.some(({ logger, message }) => logger?.endsWith(name) && message.startsWith("receiving"));
    const done = () => names.every(receives) && platforms.haveOneConnectionEach();
    await waitFor("one new connection on each platform", done, { everyMs: 2 });
    turnpike.logs.length = 0;
  }

  const steps = {
    async reload() {
      turnpike.writeConfig(nextConfig());
      turnpike.kill("SIGHUP");
      await connectedAnew(LISTENERS);
    },
    async reconnect() {
      await platforms.cutConnections();
      // After a fault WeChat's channel takes five seconds to trust a quiet poll, so the new poll itself must do.
      await connectedAnew(LISTENERS.filter((name) => name !== "weixin"));
    },
  };

  await connectedAnew(LISTENERS);
  return await repeat(batches.length, async (index) => {
    await repeat(batches[index], steps[how]);
    return atRest(turnpike.pid);
  });
}

const rowsFor = (how) => ({
  [`${how}First`]: { label: `RssAnon after ${FIRST} ${how}s of every platform`, unit: "MiB" },
  [`${how}More`]: { label: `RssAnon after ${MORE} more ${how}s`, unit: "MiB" },
  [`${how}Growth`]: { label: `Growth over those ${MORE} ${how}s with the JIT off`, unit: "MiB", atMost: 2 },
  [`${how}Files`]: { label: `Open files and sockets gained over those ${MORE} ${how}s`, atMost: MOST_FILES_GAINED },
});

async function figuresFor(executable, how) {
  const [[first, more], [before, after]] = await Promise.all(
    [{}, NO_JIT].map((env) => churn(executable, how, [FIRST, MORE], env)),
  );
  return {
    [`${how}First`]: first.memory,
    [`${how}More`]: more.memory,
    [`${how}Growth`]: after.memory - before.memory,
    [`${how}Files`]: more.files - first.files,
  };
}

export default {
  position: 46,
  turnpikeOnly: true,
  rows: { ...rowsFor("reload"), ...rowsFor("reconnect") },
  async measure({ executable }) {
    // No figure is a time, so the runs may share the machine, and their rests overlap.
    const [reloads, reconnects] = await Promise.all(["reload", "reconnect"].map((how) => figuresFor(executable, how)));
    return { ...reloads, ...reconnects };
  },
} satisfies Scenario;
