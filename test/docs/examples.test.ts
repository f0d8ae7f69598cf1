import { expect, test } from "bun:test";
import { parse, stringify } from "smol-toml";
import { definitions } from "../../adapters/index.ts";
import { isAdapterPath, withExternals } from "../../src/config/external.ts";
import { validate } from "../../src/config/validate.ts";
import { systemClock } from "../../src/runtime/clock.ts";
import { scenario } from "../../src/simulations/scenario.ts";
import { folderWith, pageFiles } from "../kit/page.ts";
import { pages, partsOf } from "./pages.ts";

const everyone = { agent: "assistant", admins: ["5001"], allow_users: ["*"], allow_groups: ["*"] };

/** The tables that an example may name and leave to the reader. */
const ASSUMED = {
  models: { local: { base_url: "http://127.0.0.1:11434" } },
  channels: {
    tg: { type: "telegram", token: "env:TOKEN", ...everyone },
    lark: { type: "lark", app_id: "cli_0123456789abcdef", app_secret: "env:SECRET", ...everyone },
    talk: { type: "nextcloud-talk", base_url: "https://cloud.example.com", secret: "env:SECRET", ...everyone },
  },
  relays: { home: { url: "https://relay.example.com", token: "env:TOKEN" } },
};

/** Adds only the tables that the example refers to, so one that is a whole config is checked as it stands. */
function completed(example) {
  const config: Record<string, object> = parse(example);
  for (const [group, tables] of Object.entries(ASSUMED)) {
    const named = Object.entries(tables).filter(([name]) => new RegExp(`["{ ]${name}("|/| =)`).test(example));
    if (named.length > 0 && !config[group]) config[group] = Object.fromEntries(named);
  }
  // With agents of its own, a config needs the one that the assumed channels name.
  if (config.agents && config.channels && !example.includes("[channels."))
    config.agents = { assistant: {}, ...config.agents };
  return stringify(config);
}

const withOwnAdapter = (text) => withExternals(`${folderWith(pageFiles)}/config.toml`, text, definitions, systemClock);

const examples = [...pages].flatMap(([path, text]) =>
  partsOf(text)
    .blocks.filter(({ language }) => language === "toml")
    .map(({ code }, index) => [path, index + 1, code]),
);

test("no example is missed", () => {
  expect(examples.length).toBeGreaterThan(0);
  expect(examples).toHaveLength([...pages.values()].join().match(/```toml/g).length);
});

test.each(examples)("in %s, TOML example %d is valid", async (_, __, example) => {
  const { steps, channels = {} } = parse(example);
  if (steps) return expect(scenario.safeParse(parse(example)).error).toBeUndefined();
  const text = completed(example);
  const known = Object.values(channels).some(({ type }) => isAdapterPath(type))
    ? await withOwnAdapter(text)
    : definitions;
  const verdict = validate(text, known);
  expect("errors" in verdict ? verdict.errors : verdict.warnings).toEqual([]);
});
