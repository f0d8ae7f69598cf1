import type { z } from "zod";
import type { Adapter, AdapterContext } from "./adapter.ts";
import type { LoginMethod } from "./login.ts";

export interface Manifest {
  /** The API that the adapter speaks. */
  upstream: string;
  /** `sdk` runs on `package`. `port` is a small client of its own, written from the maker's docs or source. */
  strategy: "sdk" | "port";
  package?: string;
  /** Of the package or, for a port, of what it was written from. */
  testedVersion: string;
  /** The versions that are expected to work, as a semver range. */
  versionRange: string;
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
  /** Invented settings with which the adapter can be built, for checks that reach no network. */
  sample: z.input<Schema>;
  /** The platform cannot prove any chat private, so no admin can be claimed with a code. */
  onlyGroups?: boolean;
  /** QR and device flows. The first is the default. Typed credentials need none. */
  logins?: LoginMethod<z.output<Schema>>[];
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
