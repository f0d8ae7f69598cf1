// All that an adapter may import.
export * from "./access-token.ts";
export type * from "./adapter.ts";
export type * from "./capabilities.ts";
export type * from "./definition.ts";
export type * from "./dialect.ts";
export * from "./dialects.ts";
export * from "./errors.ts";
export type * from "./events.ts";
export * from "./http.ts";
export type * from "./login.ts";
export type * from "./messages.ts";
export type * from "./services.ts";
export * from "./settings.ts";
export type * from "./webhook.ts";
