import { afterEach, expect, test } from "bun:test";
import { appendFileSync, mkdirSync, renameSync, rmSync, symlinkSync, utimesSync } from "node:fs";
import { dirname, join } from "node:path";
import { watchConfig } from "../../src/config/watch.ts";
import { fakeClock, until } from "../support/clock.ts";
import { scratch } from "./support.ts";

const { folder, write } = scratch();
const stops = [];
afterEach(() => {
  for (const stop of stops.splice(0)) stop();
});

function watching(paths, loadedText) {
  const clock = fakeClock();
  const seen = { changes: 0, looks: 0 };
  const listPaths = () => {
    seen.looks++;
    return paths;
  };
  const stop = watchConfig(listPaths, clock, () => seen.changes++, loadedText);
  stops.push(stop);
  // The clock stands still, so only an event from the file system can bring the next look forward.
  // The save is repeated because Bun drops an event that follows a like one within a millisecond or two.
  const heard = (save = () => {}) =>
    until(() => {
      save();
      return clock.pending()[0] <= 200;
    });
  const reacts = async (save) => {
    const before = seen.changes;
    await heard(save);
    await clock.advance(300);
    expect(seen.changes).toBe(before + 1);
  };
  return { clock, seen, stop, heard, reacts };
}

function pointTo(target, link) {
  symlinkSync(target, `${link}.new`);
  renameSync(`${link}.new`, link);
}

test.each([
  ["in place", (file, text) => write(text, file)],
  ["by renaming over it", (file, text) => renameSync(write(text, `${file}.tmp`), file)],
  ["by deleting and creating it", (file, text) => [rmSync(file), write(text, file)]],
  ["by swapping a symlink", (file, text) => pointTo(write(text), file)],
])("C2: saving %s is noticed each time", async (_, save) => {
  const file = write("# 0");
  const { reacts } = watching([file]);
  for (const text of ["# 1", "# 2", "# 3"]) {
    await reacts(() => save(file, text));
  }
});

test("a symlink's target in another folder is watched", async () => {
  const [target, link] = [write("# 0"), join(folder(), "config.toml")];
  pointTo(target, link);
  const { reacts } = watching([link]);
  await reacts(() => renameSync(write("# 1", `${target}.tmp`), target));
});

test("so is a symlinked folder on the way to the file", async () => {
  const [home, mounts] = [folder(), folder()];
  pointTo(dirname(write("# 0")), join(mounts, "current"));
  pointTo(join(mounts, "current", "config.toml"), join(home, "config.toml"));
  const { reacts } = watching([join(home, "config.toml")]);
  await reacts(() => pointTo(dirname(write("# 1")), join(mounts, "current")));
});

test("a secret file is noticed when it appears, changes and goes", async () => {
  const secret = join(folder(), "later", "token");
  const { reacts } = watching([write("# 0"), secret]);
  mkdirSync(dirname(secret));
  for (const act of [() => write("a", secret), () => write("b", secret), () => rmSync(secret, { force: true })]) {
    await reacts(act);
  }
});

test("a secret file that a reload names is watched from then on", async () => {
  const secret = write("a");
  const paths = [write("# 0")];
  const { clock, seen, reacts } = watching(paths);
  await reacts(() => write("# 1", paths[0]));
  paths.push(secret);
  await clock.advance(2000);
  expect(seen.changes).toBe(1);
  await reacts(() => write("b", secret));
});

test("C1: a save is not reported while it is still being written", async () => {
  const file = write("# 0");
  const { clock, seen, heard } = watching([file]);
  write("", file);
  await heard();
  for (let piece = 0; piece < 5; piece++) {
    await clock.advance(150);
    appendFileSync(file, "#");
  }
  expect(seen.changes).toBe(0);
  await clock.advance(20_000);
  expect(seen.changes).toBe(1);
});

test("the same content is no change", async () => {
  const file = write("\ufeff# 0");
  const { clock, seen, heard } = watching([file], "\ufeff# 0");
  write("\ufeff# 0", file);
  utimesSync(file, 1, 1);
  await heard();
  await clock.advance(20_000);
  expect(seen.changes).toBe(0);
});

test("a change made before the watch began is not missed", async () => {
  await watching([write("# newer")], "# loaded").reacts();
});

test("writes to a database in the same folder cause no look", async () => {
  const file = write("# 0");
  const database = write("", join(dirname(file), "turnpike.db-wal"));
  const marker = write("", join(dirname(file), "marker"));
  const [quiet, witness] = [watching([file]), watching([marker])];
  for (let count = 0; count < 50; count++) appendFileSync(database, "page");
  // Events come in order, so the database's have all arrived once this one has.
  appendFileSync(marker, "x");
  await witness.heard();
  await quiet.clock.advance(4000);
  expect(quiet.seen.looks).toBe(1);
});

test("the poll goes on without events, until the watch is stopped", async () => {
  const { clock, seen, stop } = watching([write("# 0")]);
  await clock.advance(10_000);
  expect(seen.looks).toBe(3);
  stop();
  expect(clock.pending()).toEqual([]);
});
