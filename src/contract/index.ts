// All that an adapter may import.
export type * from "./adapter.ts";
export type * from "./capabilities.ts";
export type * from "./definition.ts";
export type * from "./dialect.ts";
export * from "./dialects.ts";
export * from "./errors.ts";
export type * from "./events.ts";
export type * from "./messages.ts";
export type * from "./services.ts";
export * from "./settings.ts";
export type * from "./webhook.ts";
