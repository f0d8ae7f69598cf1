import type { Command } from "commander";
import type { Define } from "./define.ts";

export function defineMem(_mem: Command, _define: Define): void {}
