import type { Command } from "commander";
import type { BackupOptions } from "./backup-actions.ts";
import { type Define, JSON_REPORT } from "./define.ts";

const actions = (): Promise<typeof import("./backup-actions.ts")> => import("./backup-actions.ts");

export function defineBackup(backup: Command, { action }: Define): void {
  action<BackupOptions>(
    backup
      .command("create", { isDefault: true })
      .description("copy the config, the database, attachments and workspaces; this is the default")
      .argument("[folder]", "a new folder (default: turnpike-backup-TIME)")
      .option("--with-key", "also copy the key that opens the stored secrets")
      .option(...JSON_REPORT),
    async (options, [folder]) => (await actions()).create(folder, options),
  );
  action<BackupOptions>(
    backup
      .command("restore")
      .description("check a backup, and put it where --config says")
      .argument("<folder>")
      .option("--key <file>", "the secret key, if neither the backup nor the data folder has it")
      .option("--drop-secrets", "if the key is lost: restore all but the stored secrets")
      .option("--replace", "move the data that is there aside")
      .option(...JSON_REPORT),
    async (options, [folder = ""]) => (await actions()).restore(folder, options),
  );
}
