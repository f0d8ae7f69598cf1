import * as z from "zod";
import type { Finding } from "../findings.ts";
import type { Values } from "../tables.ts";

export const mcpKeys = {};

export const linkKeys = {
  resume: z
    .enum(["immediate", "manual", "next_message"])
    .default("immediate")
    .describe("When a blocked turn goes on, once its request has been granted."),
};

export const sections = {};

export function* signInErrors(_document: Values): Generator<Finding> {}
