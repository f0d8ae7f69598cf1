import type { Family } from "./command.ts";

export const availability: Family = {};
