import type { z } from "zod";
import type { Adapter, AdapterContext } from "./adapter.ts";

export interface Manifest {
  /** The API and version that the adapter was written for. */
  upstream: string;
  /** `simulated` until someone has run the adapter against the live service. */
  status: "simulated" | "live" | "built-in";
}

export type AdapterFactory<Settings> = (settings: Settings, context: AdapterContext) => Adapter;

/** A platform as data. Config checks and routes derive from it, without loading the adapter. */
export interface Definition<Schema extends z.ZodObject = z.ZodObject> {
  /** What users write after `type =`, in lower case. */
  type: string;
  name: string;
  /** The keys that this platform adds to a channel. Changing any of them makes a new connection. */
  settings: Schema;
  /** Where the operator gets the credentials. */
  consoleUrl?: string;
  manifest: Manifest;
  webhook?: {
    /** The secret setting that requests are verified with. */
    credential: string;
    /** Whether these settings receive by webhook. Always, if absent. */
    used?(settings: z.output<Schema>): boolean;
    /** The adapter registers its own address, so the channel needs a `public_url`. */
    registers?: boolean;
  };
  /** Imports the adapter, so that a platform nobody configured costs no memory. Secrets arrive resolved. */
  load(): Promise<AdapterFactory<z.output<Schema>>>;
}
