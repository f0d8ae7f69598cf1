export * from "../../kit/fake-platform.ts";
