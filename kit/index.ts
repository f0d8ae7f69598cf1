// The test kit, published as "turnpike/kit".
export * from "./bun-test.ts";
export * from "./clock.ts";
export * from "./contract/checks.ts";
export * from "./fake-platform.ts";
export * from "./harness.ts";
export * from "./rig.ts";
export * from "./scripted.ts";
