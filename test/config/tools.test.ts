import { describe, expect, test } from "bun:test";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { breaksWhatWorks } from "../../src/config/load.ts";
import { MASK, Redactor } from "../../src/runtime/redactor.ts";
import { CHANNEL, MODEL, scratch } from "./support.ts";

const { folder, write, load, refusal } = scratch();
const STDIO = '[mcp.files]\ncommand = ["server"]\n';
const HTTP = '[mcp.far]\nurl = "http://127.0.0.1:9/mcp"\n';

test.each([
  ['"npx -y  @scope/server /srv"', ["npx", "-y", "@scope/server", "/srv"]],
  ['"/usr/bin/node ./a/b.js"', ["/usr/bin/node", "./a/b.js"]],
  ['["~/My Tools/server", "--port", 80]', [join(homedir(), "My Tools/server"), "--port", "80"]],
])("a command of %s", async (written, command) => {
  expect((await load(`[mcp.a]\ncommand = ${written}`)).mcp.get("a").command).toEqual(command);
});

test("paths are made absolute, and hook files are watched", async () => {
  const home = folder();
  const hook = write("", join(home, "hook.ts"));
  const agents = '[agents.a]\nworkspace = "work"\n[agents.b]\nworkspace = "None"\n[agents.c]\n';
  const config = await load(`hooks.files = "hook.ts"\n${agents}${STDIO}${STDIO.replace("files", "b")}cwd = "sub"`, {
    file: join(home, "config.toml"),
  });
  expect(config).toMatchObject({ hooks: { files: [hook] }, watchedFiles: [hook] });
  expect([...config.agents.values()].map(({ workspace }) => workspace)).toEqual([
    join(home, "work"),
    "none",
    "channel",
  ]);
  expect([...config.mcp.values()].map(({ cwd }) => cwd)).toEqual([home, join(home, "sub")]);
});

test.each([
  ['provider = "llamacpp"', "llama.cpp", "http://127.0.0.1:8080/v1", 1],
  ['provider = "llama-cpp"', "llama.cpp", "http://127.0.0.1:8080/v1", 1],
  ['preset = "LMStudio"', "lm-studio", "http://127.0.0.1:1234/v1", 1],
  ['provider = "DeepSeek"', "deepseek", "https://api.deepseek.com/v1", 8],
  ['provider = "openai"\nbase_url = "http://127.0.0.1:9/v1"', "openai", "http://127.0.0.1:9/v1", 1],
])("a model with %s", async (lines, provider, base_url, concurrency) => {
  expect((await load(`[models.a]\n${lines}`)).models.get("a")).toMatchObject({ provider, base_url, concurrency });
});

describe("secrets", () => {
  test("A4: variables and headers resolve, and only the secrets among them are masked", async () => {
    const redactor = new Redactor();
    const env =
      'env = { A = "env:PEM", API_KEY = "typed-key", DB = "pg://me:pass-word@db/x", X = "ghp_x9Qp2LmZ4vT8rK1sW00", MODE = "quiet", PORT = 8080, DEBUG = true }\n';
    const headers = 'headers = { Authorization = "Bearer secret:far", X-Team = "blue", X-Old = "env:WHOLE" }\n';
    const { mcp, faults } = await load(STDIO + env + HTTP + headers, {
      env: { PEM: "two\nlines", WHOLE: "Basic dXNlcg" },
      stored: { far: "far-token" },
      redactor,
    });
    expect(faults).toEqual([]);
    expect(mcp.get("files").env).toMatchObject({ A: "two\nlines", MODE: "quiet", PORT: "8080", DEBUG: "true" });
    expect(mcp.get("far").headers).toEqual({
      Authorization: "Bearer far-token",
      "X-Team": "blue",
      "X-Old": "Basic dXNlcg",
    });
    const hidden = ["two\nlines", "typed-key", "pass-word", "ghp_x9Qp2LmZ4vT8rK1sW00", "far-token", "blue", "dXNlcg"];
    expect(hidden.map((text) => redactor.redact(text))).toEqual(hidden.map(() => MASK));
    expect(redactor.redact("quiet 8080 true Bearer")).toBe("quiet 8080 true Bearer");
  });

  test.each([
    ['"Bearer env:UNSET"', "UNSET, which is not set"],
    ['"a\\nb"', "one line of ASCII"],
  ])("a header of %s faults only its server", async (written, words) => {
    const { mcp } = await load(`${HTTP}headers.Authorization = ${written}\n${STDIO}`);
    expect(mcp.get("far").fault).toMatchObject({ line: 3, key: "mcp.far.headers.Authorization" });
    expect(mcp.get("far").fault.message).toContain(words);
    expect(mcp.get("files").fault).toBeUndefined();
  });

  test("the transcriber's key resolves, or faults it alone", async () => {
    const text = 'transcription.api_key = "file:key.txt"';
    const broken = await load(text);
    expect(broken.transcription).toMatchObject({ api_key: "", fault: { key: "transcription.api_key" } });
    write("heard-key", join(dirname(broken.file), "key.txt"));
    expect((await load(text, { file: broken.file })).transcription.api_key).toBe("heard-key");
  });

  test("C1: an edit that would break a server or the transcriber is refused", async () => {
    const after = await load(`transcription.api_key = "env:NO"\n${STDIO}env.KEY = "env:NO"`);
    const keys = breaksWhatWorks(await load(STDIO), after).map(({ key }) => key);
    expect(keys).toEqual(["mcp.files.env.KEY", "transcription.api_key"]);
  });
});

test.each([
  ["[mcp.a]", 1, "has neither command nor url"],
  [`${HTTP}command = ["x"]`, 1, "has both command and url"],
  [`${HTTP}env.A = "b"`, 3, "has no effect on a server with a url"],
  [`${STDIO}args = ["x"]`, 3, "Put them in the command"],
  [`${STDIO}env = { "A=B" = "c" }`, 3, "has a name that is not usable"],
  ['[mcp.a]\ncommand = ""', 2, "names no program"],
  [`[mcp.a]\ncommand = "server 'a b'"`, 2, "Write it as a list"],
  ['[mcp.a]\ncommand = "KEY=1 server"', 2, "Write it as a list"],
  ['[mcp.a]\ncommand = "/opt/My Tools/server"', 2, "Write it as a list"],
  ['[mcp]\ncommand = ["x"]', 2, "[mcp.NAME]"],
  [STDIO.replace("files", "fetch_url"), 1, "has the name of a built-in tool"],
  [`${STDIO}[agents.a]\ntools = [\n"files/read",\n"file/read"]`, 6, 'Did you mean "files"?'],
  [`${STDIO}[agents.a]\nauto_approve = "files/*"`, 4, 'For all of them, write "files"'],
  ['[agents.a]\ntools = ["fetch"]', 2, 'Did you mean "fetch_url"?'],
  [`${MODEL}fallback = "local"`, 3, "names this same model"],
  [`${MODEL}fallback = ["remote"]`, 3, "is not the name of any [models.NAME] table"],
  [`${MODEL}[agents.a]\nvision_model = "locl"`, 4, 'Did you mean "local"?'],
  [`${MODEL}${CHANNEL}vision_model = "locl"`, 6, 'Did you mean "local"?'],
  ['[models.a]\nprovider = "olama"', 2, 'Did you mean "ollama"?'],
  ['[hooks]\nfiles = ["none.ts"]', 2, "none.ts, which does not exist"],
])("C1: %j is refused", async (text, line, words) => {
  const { message, problems } = await refusal(text);
  expect(message).toContain(words);
  expect(problems.map((problem) => problem.line)).toEqual([line]);
});

test("a cost limit without prices is warned about", async () => {
  const agent = "[agents.a]\nsender_daily_cost = 1\ndaily_tokens = 5";
  expect((await load(MODEL + agent)).warnings).toMatchObject([{ line: 4, key: "agents.a.sender_daily_cost" }]);
  expect((await load(`${MODEL}output_price = 2\n${agent}`)).warnings).toEqual([]);
});
