import * as z from "zod";
import { timezoneOf } from "../people/accounts.ts";
import { deleteReminder } from "../reminders/rows.ts";
import { byCode, setReminder, shown, visibleTo } from "../reminders/setting.ts";
import { readZone, setZone } from "../reminders/zones.ts";
import { hostZone, localMinute } from "../runtime/calendar.ts";
import { oneLine, shorten } from "../runtime/text.ts";
import { NO_ACCOUNT, notice } from "../turn/turn.ts";
import { command, type Family, NO_INPUT, refuse } from "./command.ts";

const LISTED_CHARACTERS = 100;
const isAll = (code: string): boolean => /^(all|全部)$/i.test(code);

const request = z.object({ when: z.string().optional(), text: z.string() });
const setting = { usage: "WHEN TEXT", fromWords: (text: string) => ({ text }), personOnly: true } as const;

const set = command({
  ...setting,
  description: "Send text here at a time. With task, the agent acts on it then.",
  input: request.extend({ task: z.boolean().optional(), replaces: z.string().optional() }),
  run: setReminder,
});

export const remind: Family = {
  list: command({
    description: "The person's reminders.",
    input: NO_INPUT,
    personOnly: true,
    run(gateway, call) {
      const { line, none } = call.notices.reminders;
      const data = visibleTo(gateway, call).map(shown);
      const lines = data.map((one) => line({ ...one, text: shorten(oneLine(one.text), LISTED_CHARACTERS) }));
      return { ...notice(lines.join("\n") || none), data };
    },
  }),
  "": { ...set, description: "Short for set." },
  set,
  task: command({
    ...setting,
    description: "Have the agent act on text at a time.",
    input: request,
    run: (gateway, call, input) => setReminder(gateway, call, { ...input, task: true }),
  }),
  cancel: command({
    description: 'Cancel a reminder by its code, or "all".',
    input: z.object({ code: z.string().trim().min(1) }),
    usage: "CODE|all",
    fromWords: (code) => ({ code }),
    personOnly: true,
    confirm: ({ code }) => isAll(code),
    run(gateway, call, { code }) {
      const words = call.notices.reminders;
      const visible = visibleTo(gateway, call);
      const chosen = isAll(code) ? visible : [byCode(visible, code) ?? []].flat();
      if (chosen.length === 0) return refuse("unknown-reminder", isAll(code) ? words.none : words.unknown);
      const write = (): void => {
        for (const { id } of chosen) deleteReminder(gateway.store, id);
      };
      return { ...notice(words.cancelled(chosen.length)), data: { cancelled: chosen.length }, write };
    },
  }),
  timezone: command({
    description: "Show or set the person's time zone.",
    input: z.object({ zone: z.string().trim().optional() }),
    usage: "[ZONE|default]",
    fromWords: (zone) => ({ zone }),
    personOnly: true,
    run(gateway, call, { zone }) {
      const { store, clock, reminders } = gateway;
      const { actor, config } = call;
      const words = call.notices.reminders;
      const tell = (timezone = hostZone(), ...more: string[]) => ({
        ...notice([words.zone(timezone, localMinute(clock.now(), timezone)), ...more].join("\n")),
        data: { timezone },
      });
      if (!zone) return tell(timezoneOf(store, config, actor.account));
      if (actor.account === NO_ACCOUNT) return refuse("no-account", words.noAccount);
      const chosen = zone.toLowerCase() === "default" ? null : readZone(zone);
      if (chosen === undefined) return refuse("bad-zone", words.unknownZone);
      const write = (): void => {
        setZone(store, actor.account, chosen);
        // The config's schedules for this person follow their zone.
        store.afterCommit(() => reminders.reconcile());
      };
      const kept = visibleTo(gateway, call).length > 0 ? [words.zoneKept] : [];
      return { ...tell(chosen ?? config.server.timezone, ...kept), write };
    },
  }),
};
