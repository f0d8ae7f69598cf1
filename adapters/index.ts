import type { Definition } from "../src/contract/index.ts";
import { native } from "./native/definition.ts";
import { telegram } from "./telegram/definition.ts";

export const definitions: readonly Definition[] = [telegram, native];
