import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { describeProblem } from "../../src/config/config.ts";
import { breaksWhatWorks, readConfig, resolveConfig } from "../../src/config/load.ts";
import { MASK, Redactor } from "../../src/runtime/redactor.ts";
import { CHANNEL, definitions, MODEL, scratch, TOKEN } from "./support.ts";

const { folder, write, load } = scratch();
const withToken = (written) => CHANNEL.replace(TOKEN, written);

test.each(["env:TOKEN", "ENV: TOKEN", "file:token.txt", "secret:coop", TOKEN])(
  "A4: %s resolves and is masked",
  async (written) => {
    const [home, redactor] = [folder(), new Redactor()];
    const tokenFile = write(`\ufeff${TOKEN}\r\n`, join(home, "token.txt"));
    const sources = { env: { TOKEN }, stored: { coop: TOKEN }, redactor, file: join(home, "config.toml") };
    const config = await load(withToken(written), sources);
    expect(config.faults).toEqual([]);
    expect(config.channels.get("coop").settings.token).toBe(TOKEN);
    expect(config.watchedFiles).toEqual(written.startsWith("file:") ? [tokenFile] : []);
    expect(redactor.redact(`/bot${TOKEN}/x`)).toBe(`/bot${MASK}/x`);
  },
);

test.each([
  ["", "is missing"],
  ["env:UNSET", "the environment variable UNSET, which is not set"],
  ["env:BLANK", "which is blank"],
  ["env:toString", "which is not set"],
  ["env:", 'has nothing after "env:"'],
  ["file:none.txt", "the file none.txt, which does not exist"],
  ["file:.", "is a folder"],
  ["secret:other", "turnpike secrets set other"],
  ["secret:coop/login", "is not a usable name"],
  ["wrong-shape", "is not a pigeon token"],
  ["$TOKEN", "shell variable"],
  [MASK, "only the mask"],
  [`env:${TOKEN}`, "remove the prefix"],
  [`file:${TOKEN}`, "remove the prefix"],
  ["env:AAHx9Qp2LmZ4", "remove the prefix"],
  ["secret:AAHx9Qp2LmZ4", "remove the prefix"],
])("a token of %j faults only its channel", async (written, words) => {
  const config = await load(withToken(written) + CHANNEL.replace("coop", "well"), {
    env: { BLANK: " \n" },
    stored: { "coop/login": TOKEN },
  });
  const { fault, settings } = config.channels.get("coop");
  expect(fault).toMatchObject({ line: 3, key: "channels.coop.token" });
  expect(describeProblem(fault)).toContain(words);
  expect(describeProblem(fault)).not.toContain("x9Qp2");
  expect(settings.token).toBe("");
  expect(config.channels.get("well").fault).toBeUndefined();
});

test("a store that fails faults the model that needs it", async () => {
  const file = await readConfig(write(`${MODEL}api_key = "secret:key"`), definitions);
  const stored = () => Promise.reject(new Error("The key is missing."));
  const { models } = await resolveConfig(file, { env: {}, stored, redactor: new Redactor() });
  expect(models.get("local")).toMatchObject({ api_key: "", fault: { line: 3, cure: "The key is missing." } });
});

test("A3: a webhook in use needs its credential, and a public address if it registers one", async () => {
  const faultsOf = async (text) => (await load(text)).faults.map(({ key }) => key);
  expect(await faultsOf('[channels.api]\ntype = "hook"')).toEqual(["channels.api.secret"]);
  expect(await faultsOf(`${CHANNEL}mode = "webhook"`)).toEqual(["channels.coop.hook_secret", "channels.coop"]);
  expect(await faultsOf(`${withToken("env:UNSET")}mode = "webhook"\nenabled = false`)).toEqual([]);

  const config = await load(
    `[server]\npublic_url = "https://a.example/"\n${CHANNEL}mode = "webhook"\nhook_secret = "abcd"`,
  );
  expect(config.faults).toEqual([]);
  expect(config.channels.get("coop").public_url).toBe("https://a.example");
});

test("of a proxy's address, only the password is a secret", async () => {
  const redactor = new Redactor();
  const config = await load(`${CHANNEL}proxy = "http://me:p%40ssword@127.0.0.1:3128"`, { redactor });
  expect(config.channels.get("coop").proxy).toBe("http://me:p%40ssword@127.0.0.1:3128");
  expect(redactor.redact("p@ssword p%40ssword 127.0.0.1:3128")).toBe(`${MASK} ${MASK} 127.0.0.1:3128`);
  expect((await load(`${CHANNEL}proxy = "socks5://127.0.0.1:1080"`)).faults[0].message).toContain("SOCKS");
});

describe("C1: an edit that would break what works", () => {
  const working = withToken("env:TOKEN");
  const broken = withToken("env:TOKN");
  test.each([
    ["a mistyped reference", working, broken, { TOKEN }, ["channels.coop.token"]],
    [
      "a file cut off before its token",
      working,
      '[channels.coop]\ntype = "pigeon"',
      { TOKEN },
      ["channels.coop.token"],
    ],
    ["a model's new key", MODEL, `${MODEL}api_key = "env:KEY"`, {}, ["models.local.api_key"]],
    ["not a revocation", working, working, {}, []],
    ["not a channel that was broken already", withToken(""), broken, {}, []],
    ["not a new channel", MODEL, broken, {}, []],
  ])("%s", async (_, before, after, env, keys) => {
    const problems = breaksWhatWorks(await load(before, { env: { TOKEN } }), await load(after, { env }));
    expect(problems.map(({ key }) => key)).toEqual(keys);
  });
});
