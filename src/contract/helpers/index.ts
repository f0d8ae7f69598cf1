// What `loadHelpers` gives.
export * from "./calls.ts";
export * from "./declaring.ts";
export * from "./faults.ts";
export * from "./files.ts";
export * from "./reading.ts";
export * from "./socket-life.ts";
export * from "./text.ts";
