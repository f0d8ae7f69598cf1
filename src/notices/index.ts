import type { Sections } from "../config/schema.ts";
import { en, type Notices } from "./en.ts";
import { zhCN } from "./zh-CN.ts";

export type { Notices };

/** Everything that Turnpike itself says in a chat. */
export function noticesIn(language: Sections["server"]["language"]): Notices {
  return { en, "zh-CN": zhCN }[language];
}
