import { type TraceEntry, type TraceFilter, traceOf } from "../reports/trace.ts";
import { oneLine } from "../runtime/text.ts";
import { peek } from "../store/open.ts";
import { findDataDir } from "./control.ts";
import { duration, localTime, printJson } from "./print.ts";

/** Reads the database directly, so it also explains a server that has died. */
export async function trace(options: TraceFilter & { config: string; json?: boolean }): Promise<void> {
  const entries = (await peek(findDataDir(options.config), (store) => traceOf(store, options))) ?? [];
  if (options.json) printJson(entries);
  else if (entries.length === 0)
    console.log("No message has arrived. `turnpike status` shows whether the channels receive.");
  else console.log(entries.flatMap(describe).map(oneLine).join("\n"));
}

function describe({
  at,
  channel,
  chat,
  thread,
  sender,
  senderName,
  verdict,
  reason,
  detail,
  timing,
  deliveries,
}: TraceEntry): string[] {
  const place = `${channel}, chat ${chat}${thread ? `, thread ${thread}` : ""}`;
  const from = sender === undefined ? "" : `, from ${sender}${senderName ? ` ${JSON.stringify(senderName)}` : ""}`;
  const ending = `${verdict}${reason ? ` (${reason})` : ""}${timing ? ` after ${duration(timing.ended)}` : ""}`;
  const notable = deliveries.some(({ state, attempts }) => state !== "sent" || attempts > 1) ? deliveries : [];
  return [
    `${localTime(at)}  ${place}${from}: ${ending}${deliveries.length > 0 && notable.length === 0 ? ", sent" : ""}`,
    ...(detail ? [`    ${detail}`] : []),
    ...notable.map(({ state, attempts, possibleRepeat, detail }, index) => {
      const facts = `${state}, ${attempts} ${attempts === 1 ? "try" : "tries"}${possibleRepeat ? ", possible repeat" : ""}`;
      return `    Part ${index + 1} of ${notable.length}: ${facts}${detail ? `: ${detail}` : ""}`;
    }),
  ];
}
