import type { Command } from "commander";
import type { Define } from "./define.ts";

export function defineService(_service: Command, _define: Define): void {}
