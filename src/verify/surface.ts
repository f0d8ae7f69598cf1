import * as z from "zod";
import { adapterRig, type Rig, type RigOptions } from "../../kit/rig.ts";
import { likely } from "../config/suggest.ts";
import { type Adapter, type Capabilities, type Definition, type Finding, PlatformError } from "../contract/index.ts";
import { issuesOf } from "./definition.ts";
import { fail, orElse, type Subject, warning } from "./subject.ts";

const method = z.custom((value) => typeof value === "function", "must be a function");
const maybe = method.optional();
const positive = z.custom((value) => typeof value === "number" && value > 0, "must be a number above zero");

const members = {
  botId: z.string().min(1),
  capabilities: method,
  listen: maybe,
  webhook: z.object({ challenge: maybe, verify: method, decode: maybe, parse: method, register: maybe }).optional(),
  send: method,
  edit: maybe,
  draft: z.object({ update: method, finish: maybe, refreshMs: positive.optional() }).optional(),
  typing: z.object({ set: method, refreshMs: positive.optional() }).optional(),
  react: maybe,
  download: maybe,
  fetchQuote: maybe,
  diagnose: maybe,
  translate: maybe,
  monthlyCalls: z.number().min(0).optional(),
  publishCommands: maybe,
  privateChat: maybe,
  links: maybe,
  startLink: maybe,
} satisfies Record<keyof Adapter, z.ZodType>;

const rate = z.object({ intervalMs: z.number().min(0), burst: positive }).optional();
const writers = ["text", "bold", "italic", "strike", "code", "link", "heading", "quote", "codeBlock", "listMarker"];

const capabilities = z.strictObject({
  dialect: z.object(Object.fromEntries(writers.map((name) => [name, method]))),
  textLimit: z.object({ size: positive, unit: z.enum(["utf16", "codepoints", "bytes"]), countsMarkup: z.boolean() }),
  streaming: z.enum(["native", "edit", "multi", "buffered"]),
  draftIntervalMs: z.number().min(0).optional(),
  maxDraftUpdates: positive.optional(),
  allowance: z
    .object({ sends: positive, windowMs: positive, per: z.enum(["message", "chat"]), proactive: z.boolean() })
    .optional(),
  pacing: z.object({ chat: rate, channel: rate }).optional(),
  idempotentForMs: positive.optional(),
  media: z.partialRecord(z.enum(["image", "file", "audio", "video"]), positive).optional(),
  buttons: z.boolean().optional(),
  threads: z.boolean().optional(),
} satisfies Record<keyof Capabilities, z.ZodType>);

export const unreachable = (): Promise<Response> =>
  Promise.reject(new PlatformError("retry", "verify reaches no network"));

/** Lends `use` an adapter that is built from the sample, and whose `fetch` reaches nothing. */
export async function withSample<T>(
  definition: Definition,
  use: (rig: Rig) => T | Promise<T>,
  { settings, fetch = unreachable }: { settings?: object; fetch?: RigOptions["fetch"] } = {},
): Promise<T> {
  const rig = await adapterRig(definition, { ...definition.sample, ...settings }, { fetch });
  try {
    return await use(rig);
  } finally {
    await rig.stop();
  }
}

function receivingFaults({ webhook }: Definition, { adapter, settings }: Rig): Finding[] {
  if (Boolean(adapter.listen) === Boolean(adapter.webhook)) {
    const has = adapter.listen ? "both listen and webhook" : "neither listen nor webhook";
    return [fail(`it has ${has}`, "Give it one, chosen by its settings if the platform has both ways.")];
  }
  if (Boolean(adapter.webhook) !== Boolean(webhook && (webhook.used?.(settings) ?? true)))
    return [fail("it and its definition disagree on whether it has a webhook", "Correct definition.webhook.")];
  if (adapter.webhook && Boolean(adapter.webhook.register) !== Boolean(webhook?.registers))
    return [fail("webhook.register and definition.webhook.registers disagree", "Have both or neither.")];
  return [];
}

export function checkSurface({ definition }: Subject): Promise<Finding[]> {
  return withSample(definition, (rig) => {
    const { adapter } = rig;
    const issues = issuesOf(z.object(members).safeParse(adapter).error, "adapter");
    if (issues.length > 0) return issues.map((issue) => fail(issue, "See the Adapter type."));
    const findings = receivingFaults(definition, rig);
    if (rig.clock.pending().length > 0)
      findings.push(fail("building it sets a timer, which a reload would leave behind", "Set timers only in listen."));
    for (const [name, value] of Object.entries(adapter)) {
      if (name in members || typeof value !== "function") continue;
      const meant = likely(name, Object.keys(members));
      findings.push(warning(`nothing calls adapter.${name}`, meant ? `Did you mean ${meant}?` : "Remove it."));
    }
    if (!adapter.diagnose) findings.push(warning("it has no diagnose", "Add one, so that doctor can check it."));
    const present = Object.keys(members).filter((name) => adapter[name as keyof Adapter] !== undefined);
    return orElse(findings, `it has ${present.join(", ")}`);
  });
}

function capabilityFaults(adapter: Adapter, kind: "private" | "group"): Finding[] {
  const declared = adapter.capabilities({ chat: "1", kind });
  const issues = issuesOf(capabilities.safeParse(declared).error, kind);
  if (issues.length > 0) return issues.map((issue) => fail(issue, "See the Capabilities type."));
  const { streaming, allowance } = declared;
  const needed = streaming === "native" ? "draft" : streaming === "edit" ? "edit" : undefined;
  const findings: Finding[] = [];
  if (needed && !adapter[needed]) {
    const cure = `Add ${needed}, or declare "buffered".`;
    findings.push(fail(`a ${kind} chat streams by "${streaming}", but there is no ${needed}`, cure));
  }
  if (adapter.typing?.usesAllowance && !allowance)
    findings.push(fail(`typing uses an allowance, but a ${kind} chat has none`, "Declare capabilities.allowance."));
  return findings;
}

export function checkCapabilities({ definition }: Subject): Promise<Finding[]> {
  return withSample(definition, ({ adapter }) =>
    orElse(
      [...capabilityFaults(adapter, "private"), ...capabilityFaults(adapter, "group")],
      "what it declares for private chats and groups has the methods it needs",
    ),
  );
}
