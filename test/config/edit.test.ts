import { expect, spyOn, test } from "bun:test";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { addAdmin, editConfig, ReadOnlyConfig } from "../../src/config/edit.ts";
import { ConfigError, readConfig } from "../../src/config/load.ts";
import { CHANNEL, definitions, scratch } from "./support.ts";

const { folder, write } = scratch();
const read = (file) => fs.readFileSync(file, "utf8");
const claim = (file, id = "7") => addAdmin(file, definitions, "coop", id);
const adminsIn = async (file) => (await readConfig(file, definitions)).settings.channels.coop.admins;

test("C3: an edit adds its line and keeps every other byte", async () => {
  const head =
    "\ufeff# Mine\r\n[channels.coop] # bot\r\n  type=\"Pigeon\"\r\n  token = 'env:T' # kept\r\n  allow_users = [9007199254740993]\r\n";
  const tail =
    '\r\n# About the agent\r\n[agents.a]\r\nprompt = """\r\nOne\r\nTwo"""\r\n[server]\r\ndrain_seconds = 1.0';
  const file = write(`${head + tail}\r\n`);
  await claim(file);
  expect(read(file)).toBe(`${head}  admins = ["7"]\r\n${tail}\r\n`);
  expect(fs.readdirSync(dirname(file))).toEqual(["config.toml"]);
});

test.each([
  ['[channels.coop]\ntype = "hook"', []],
  ['[channels.coop]\ntype = "hook"\nadmins = 5 # me', ["5"]],
  ['[channels.coop]\ntype = "hook"\nadmins = [\n  9007199254740993, # me\n]', ["9007199254740993"]],
  ['[channels.coop]\ntype = "hook"\nadmin_users = ["5"]', ["5"]],
  ['[channels.coop]\ntype = "hook"\nadmins = [7]', []],
  ['[ channels."coop" ]\ntype = "hook"\nadmins = []', []],
  ['[channels]\ncoop = { type = "hook" }', []],
  ['[channels]\ncoop.type = "hook"\nother.type = "hook"', []],
  ['channels.coop.type = "hook"\n[log]', []],
  ['channels = { coop = { type = "hook" } }', []],
])("an admin is added to %j", async (text, others) => {
  const file = write(text);
  await claim(file);
  expect(await adminsIn(file)).toEqual([...others, "7"]);
});

test("an id stays text, whatever it holds", async () => {
  const file = write(CHANNEL);
  const id = 'a"]\nallow_users = ["*\\';
  await claim(file, id);
  expect((await readConfig(file, definitions)).settings.channels.coop).toMatchObject({ admins: [id], allow_users: [] });
  await expect(claim(file, "*")).rejects.toThrow('cannot hold "*"');
});

test("new tables go at the end, under their own headers", async () => {
  const file = write(CHANNEL);
  await editConfig(file, definitions, (document) => {
    document.channels.api = { type: "hook" };
    document.models = { local: { base_url: "http://127.0.0.1:1", extra_body: { seed: 1 } } };
  });
  expect(read(file)).toBe(
    `${CHANNEL}\n[channels.api]\ntype = "hook"\n\n[models.local]\nbase_url = "http://127.0.0.1:1"\nextra_body = {seed = 1}\n`,
  );
});

test("a table can be added to the starter's kind of file, and removed again", async () => {
  const file = write("# only a comment\n");
  await editConfig(file, definitions, (document) => Object.assign(document, { log: { level: "debug" } }));
  expect(read(file)).toBe('# only a comment\n\n[log]\nlevel = "debug"\n');
  await editConfig(file, definitions, (document) => delete document.log);
  expect(read(file).trim()).toBe("# only a comment");
});

test("an invalid result, a half-written file and a vanished channel are refused untouched", async () => {
  const file = write(CHANNEL);
  const change = (document) => Object.assign(document, { log: { level: "loud" } });
  await expect(editConfig(file, definitions, change)).rejects.toBeInstanceOf(ConfigError);
  await expect(addAdmin(file, definitions, "gone", "7")).rejects.toThrow("no longer has [channels.gone]");
  expect(read(file)).toBe(CHANNEL);
  await expect(claim(write(""))).rejects.toThrow("the file is empty");
});

test("edits at the same time all land", async () => {
  const file = write(CHANNEL);
  await Promise.all(["1", "2", "3"].map((id) => claim(file, id)));
  expect((await adminsIn(file)).sort()).toEqual(["1", "2", "3"]);
});

test("a save made during the edit is kept", async () => {
  const file = write(CHANNEL);
  let runs = 0;
  await editConfig(file, definitions, (document) => {
    if (runs++ === 0) write(`${CHANNEL}admins = [1]\n`, file);
    document.channels.coop.debug = true;
  });
  expect(read(file)).toBe(`${CHANNEL}admins = [1]\ndebug = true\n`);
});

test("a symlink stays one, and its target keeps its mode and owner", async () => {
  const [target, link] = [write(CHANNEL), join(folder(), "link.toml")];
  fs.symlinkSync(target, link);
  fs.chmodSync(target, 0o664);
  if (process.getuid() === 0) fs.chownSync(target, 1234, 1234);
  const { mode, uid, gid } = fs.statSync(target);
  await claim(link);
  expect(fs.lstatSync(link).isSymbolicLink()).toBe(true);
  expect(await adminsIn(target)).toEqual(["7"]);
  const after = fs.statSync(target);
  expect([after.mode, after.uid, after.gid]).toEqual([mode, uid, gid]);
});

test("a file without write bits is read-only, even to root", async () => {
  const file = write(CHANNEL);
  fs.chmodSync(file, 0o444);
  await expect(claim(file)).rejects.toBeInstanceOf(ReadOnlyConfig);
  expect(read(file)).toBe(CHANNEL);
});

test("a file that cannot be renamed over, as when it is mounted, is written in place", async () => {
  const file = write(`${CHANNEL}debug = false\n`);
  const { ino } = fs.statSync(file);
  using _rename = spyOn(fs, "renameSync").mockImplementation(() => {
    throw Object.assign(new Error("busy"), { code: "EBUSY" });
  });
  await editConfig(file, definitions, (document) => delete document.channels.coop.debug);
  expect(read(file)).toBe(CHANNEL);
  expect(fs.statSync(file).ino).toBe(ino);
  expect(fs.readdirSync(dirname(file))).toEqual(["config.toml"]);
});
