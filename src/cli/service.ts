import type { Command } from "commander";
import type { Define } from "./define.ts";
import type { ServiceOptions } from "./service-actions.ts";

export function defineService(service: Command, { action }: Define): void {
  action<ServiceOptions>(
    service
      .command("install")
      .description("write a hardened systemd unit for this config")
      .option("--user <name>", "whom it runs as (default: the config's owner)")
      .option("--allow-write <folder...>", "more folders that it and its programs may change")
      .option("--unit <file>", "where to write it", "/etc/systemd/system/turnpike.service")
      .option("--force", "replace a different unit that is there")
      .option("--print", "print it, and write nothing"),
    async (options) => (await import("./service-actions.ts")).install(options),
  );
}
