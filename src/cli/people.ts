import type { Command } from "commander";
import type { Define } from "./define.ts";

export function definePeople(_people: Command, _define: Define): void {}
