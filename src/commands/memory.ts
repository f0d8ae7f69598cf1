import type { Family } from "./command.ts";

export const memory: Family = {};
