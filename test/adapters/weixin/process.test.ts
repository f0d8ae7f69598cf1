import { expect, test } from "bun:test";
import { join } from "node:path";
import { readLines, spawn } from "../../../scripts/support/children.ts";
import { FROM_SOURCE, prepareTurnpike } from "../../../scripts/support/turnpike.ts";
import { waitFor } from "../../../scripts/support/wait.ts";
import { modelSimulator } from "../../simulators/model.ts";
import { MIRA } from "../../simulators/weixin.ts";
import { weixinRigs } from "./rig.ts";

const { keep, simulate } = weixinRigs();
const executable = FROM_SOURCE.toSpliced(1, 0, "--preload", join(import.meta.dir, "loopback-defaults.ts"));

test("L4: `channel login --type weixin` adds a channel to a running server, which then answers", async () => {
  const [wx, model] = [simulate({ bound: false }), keep(modelSimulator())];
  model.respond(() => "你好");
  const env = { WEIXIN_ADDRESSES: JSON.stringify(wx.addresses) };
  const config = { models: { local: { base_url: model.url } }, agents: { assistant: { model: "local" } } };
  await using turnpike = prepareTurnpike({ executable, config, env });
  await turnpike.start();

  const command = [...executable, "channel", "login", "mira", "--type", "weixin"];
  const login = spawn(command, { cwd: turnpike.folder, env, stdin: new Blob(["1111\n4417\n"]) });
  keep({ stop: login.kill });
  const lines = [];
  const reading = [login.stdout, login.stderr].map((stream) => readLines(stream, (line) => lines.push(line)));
  await waitFor("the QR code", () => lines.some((line) => line.includes("Scan this")));
  wx.phone.scan(MIRA, { redirect: true, code: "4417", confirmed: true });
  const [code] = await Promise.all([login.exited, ...reading]);
  const output = lines.join("\n");
  expect(output).toContain(wx.phone.qrCodes()[0]);
  expect(output).toMatch(/▄.*Type the code.*That code was wrong.*Authorized/s);
  expect(code).toBe(0);

  const text = await Bun.file(turnpike.configFile).text();
  const { token, bot_id } = wx.settings;
  expect(Bun.TOML.parse(text).channels.mira).toEqual({
    type: "weixin",
    agent: "assistant",
    token: "secret:mira.token",
    bot_id,
    user_id: MIRA,
    api_url: wx.elsewhere,
    allow_users: [MIRA],
  });
  wx.say({ text: "hi" });
  expect(await waitFor("the answer", () => wx.messages()[0]?.text)).toBe("你好");
  expect(await turnpike.kill("SIGTERM")).toBe(0);
  expect(output + JSON.stringify(turnpike.logs)).not.toContain(token);
}, 60_000);
