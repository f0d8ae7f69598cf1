import * as z from "zod";

const LONGEST_TEXT = 20_000;

export const SWITCHED_OFF = "Simulations are switched off. Set enabled = true under [simulations].";
export const NO_SUCH = "There is no such scenario.";

const VERDICTS = ["replied", "silent", "blocked", "stopped", "failed", "refused"] as const;

const words = z.string().trim().min(1, "is empty").max(LONGEST_TEXT);

const step = z.strictObject({
  text: words,
  /** The agent is told of it, and nothing else follows from it. */
  role: z.enum(["participant", "admin"]).default("participant"),
  /** Steps with the same role and name come from the same made-up person. */
  name: z
    .string()
    .regex(/^[^\p{Cc}\p{Cs}]{1,32}$/u, "must be one line of 1 to 32 characters")
    .optional(),
  /** In a group, whether the message addresses the bot. */
  mention: z.boolean().default(true),
  expect: z.enum(VERDICTS).optional(),
  /** Something that the answer must contain, in any case. */
  expect_text: words.optional(),
});

const name = z.string().min(1).max(256).optional();

export const scenario = z
  .strictObject({
    agent: name,
    /** With `chat`, names the link whose settings are used. Alone, it stands for the channel's default link. */
    channel: name,
    chat: name,
    chat_type: z.enum(["private", "group"]).default("private"),
    steps: z.array(step).min(1, "needs at least one step"),
  })
  .refine(({ agent, channel }) => !(agent && channel), { path: ["agent"], error: "cannot be given with a channel" })
  .refine(({ channel, chat }) => channel || !chat, { path: ["chat"], error: "needs a channel" });

export const scenarioName = z
  .string()
  .regex(/^[\p{L}\p{N}][\p{L}\p{N} _.-]{0,63}$/u, 'must be 1 to 64 letters, digits, spaces, "_", "." or "-"');

export type Scenario = z.output<typeof scenario>;
export type Step = Scenario["steps"][number];
