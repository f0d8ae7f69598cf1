import * as z from "zod";
import { count } from "../../contract/index.ts";

export const agentKeys = {
  knowledge: z.string().min(1).optional().describe("A folder of documents that the memory tool searches."),
};

export const sections = {
  knowledge: z.strictObject({ max_files: count(5000, "The most files that are indexed in one folder.") }).prefault({}),
};
