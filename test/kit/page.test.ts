import { expect, onTestFinished, test } from "bun:test";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fakePlatform, scriptedBot, until } from "../../kit/index.ts";
import { folderWith, pageFiles, root } from "./page.ts";

/** The page's files as a project that depends on the package. */
function project() {
  const folder = folderWith(pageFiles);
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(root, join(folder, "node_modules/turnpike"));
  return folder;
}

test("the adapter of docs/adapters.md takes a real turn, from a folder with no node_modules", async () => {
  const { simulate } = await import(join(project(), "pigeon.harness.ts"));
  const pigeon = simulate();
  onTestFinished(pigeon.stop);
  const adapter = join(folderWith({ "pigeon.ts": pageFiles["pigeon.ts"] }), "pigeon.ts");
  await using bot = await scriptedBot({ adapter, settings: pigeon.settings, script: ["Two **plus** two is 4."] });
  pigeon.say({ text: "2 + 2?" });
  expect(await until(() => pigeon.shown("mira")[0])).toBe("Two plus two is 4.");
  expect([bot.prompts, bot.health().state]).toEqual([[expect.stringMatching(/2 \+ 2\?$/)], "healthy"]);
});

test("the page's own test passes in a project that depends on the package", async () => {
  const child = Bun.spawn([process.execPath, "--no-install", "test", "./pigeon.test.ts"], {
    cwd: project(),
    stderr: "pipe",
  });
  const output = await child.stderr.text();
  expect(output).toMatch(/^ \d\d pass\n \d skip\n 0 fail$/m);
  expect(await child.exited).toBe(0);
}, 30_000);

test("a script may be a function, and a list that runs out fails visibly", async () => {
  for (const [script, answer] of [
    [async (prompt) => prompt.split("\n").at(-1).toUpperCase(), /^HI$/],
    [[], /model/],
  ]) {
    const platform = fakePlatform();
    await using _ = await scriptedBot({ adapter: platform.definition, script });
    await platform.say("hi");
    expect(await until(() => platform.texts()[0])).toMatch(answer);
  }
});

test("a scripted bot whose channel is parked says why", async () => {
  const adapter = join(folderWith(pageFiles), "pigeon.ts");
  await expect(scriptedBot({ adapter, script: [] })).rejects.toThrow(/parked: .*token is missing/);
});
