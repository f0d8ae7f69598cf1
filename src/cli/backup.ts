import type { Command } from "commander";
import type { Define } from "./define.ts";

export function defineBackup(_backup: Command, _define: Define): void {}
