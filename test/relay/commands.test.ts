import { expect, spyOn, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { defineRelay } from "../../src/cli/relay.ts";
import { OperatorError } from "../../src/runtime/errors.ts";
import { useRig } from "./rig.ts";

const rig = useRig();

/** Gives what `turnpike relay` printed on standard output, or its refusal. */
async function relay(dataDir, ...args) {
  const program = new Command().exitOverride();
  const action = (command, perform) => command.action(() => perform(command.optsWithGlobals(), command.args));
  defineRelay(program.command("relay"), { action });
  using printed = spyOn(console, "log").mockImplementation(() => {});
  using _remarks = spyOn(console, "error").mockImplementation(() => {});
  try {
    await program.parseAsync(["relay", ...args, "--data-dir", dataDir], { from: "user" });
    return printed.mock.calls.join("\n");
  } catch (error) {
    if (!(error instanceof OperatorError)) throw error;
    return `refused: ${error.message}`;
  }
}

test("accounts are added, listed, reset and removed while the relay runs", async () => {
  const { dataDir, url, clock } = rig.relay();
  const account = (...args) => relay(dataDir, "account", ...args);
  const olga = rig.node({ home: { url, token: await account("add", "olga", "--label", "The office") } });
  await olga.reaches("online");
  expect(await account("add", "olga")).toContain("refused: olga exists already");
  expect(await account("list")).toStartWith('olga  "The office", shares');

  const { token } = JSON.parse(await account("reset", "olga", "--json"));
  await clock.advance(1000);
  await olga.reaches("parked");
  olga.reload({ home: { url, token } });
  await olga.reaches("online");
  expect(await account("list", "--json")).not.toMatch(/token|salt/);

  expect(await account("remove", "olga")).toStartWith("Removed olga");
  expect(await account("list", "--json")).toBe("[]");
  for (const verb of ["remove", "reset"]) expect(await account(verb, "olga")).toContain("no such account");
  expect(await relay(dataDir, "--listen", "127.0.0.1:0")).toMatch(/Another Turnpike is already using .* --data-dir/);
});

test.each([
  [["account", "add", "Ann Lee"], "lower-case letters"],
  [["account", "add", "ann", "--label", "two\nlines"], "one line"],
  [["account", "list"], "There is no relay in"],
  [["--listen", "everywhere"], "--listen is not an address"],
])("%p is refused, and leaves no folder", async (args, cause) => {
  const dataDir = join(rig.folder(), "relay");
  expect(await relay(dataDir, ...args)).toContain(cause);
  expect(existsSync(dataDir)).toBe(false);
});
