import type { Definition } from "../src/contract/index.ts";
import { lark } from "./lark/definition.ts";
import { native } from "./native/definition.ts";
import { telegram } from "./telegram/definition.ts";

export const definitions: readonly Definition[] = [telegram, lark, native];
