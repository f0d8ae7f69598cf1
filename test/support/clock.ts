export * from "../../kit/clock.ts";
