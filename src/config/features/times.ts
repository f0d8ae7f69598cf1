import * as z from "zod";
import type { Finding } from "../findings.ts";
import type { Values } from "../tables.ts";

export const linkKeys = {};

export const schedule = z.strictObject({
  channel: z.string().describe("A name under [channels]."),
});

export const sections = {};

export function* scheduleErrors(_document: Values): Generator<Finding> {}
