import { zValidator } from "@hono/zod-validator";
import type { MiddlewareHandler, ValidationTargets } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type * as z from "zod";
import type { WithServer } from "../routes.ts";

export interface WebEnv extends WithServer {
  Variables: { signIn?: string };
}

/** The body of every answer that is not 2xx. `fields` says what is wrong with each named field. */
export interface Refusal {
  error: string;
  fields?: Record<string, string>;
}

export class Refused extends Error {
  constructor(
    readonly status: ContentfulStatusCode,
    message: string,
    readonly fields?: Refusal["fields"],
  ) {
    super(message);
  }
}

/** `limit` is what a refusal calls the size. */
export function bodyUpTo(maxSize: number, limit: string): MiddlewareHandler<WebEnv> {
  const checkSize = bodyLimit({
    maxSize,
    onError() {
      throw new Refused(413, `The request is larger than ${limit}.`, { body: "is too large" });
    },
  });
  return (c, next) => {
    // The validator would take any other body for an empty one.
    const hasBody = Number(c.req.header("content-length")) > 0 || c.req.header("transfer-encoding");
    if (hasBody && !/^application\/json\s*(;|$)/.test(c.req.header("content-type") ?? ""))
      throw new Refused(415, "Send the body as application/json.", { body: "must be application/json" });
    return checkSize(c, next);
  };
}

/** The return type is what tells the typed client of a route's input, so it is left to inference. */
export function valid<Target extends keyof ValidationTargets, Schema extends z.ZodType>(
  target: Target,
  schema: Schema,
) {
  return zValidator(target, schema, (result) => {
    if (result.success) return;
    const named = result.error.issues.map((issue) => {
      const path = issue.code === "unrecognized_keys" ? [...issue.path, issue.keys[0]] : issue.path;
      return [
        path.join(".").slice(0, 100) || "body",
        issue.code === "unrecognized_keys" ? "is not a known field" : issue.message,
      ] as const;
    });
    const first = named.slice(0, 10);
    throw new Refused(
      400,
      first.map(([field, message]) => `${field}: ${message}`).join("; "),
      Object.fromEntries(first),
    );
  });
}
