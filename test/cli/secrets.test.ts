import { afterEach, beforeEach, expect, spyOn, test } from "bun:test";
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { listSecrets, migrateSecrets, setSecret, unsetSecret } from "../../src/cli/secrets.ts";
import { SecretStore } from "../../src/config/secret-store.ts";
import { openStore } from "../../src/store/open.ts";
import { CHANNEL, definitions, MODEL, scratch, TOKEN } from "../config/support.ts";
import { fakeClock, until } from "../support/clock.ts";

const { write } = scratch();
let log: ReturnType<typeof spyOn>;
beforeEach(() => {
  log = spyOn(console, "log").mockImplementation(() => {});
});
afterEach(() => log.mockRestore());

async function stored(config, name) {
  const data = join(dirname(config), "data");
  const store = openStore(data, { clock: fakeClock() });
  return new SecretStore(store, data).get(name).finally(() => store.close());
}

function askingProcess(config, options) {
  const script = `import { setSecret } from ${JSON.stringify(join(import.meta.dir, "../../src/cli/secrets.ts"))};
    await setSecret("asked", undefined, { config: ${JSON.stringify(config)} }, []);`;
  return Bun.spawn([process.execPath, "-e", script], options);
}

test("secrets are set, listed and unset while the config has faults", async () => {
  const config = write(`${MODEL}api_key = "secret:key"\n${CHANNEL.replace(TOKEN, "secret:coop")}`);
  await setSecret("coop", ` ${TOKEN}\n`, { config }, definitions);
  await setSecret("spare", "x", { config }, definitions);
  expect(await stored(config, "coop")).toBe(TOKEN);

  await listSecrets({ config }, definitions);
  expect(log.mock.calls.slice(-3).flat()).toEqual([
    "coop   used by channels.coop.token",
    "key    MISSING, needed by models.local.api_key",
    "spare  not used",
  ]);
  await unsetSecret("spare", { config }, definitions);
  await listSecrets({ config, json: true }, definitions);
  expect(JSON.parse(log.mock.lastCall[0])).toEqual([
    { name: "coop", stored: true, used_by: ["channels.coop.token"] },
    { name: "key", stored: false, used_by: ["models.local.api_key"] },
  ]);
  expect(log.mock.calls.join()).not.toContain(TOKEN);
});

test("bad names and values are refused", async () => {
  const options = { config: write(MODEL) };
  await expect(setSecret("coop/login", "x", options, definitions)).rejects.toThrow("not a usable name");
  await expect(unsetSecret("coop/login", options, definitions)).rejects.toThrow("not a usable name");
  await expect(setSecret("a", " \n", options, definitions)).rejects.toThrow("empty");
  await expect(setSecret("a", "x".repeat(65_537), options, definitions)).rejects.toThrow("64 KiB");
  await expect(unsetSecret("a", options, definitions)).rejects.toThrow("No secret has that name");
});

test("without a value, it reads a pipe", async () => {
  const config = write(MODEL);
  expect(await askingProcess(config, { stdin: Buffer.from(`${TOKEN}\r\n`) }).exited).toBe(0);
  expect(await stored(config, "asked")).toBe(TOKEN);
}, 20_000);

test("A4: on a terminal, it asks and does not echo", async () => {
  const config = write(MODEL);
  let screen = "";
  const child = askingProcess(config, { terminal: { data: (_, bytes) => (screen += Buffer.from(bytes)) } });
  await until(() => screen.includes("Value of asked:"));
  child.terminal.write(`${TOKEN}x\x7f\r`);
  await until(() => screen.includes("Stored"));
  expect(await child.exited).toBe(0);
  child.terminal.close();
  expect(screen).not.toContain("x9Qp2");
  expect(await stored(config, "asked")).toBe(TOKEN);
}, 20_000);

test("C3: migrating moves typed values only, overwrites no secret and leaves no copy", async () => {
  const text = `${MODEL}api_key = "env:KEY"\n[channels.coop]\ntype = "pigeon"\nbot_token = "${TOKEN}" # mine\nproxy = "http://127.0.0.1:3128"\n`;
  const config = write(text);
  await setSecret("coop.token", "another", { config }, definitions);
  await migrateSecrets({ config }, definitions);
  expect(readFileSync(config, "utf8")).toBe(text.replace(TOKEN, "secret:coop.token-2"));
  expect([await stored(config, "coop.token"), await stored(config, "coop.token-2")]).toEqual(["another", TOKEN]);
  expect(readdirSync(dirname(config)).sort()).toEqual(["config.toml", "data"]);
  await migrateSecrets({ config }, definitions);
  expect(log.mock.lastCall).toEqual(["No secret is typed into the config."]);
});

test("a migration that could not edit the file can be run again", async () => {
  const config = write(CHANNEL);
  chmodSync(config, 0o400);
  await expect(migrateSecrets({ config }, definitions)).rejects.toThrow("read-only");
  chmodSync(config, 0o600);
  await migrateSecrets({ config }, definitions);
  expect(readFileSync(config, "utf8")).toBe(CHANNEL.replace(TOKEN, "secret:coop.token"));
});

test("the secrets of MCP servers and the transcriber are migrated and listed", async () => {
  const text = (heard, key, token) =>
    `[transcription]\napi_key = "${heard}"\n[mcp.a]\ncommand = "x"\nenv = { API_KEY = "${key}", PORT = 80 }\n` +
    `[mcp.b]\nurl = "http://127.0.0.1:9"\nheaders.Authorization = "Bearer ${token}"\n`;
  const config = write(text("first", "second", "third"));
  await migrateSecrets({ config }, definitions);
  expect(readFileSync(config, "utf8")).toBe(
    text("secret:transcription.api_key", "secret:a.API_KEY", "secret:b.Authorization"),
  );
  expect(await stored(config, "b.Authorization")).toBe("third");
  await listSecrets({ config, json: true }, definitions);
  expect(JSON.parse(log.mock.lastCall[0]).flatMap(({ used_by }) => used_by)).toEqual([
    "mcp.a.env.API_KEY",
    "mcp.b.headers.Authorization",
    "transcription.api_key",
  ]);
});
