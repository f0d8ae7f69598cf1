import type { Command } from "commander";
import { type Define, JSON_REPORT } from "./define.ts";
import type { AccountOptions } from "./relay-accounts.ts";
import type { ServeOptions } from "./relay-serve.ts";

const accounts = (): Promise<typeof import("./relay-accounts.ts")> => import("./relay-accounts.ts");

export function defineRelay(relay: Command, { action }: Define): void {
  action<ServeOptions>(
    relay
      .option("--listen <address>", "the address and port to serve on", "127.0.0.1:8788")
      .option("--data-dir <path>", "the relay's own folder", "relay-data")
      .option("--json", "log one JSON object a line"),
    async (options) => (await import("./relay-serve.ts")).serveRelay(options),
  );
  const account = relay.command("account").description("manage the relay's accounts, also while it runs");
  action<AccountOptions>(
    account
      .command("add")
      .description("make an account, and print its token once")
      .argument("<name>", "what owners write in their access lists")
      .option("--label <text>", "what guests see as the owner of its rooms")
      .option(...JSON_REPORT),
    async (options, [name = ""]) => (await accounts()).add(name, options),
  );
  action<AccountOptions>(
    account
      .command("list")
      .description("list the accounts")
      .option(...JSON_REPORT),
    async (options) => (await accounts()).list(options),
  );
  action<AccountOptions>(
    account
      .command("remove")
      .description("remove an account and the rooms that it shares, at once")
      .argument("<name>")
      .option(...JSON_REPORT),
    async (options, [name = ""]) => (await accounts()).remove(name, options),
  );
  action<AccountOptions>(
    account
      .command("reset")
      .description("print a new token for an account; the old one ends at once")
      .argument("<name>")
      .option(...JSON_REPORT),
    async (options, [name = ""]) => (await accounts()).reset(name, options),
  );
}
