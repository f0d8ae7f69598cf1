import { afterEach, beforeEach, expect, test } from "bun:test";
import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { SecretStore } from "../../src/config/secret-store.ts";
import { openStore } from "../../src/store/open.ts";
import { fakeClock } from "../support/clock.ts";
import { scratch, TOKEN } from "./support.ts";

const { folder, write } = scratch();
let home: string, keyFile: string, store: ReturnType<typeof openStore>, secrets: SecretStore;
beforeEach(() => {
  home = folder();
  keyFile = join(home, "secrets.key");
  store = openStore(home, { clock: fakeClock() });
  secrets = new SecretStore(store, home);
});
afterEach(() => store.close());

test("secrets are kept, replaced and removed, and adapters' own are not listed", async () => {
  expect(await secrets.get("a")).toBeUndefined();
  await Promise.all([secrets.set("b", "茶"), secrets.set("a", "old"), secrets.set("coop/login", "own")]);
  await secrets.set("a", "new");
  expect(await Promise.all(["a", "b", "coop/login"].map((name) => secrets.get(name)))).toEqual(["new", "茶", "own"]);
  expect(secrets.names()).toEqual(["a", "b"]);
  expect([await secrets.unset("a"), await secrets.unset("a")]).toEqual([true, false]);
});

test("A4: no file holds the value, and the key is private", async () => {
  await secrets.set("a", TOKEN);
  store.close();
  expect(statSync(keyFile).mode & 0o777).toBe(0o600);
  expect(readdirSync(home).filter((name) => name.endsWith(".tmp"))).toEqual([]);
  for (const name of readdirSync(home)) expect(readFileSync(join(home, name), "latin1")).not.toContain(TOKEN);
});

test("a value does not open under another name", async () => {
  await secrets.set("a", TOKEN);
  await store.commit(() => store.run("UPDATE secrets SET name = 'b'"));
  await expect(secrets.get("b")).rejects.toThrow("does not open");
});

test("a missing, wrong or damaged key is explained, and a damaged one is not replaced", async () => {
  await secrets.set("a", TOKEN);
  rmSync(keyFile);
  await expect(secrets.get("a")).rejects.toThrow("secrets.key is missing");
  await secrets.set("b", "under a new key");
  await expect(secrets.get("a")).rejects.toThrow("does not open");
  write("scrap", keyFile);
  await expect(secrets.set("c", "x")).rejects.toThrow("is damaged");
  expect(readFileSync(keyFile, "utf8")).toBe("scrap");
});
