import * as z from "zod";
import { count } from "../../contract/index.ts";
import type { Finding } from "../findings.ts";
import type { Values } from "../tables.ts";

export const agentKeys = {};

export const channelKeys = {
  organization: z
    .string()
    .min(1)
    .optional()
    .describe("A label. No memory passes between channels whose labels differ."),
};

export const sections = {
  memory: z.strictObject({ recall_bytes: count(600, "The most that is recalled for one turn.") }).prefault({}),
};

export function* memoryErrors(_document: Values): Generator<Finding> {}
