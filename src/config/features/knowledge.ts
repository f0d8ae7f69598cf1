import * as z from "zod";
import { amount, count } from "../../contract/index.ts";
import { FILLED, optional } from "../fields.ts";

export const agentKeys = {
  knowledge: optional(FILLED, "A folder of documents that the memory tool searches."),
};

export const sections = {
  knowledge: z
    .strictObject({
      max_files: count(5000, "The most files that are indexed in one folder."),
      max_text_bytes: count(20 * 1024 * 1024, "Once a folder has given this much text, no more files are indexed."),
      rescan_seconds: amount(300, "How often a folder is checked for changes that the system did not report."),
    })
    .prefault({}),
};
