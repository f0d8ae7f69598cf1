import type { Family } from "./command.ts";

export const access: Family = {};
