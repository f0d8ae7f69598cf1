import type { Sections } from "../../config/schema.ts";
import type { MediaKind } from "../../contract/index.ts";
import type { MediaFailure, Reading } from "../media.ts";

export interface Job {
  input: string;
  /** Gets the scaled image or the text. With any other reading, there is no such file. */
  output: string;
  /** The name and the declared type are only hints. */
  name: string;
  declaredType?: string;
  limits: Sections["media"];
}

export interface Identity {
  kind: MediaKind;
  mimeType: string;
}

export interface Extracted extends Identity {
  reading: Reading | { as: "audio" };
  /** The media type of `output`. */
  outputType?: string;
}

/** A line from the child. Each adds to the last, so that what it had learnt survives its being killed. */
export type Report = Partial<Extracted>;

export const UNKNOWN: Identity = { kind: "file", mimeType: "application/octet-stream" };

export function nothing(failure: MediaFailure, detail?: string): Reading {
  return { as: "nothing", failure, ...(detail && { detail }) };
}

/** The detail is logged, so it must never quote the file. */
export class Unreadable extends Error {
  readonly reading: Reading;

  constructor(failure: MediaFailure, detail?: string) {
    super(failure);
    this.reading = nothing(failure, detail);
  }
}
