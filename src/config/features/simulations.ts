import * as z from "zod";
import { amount, count } from "../../contract/index.ts";
import { flag } from "../fields.ts";

export const sections = {
  simulations: z
    .strictObject({
      enabled: flag(true, "Whether messages can be tried as made-up people."),
      step_seconds: amount(600, "How long one simulated message may take."),
      max_steps: count(50, "The most messages in one scenario."),
      max_scenarios: count(100, "How many scenarios may be saved."),
      max_running: count(2, "How many simulations may run at once."),
    })
    .prefault({}),
};
