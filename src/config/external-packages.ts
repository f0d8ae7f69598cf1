// "turnpike" and "zod" as a third-party adapter gets them.
import * as contract from "../contract/index.ts";
import type * as published from "../contract/public.ts";

// The CommonJS build is a second copy, whose schemas work with ours. Handing out all of our own would keep the parts
// that we never use in the executable's first load, at a cost in idle memory to everyone.
export const zod: typeof published.z = require("zod");

export const turnpike: typeof published = { ...contract, z: zod };
