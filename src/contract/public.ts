// What a third-party adapter imports as "turnpike".
export * as z from "zod";
export * from "./index.ts";
