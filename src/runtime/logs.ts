import {
  compareLogLevel,
  type Filter,
  type FormattedValues,
  getAnsiColorFormatter,
  getJsonLinesFormatter,
  getTextFormatter,
  getThrottlingFilter,
  type LogLevel,
  type LogRecord,
  type TextFormatter,
} from "@logtape/logtape";
import type { Clock, LogFields, Logger } from "../contract/index.ts";
import { MINUTE, steady } from "./clock.ts";
import type { Redactor } from "./redactor.ts";
import { oneLine } from "./text.ts";

export interface LogOutput {
  write(line: string): void;
  color?: boolean;
}

export interface LogSettings {
  level: LogLevel;
  format: "text" | "json";
  /** Namespaces that log everything, whatever the level. */
  debugged: ReadonlySet<string>;
}

/** Makes loggers that share one output. Records are built here, since the library's own loggers are global. */
export class Logs {
  readonly #output: LogOutput;
  readonly #clock: Clock;
  readonly #redactor: Redactor;
  readonly #formatters: Record<LogSettings["format"], TextFormatter>;
  readonly #isFresh: Filter;
  settings: LogSettings = { level: "info", format: "text", debugged: new Set() };

  constructor(output: LogOutput, clock: Clock, redactor: Redactor) {
    this.#output = output;
    this.#clock = clock;
    this.#redactor = redactor;
    this.#formatters = {
      text: (output.color ? getAnsiColorFormatter : getTextFormatter)({ timestamp: "rfc3339", format: textLine }),
      json: getJsonLinesFormatter({ properties: "flatten" }),
    };
    this.#isFresh = getThrottlingFilter({
      limit: 3,
      windowMs: 5 * MINUTE,
      clock: steady(clock),
      key: (record) => `${record.category} ${record.rawMessage}`,
      summary: {
        level: "warning",
        logger: {
          warning: (_, { lastRecord, suppressed }) =>
            this.#write({ ...(lastRecord as LogRecord), properties: { repeats: suppressed } }),
        },
      },
    });
  }

  logger(namespace: string): Logger {
    const at =
      (level: LogLevel): Logger["info"] =>
      (message, fields) =>
        this.#log(namespace, level, message, fields);
    return { debug: at("debug"), info: at("info"), warn: at("warning"), error: at("error") };
  }

  #log(namespace: string, level: LogLevel, text: string, fields: LogFields = {}): void {
    if (compareLogLevel(level, this.settings.level) < 0 && !this.settings.debugged.has(namespace)) return;
    const message = this.#clean(text);
    const properties: Record<string, unknown> = {};
    for (const [name, value] of Object.entries(fields)) {
      if (value !== undefined) properties[name] = typeof value === "string" ? this.#clean(value) : value;
    }
    const timestamp = this.#clock.now();
    const record = { category: [namespace], level, message: [message], rawMessage: message, properties, timestamp };
    if (compareLogLevel(level, "warning") < 0 || this.#isFresh(record)) this.#write(record);
  }

  #clean(text: string): string {
    return oneLine(this.#redactor.redact(text));
  }

  #write(record: LogRecord): void {
    this.#output.write(this.#formatters[this.settings.format](record));
  }
}

function textLine({ timestamp, level, category, message, record }: FormattedValues): string {
  const fields = Object.entries(record.properties).map(
    ([name, value]) => ` ${name}=${/[\s"=]/.test(String(value)) ? JSON.stringify(value) : value}`,
  );
  return `${timestamp} ${level} ${category}: ${message}${fields.join("")}`;
}
