import * as z from "zod";
import { closureOf } from "../availability/closure.ts";
import { spansOf } from "../availability/hours.ts";
import { changeHours, type HoursChange } from "../availability/switching.ts";
import { isBuiltIn } from "../channels/built-in.ts";
import type { LinkSettings } from "../config/schema.ts";
import type { Gateway } from "../gateway.ts";
import { hostZone, zonedMinute } from "../runtime/calendar.ts";
import { messageOf } from "../runtime/errors.ts";
import { oneLine, shorten } from "../runtime/text.ts";
import { failure, notice } from "../turn/turn.ts";
import { type Call, type CommandResult, command, type Family, NO_INPUT, refuse } from "./command.ts";

const MOST_ENTRIES = 21;

function show({ clock, config }: Gateway, { notices }: Call, link: LinkSettings): CommandResult {
  const { hours, hours_enabled: enabled } = link;
  const timezone = link.hours_timezone ?? config().server.timezone ?? hostZone();
  const opensAt = closureOf(config(), link, clock.now())?.opensAt ?? null;
  const data = { hours, enabled, timezone, open: opensAt === null, opensAt };
  if (hours.length === 0) return { ...notice(notices.hours.none), data };
  const open = enabled ? notices.hours.open : notices.hours.off;
  const state = opensAt === null ? open : notices.hours.closed(zonedMinute(opensAt, timezone));
  return { ...notice(`${notices.hours.are(hours, timezone)}\n${state}`), data };
}

async function change(gateway: Gateway, call: Call, wanted: HoursChange): Promise<CommandResult> {
  const { link, notices } = call;
  if (isBuiltIn(link.channel)) return refuse("built-in", notices.hours.builtIn);
  try {
    await changeHours(gateway, link, wanted);
  } catch (error) {
    const lines = Object.entries(wanted).map(([key, value]) => `${key} = ${JSON.stringify(value)}`);
    return failure("config-not-edited", notices.hours.byHand(lines), messageOf(error));
  }
  return show(gateway, call, { ...link, ...wanted });
}

export const availability: Family = {
  show: command({
    description: "This chat's working hours.",
    input: NO_INPUT,
    run: (gateway, call) => show(gateway, call, call.link),
  }),
  on: command({
    description: "Keep this chat's working hours.",
    input: NO_INPUT,
    adminOnly: true,
    confirm: true,
    run: (gateway, call) =>
      call.link.hours.length > 0
        ? change(gateway, call, { hours_enabled: true })
        : refuse("no-hours", call.notices.hours.none),
  }),
  off: command({
    description: "Answer here at any time.",
    input: NO_INPUT,
    adminOnly: true,
    confirm: true,
    run: (gateway, call) =>
      call.link.hours.length > 0 ? change(gateway, call, { hours_enabled: false }) : show(gateway, call, call.link),
  }),
  set: command({
    description: "Set this chat's working hours, like mon-fri 09:00-18:00; sat 10:00-14:00.",
    input: z.object({ hours: z.string().trim().min(1) }),
    usage: "mon-fri 09:00-18:00; sat 10:00-14:00",
    fromWords: (hours) => ({ hours }),
    adminOnly: true,
    confirm: true,
    run(gateway, call, input) {
      const words = call.notices.hours;
      const entries = input.hours.normalize("NFKC").split(/[;\n]|(?<=\d),/, MOST_ENTRIES + 1);
      if (entries.length > MOST_ENTRIES) return refuse("bad-hours", words.tooMany(MOST_ENTRIES));
      const hours = entries.map((entry) => entry.trim()).filter(Boolean);
      const bad = hours.length === 0 ? input.hours : hours.find((entry) => !spansOf(entry));
      if (bad !== undefined) return refuse("bad-hours", words.unclear(shorten(oneLine(bad), 60)));
      return change(gateway, call, { hours, ...(!call.link.hours_enabled && { hours_enabled: true }) });
    },
  }),
};
