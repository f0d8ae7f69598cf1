import type { Server } from "./wire.ts";

/** Families whose published templates end the prompt with `<think>`. */
const OPENING_FAMILIES = /deepseek.?r1|r1.distill|qwq|(?<!\bnon?.?)thinking|exaone.deep|minimax.m\d/i;

/** Whether a prompt ends in `<think>`, with the configured `thinking` and with it switched off. */
export interface Opening {
  usual?: boolean;
  switchedOff?: boolean;
}

export function nameSuggestsOpening({ kind, model = "" }: Server): boolean {
  return kind !== "deepseek" && kind !== "openai" && OPENING_FAMILIES.test(model);
}

/** By a template's last tag, for a server that will not render it. Undefined if it has none. */
export function templateSuggestsOpening(template: string): boolean | undefined {
  const [opens, closes] = [template.lastIndexOf("<think>"), template.lastIndexOf("</think>")];
  return opens === closes ? undefined : opens > closes;
}
