import { describe, expect, test } from "bun:test";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { describeProblem } from "../../src/config/config.ts";
import { ConfigError, parseListen, readConfig } from "../../src/config/load.ts";
import { validate } from "../../src/config/validate.ts";
import { CHANNEL, definitions, MODEL, scratch, TOKEN } from "./support.ts";

const { folder, load, refusal } = scratch();

describe("what is accepted", () => {
  test("N1: a model address and one token are a whole config", async () => {
    const config = await load(MODEL + CHANNEL);
    expect(config.agents.get("assistant").model).toBe("local");
    expect(config.models.get("local")).toMatchObject({ concurrency: 1, api_key: "" });
    expect(config.channels.get("coop")).toMatchObject({ agent: "assistant", admins: [], allow_users: [] });
    expect(config.channels.get("coop").settings).toEqual({ token: TOKEN, mode: "poll", hook_secret: "" });
    expect(config.server.data_dir).toBe(join(dirname(config.file), "data"));
    expect([...config.warnings, ...config.faults]).toEqual([]);
  });

  test("a file of comments has an agent with no model", async () => {
    expect((await load("# nothing yet\n")).agents.get("assistant").model).toBeUndefined();
  });

  test.each([
    ["allow_users = [5001, 9007199254740993, -100500]", { allow_users: ["5001", "9007199254740993", "-100500"] }],
    ["admins = 5001", { admins: ["5001"] }],
    ['allow_users = " * "', { allow_users: ["*"] }],
    ['allow_groups = ["−１００", "\u200e-7"]', { allow_groups: ["-100", "-7"] }],
    ['admins = ["@mira:example.org"]', { admins: ["@mira:example.org"] }],
    ['streaming = " Edit"\nmode = "POLL"', { streaming: "edit", settings: { mode: "poll" } }],
    ['enabled = "False"', { enabled: false }],
    ['agent = " assistant "', { agent: "assistant" }],
  ])("a channel with %s", async (line, expected) => {
    expect((await load(CHANNEL.replace("pigeon", " PIGEON") + line)).channels.get("coop")).toMatchObject(expected);
  });

  test.each([
    ['language = "zh_cn"', { language: "zh-CN" }],
    ['language = "ZH"', { language: "zh-CN" }],
    ['language = "en_US"', { language: "en" }],
    ["listen = 0", { listen: "127.0.0.1:0" }],
    ['listen = ":8787"', { listen: "127.0.0.1:8787" }],
    ['listen = "[::1]:80"', { listen: "[::1]:80" }],
    ['timezone = "asia/shanghai"', { timezone: "Asia/Shanghai" }],
    ['data_dir = "~/bot"', { data_dir: join(homedir(), "bot") }],
    ['drain_seconds = "2.5"', { drain_seconds: 2.5 }],
  ])("a server with %s", async (line, expected) => {
    expect((await load(`[server]\n${line}`)).server).toMatchObject(expected);
  });

  test("a listen address is split for the server", () => {
    expect(parseListen("[::]:8787")).toEqual({ hostname: "::", port: 8787 });
    expect(parseListen("0.0.0.0:1")).toEqual({ hostname: "0.0.0.0", port: 1 });
  });

  test("a BOM and CRLF change nothing, not even inside a prompt", async () => {
    const config = await load('\ufeff[agents.a]\r\nprompt = """\r\nOne.\r\nTwo."""\r\n');
    expect(config.agents.get("a").prompt).toBe("One.\nTwo.");
  });

  test("a remote model keeps its address less the slash, and takes more requests at once", async () => {
    const config = await load('[models.far]\nbase_url = "https://api.example.com/v1/"');
    expect(config.models.get("far")).toMatchObject({ base_url: "https://api.example.com/v1", concurrency: 8 });
  });

  test("C4: another name for a key works, with a warning", async () => {
    const config = await load(`${CHANNEL.replace("token", "bot_token")}allow_from = [1]`);
    expect(config.channels.get("coop")).toMatchObject({ allow_users: ["1"], settings: { token: TOKEN } });
    expect(config.warnings.map(describeProblem)).toContain(
      `${config.file}:4: channels.coop.allow_from is read as allow_users. Rename it to allow_users.`,
    );
  });
});

const link = (chat, channel = "coop") => `[[links]]\nchannel = "${channel}"\nchat = ${chat}\nagent = "assistant"\n`;

describe("warnings", () => {
  test.each([
    ["no agent and no link", `${CHANNEL}[agents.assistant]`, ["channels.coop"]],
    ["a disabled channel", `${CHANNEL}enabled = false\n[agents.assistant]`, []],
    ["a link where nobody is admitted", CHANNEL + link(5), ["links.chat"]],
    ["a link to an unlisted group", `${CHANNEL}admins = 1\n${link(-5)}`, ["links.chat"]],
    ["a link to a listed group", `${CHANNEL}allow_groups = -5\n${link(-5)}`, []],
    ["a link to what may be a private chat", `${CHANNEL}admins = 1\n${link('"c1"')}`, []],
  ])("%s", async (_, text, keys) => {
    expect((await load(text)).warnings.map(({ key }) => key)).toEqual(keys);
  });
});

describe("C1: what is refused, on which line", () => {
  test.each([
    [`${CHANNEL}alow_from = ["*"]`, 4, "channels.coop.alow_from is not a known key here. Did you mean allow_users?"],
    [`${CHANNEL}allowUsers = []`, 4, "Did you mean allow_users?"],
    [`${CHANNEL}allow_users = []\nallow_from = ["*"]`, 5, "is another name for allow_users, which is also set"],
    [`${CHANNEL}allow_from = [\n1,\ntrue]`, 6, "channels.coop.allow_users must be text"],
    [`${CHANNEL}prompt = "x"`, 4, "Move it under [agents.NAME]"],
    [`${CHANNEL}secret = "x"`, 4, 'Move it under a channel of type "hook"'],
    ["listen = 1", 1, "Move it under [server]"],
    ['[channel.a]\ntype = "hook"', 1, "channel is not a known table. Did you mean channels?"],
    ['[channels]\ntype = "hook"', 2, "[channels.NAME]"],
    ['[[channels.a]]\ntype = "hook"', 1, "[channels.a], in single brackets"],
    ["[links]\nchat = 1", 1, "[[links]]"],
    ['\n[channels.a]\ntype = "pidgeon"', 3, 'channels.a.type is not one of the choices. Did you mean "pigeon"?'],
    ["\n[channels.a]", 2, 'channels.a.type is missing. Use one of: "pigeon", "hook".'],
    ['[channels."a/b"]\ntype = "hook"', 1, 'channels."a/b" is not a usable name'],
    ['\nchannels = { a = { type = "hook", debug = 3 } }', 2, "channels.a.debug must be true or false"],
    ['[log]\nlevel = "warn"', 2, 'Did you mean "warning"?'],
    ['[server]\nlanguage = "zh-TW"', 2, "server.language is not one of the choices"],
    ['[server]\ntimezone = "Shanghai"', 2, 'Did you mean "Asia/Shanghai"?'],
    ['[server]\nlisten = "localhost"', 2, "is not an address and port"],
    ["[server]\nlisten = 70000", 2, "is not an address and port"],
    ['[server]\nlisten = "999.1.1.1:80"', 2, "is not an address and port"],
    ['[server]\ndrain_seconds = "5s"', 2, "must be a number"],
    ["[server]\ndrain_seconds = 0", 2, "must be more than 0"],
    ["[turns]\nmax_waiting = 1.5", 2, "must be a whole number"],
    ["[turns]\nmax_waiting = 9007199254740993", 2, "is too large"],
    ["\n[models.a]", 2, "models.a.base_url is missing"],
    ['[models.a]\nbase_url = "localhost:8080"', 2, "starts with http:// or https://"],
    [`${MODEL}extra_body = { at = 2027-01-01 }`, 3, "Put dates and very large numbers in quotes"],
    [`${CHANNEL}admins = ["@mira"]`, 4, "holds a user name, which is not an id"],
    [`${CHANNEL}admins = ["*"]`, 4, 'channels.coop.admins cannot hold "*"'],
    [`${CHANNEL}admins = "1, 2"`, 4, "has a separator inside an id"],
    [`${CHANNEL}admins = [" "]`, 4, "is empty"],
    [`${CHANNEL}agent = "asistant"`, 4, 'Did you mean "assistant"?'],
    [`${CHANNEL}agent = "toString"`, 4, "is not the name of any [agents.NAME] table"],
    [`${MODEL}[agents.a]\nmodel = "locl"`, 4, 'Did you mean "local"?'],
    [`${MODEL}${MODEL.replace("local", "b")}[agents.a]`, 5, "is needed, since there are several models"],
    [MODEL + MODEL.replace("local", "b"), 1, "no agent chooses between them"],
    [CHANNEL + link(1, "cop"), 5, 'Did you mean "coop"?'],
    [CHANNEL + link(1) + link('"1"'), 10, "links.chat is already linked above"],
    [CHANNEL + link('"*"'), 6, "set `agent` on the channel"],
    ["[server]\nlanguage = “en”", 2, "curly quotes"],
    ['[server]\nlanguage ＝ "en"', 2, "full-width punctuation"],
    [`${CHANNEL}admins = ["1"，"2"]`, 4, "full-width punctuation"],
    ['[server]\nlanguage\u00a0= "en"', 2, "invisible space"],
    ["[server]\nlanguage = en", 2, "the line that sets language has a value without quotes"],
    ["[server]\nlisten = 127.0.0.1:8787", 2, "without quotes"],
    [`${CHANNEL}admins = [@mira]`, 4, "without quotes"],
    [`${CHANNEL}admins = ["1" "2"]`, 4, "lacks a comma"],
    [`${CHANNEL}debug = True`, 4, "true or false"],
    ["[server]\ndrain_seconds = 0,5", 2, "comma in a number"],
    ['[server]\nlanguage: "en"', 2, "colon"],
    ['[server]\ndata_dir = "C:\\Users\\bot"', 2, "backslash"],
    ['[agents.a]\nprompt = "你好，\n', 2, "quote that is not closed"],
    ["[server]\nlanguage =", 2, "has no value"],
    ["[server]\n[server]", 2, "repeats a key or table"],
    ['[channels.__proto__]\ntype = "hook"', 1, "reserved name"],
    ["\ufeff[server]\r\n\r\nlisten = true\r\n", 3, "server.listen must be text"],
    [" \n\t", undefined, "the file is empty"],
    [Buffer.from("\ufeff[server]", "utf16le"), undefined, "is not UTF-8"],
  ])("%j", async (text, line, words) => {
    const error = await refusal(text);
    expect(error).toBeInstanceOf(ConfigError);
    expect(error.message).toContain(words);
    expect(error.problems.map((problem) => problem.line)).toEqual([line]);
  });

  test("all problems come at once, in the order of the file", async () => {
    const { problems } = await refusal(`${CHANNEL}agent = "x"\n[log]\nlevel = 1\nfromat = "json"`);
    expect(problems.map(({ line, key }) => `${line} ${key}`)).toEqual([
      "4 channels.coop.agent",
      "6 log.level",
      "7 log.fromat",
    ]);
  });

  test("a missing file, a folder and a huge file", async () => {
    await expect(readConfig(join(folder(), "none.toml"), definitions)).rejects.toThrow("does not exist");
    await expect(readConfig(folder(), definitions)).rejects.toThrow("is a folder");
    expect((await refusal("#".repeat(1024 * 1024 + 1))).message).toContain("larger than 1 MiB");
  });

  test("a file full of mistakes reports the first hundred", async () => {
    const text = Array.from({ length: 500 }, (_, index) => `key${index} = 1`).join("\n");
    expect((await refusal(text)).problems).toHaveLength(100);
  });

  test.each([
    "token = SECRET",
    'token = "SECRET',
    "SECRET",
    'SECRET = "x"',
    'agent = "SECRET"',
    'streaming = "SECRET"',
    'token = ["SECRET"]',
    'public_url = "https://me:SECRET@example.com"',
    'token = "SECRET"\nbroken',
  ])("A4: the error for %j does not quote it", async (line) => {
    const error = await refusal(`[channels.a]\ntype = "pigeon"\n${line.replace("SECRET", "AAHx9Qp2LmZ4vT8rK1sW")}`);
    expect(error.message + JSON.stringify(error.problems)).not.toContain("x9Qp2");
  });

  test("no damage to a file crashes the check or shows its token", () => {
    const whole = `${MODEL}extra_body = { a = [1] }\n${CHANNEL}admins = [1]\n${link(1)}`;
    const place = fc.nat(whole.length);
    const scrap = fc.constantFrom("", "\n", "=", '"', "[", "]", "{}", ".", "#", "1", "[[links]]", "\nchannels = 1\n");
    const property = fc.property(place, fc.nat(30), scrap, (at, cut, added) => {
      const { errors = [] } = validate(whole.slice(0, at) + added + whole.slice(at + cut), definitions);
      expect(errors.map(({ message, cure }) => message + cure).join()).not.toContain("x9Qp2");
    });
    fc.assert(property, { seed: 2, numRuns: 500 });
  });
});
