import type { Family } from "./command.ts";

export const remind: Family = {};
