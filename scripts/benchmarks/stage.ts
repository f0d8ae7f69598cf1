import { type ModelSimulator, modelSimulator } from "../../test/simulators/model.ts";
import { nativeSimulator } from "../../test/simulators/native.ts";
import { telegramSimulator } from "../../test/simulators/telegram.ts";
import { removeFolder, temporaryFolder } from "../support/children.ts";
import { cpuMs, killTree, memoryMiB } from "../support/processes.ts";
import type { Running, Subject } from "./subjects/subject.ts";

export const CONTEXT_TOKENS = 128_000;
export const MOST_USERS = 200;
export const userId = (user: number) => 100_001 + user;

/** A message whose way is being timed, in `performance.now()`. */
export interface Question {
  text: string;
  user: number;
  chat: number;
  sentAt: number;
  /** When the model was first asked. */
  askedAt?: number;
  /** When the whole answer was first in the chat. */
  answeredAt?: number;
  answered: PromiseWithResolvers<void>;
}

export interface StageOptions {
  /** The native channel in place of Telegram. */
  native?: boolean;
  /** The model takes images. */
  vision?: boolean;
  /** For Turnpike alone: gives a command to run it under, which may keep files in the stage's folder. */
  wrap?(folder: string): string[];
  /** For Turnpike alone: settings of its `agent` and its `channel`, and whole sections of its config. */
  settings?: { agent?: object; channel?: object; [section: string]: object };
}

const QUESTION = /Question (\d+)\./g;
const ANSWER = /Answer (\d+)\./g;
const numbersIn = (text, pattern) => [...text.matchAll(pattern)].map((match) => Number(match[1]));

/** Some subjects put words of their own after the user's, so all that the user said is searched. */
function newestQuestion({ messages }) {
  const said = JSON.stringify(messages.filter(({ role }) => role === "user"));
  return numbersIn(said, QUESTION).reduce((newest, number) => Math.max(newest, number), 0);
}

/** What the model says to a request unless a scenario scripts it. */
export const answerTo = (body) => `Answer ${newestQuestion(body)}.`;

/** One subject between a simulated Telegram and a simulated model that answers at once. */
export class Stage implements AsyncDisposable {
  readonly telegram = telegramSimulator();
  readonly model: ModelSimulator;
  readonly settings: StageOptions["settings"];
  readonly wrap: string[] | undefined;
  readonly native?: ReturnType<typeof nativeSimulator>;
  readonly folder = temporaryFolder("bench");
  readonly #questions = new Map<number, Question>();
  running: Running | undefined;

  constructor(
    readonly subject: Subject,
    { native = false, vision = false, settings = {}, wrap }: StageOptions = {},
  ) {
    this.settings = settings;
    this.wrap = wrap?.(this.folder);
    this.model = modelSimulator({ contextTokens: CONTEXT_TOKENS, strict: false, vision });
    if (native) this.native = nativeSimulator();
    this.model.respond(answerTo);
    this.model.onRequest(({ body, at }) => {
      const question = this.#questions.get(newestQuestion(body));
      if (question) question.askedAt ??= at;
    });
    this.telegram.onCall(({ method, params }) => {
      if (method !== "sendMessage" && method !== "editMessageText") return;
      const at = performance.now();
      for (const number of numbersIn(params.text, ANSWER)) {
        const question = this.#questions.get(number);
        // A call that met a fault has shown nothing.
        if (!question || this.timesAnswered(question) === 0) continue;
        question.answeredAt ??= at;
        question.answered.resolve();
      }
    });
  }

  start() {
    this.running = this.subject.start(this);
  }

  /** Starts the subject, and resolves once it waits for messages. */
  async open() {
    this.start();
    await (this.native ? this.within("a port", this.running.ready) : this.until("a poll", this.telegram.polling));
  }

  /** As kill -9 does, to every process of the subject. */
  async kill() {
    const { running } = this;
    if (!running) return;
    this.running = undefined;
    killTree(running.pid);
    await running.exited;
  }

  /** Asks the subject to end, as a service manager does. */
  async stop() {
    const { pid, exited } = this.running;
    process.kill(pid, "SIGTERM");
    await this.within("an exit", exited);
    this.running = undefined;
  }

  /** A user, numbered from 0, writes in their private chat. With a `photo` or `document` among the fields, it is the caption. */
  say(user: number, fields = {}) {
    const number = this.#questions.size + 1;
    const text = `Question ${number}.`;
    const chat = fields.chat ?? userId(user);
    const question: Question = { text, user, chat, sentAt: performance.now(), answered: Promise.withResolvers() };
    this.#questions.set(number, question);
    const words = "photo" in fields || "document" in fields ? { caption: text } : { text };
    this.telegram.say({ from: userId(user), ...words, ...fields });
    return question;
  }

  /** Writes, and waits for the whole answer. */
  async ask(user: number, fields = {}) {
    const question = this.say(user, fields);
    await this.within("an answer", question.answered.promise);
    return question;
  }

  timesAnswered({ chat, text }: Question) {
    const answer = text.replace("Question", "Answer");
    return this.telegram.messages(chat).filter((message) => message.text.includes(answer)).length;
  }

  /** Waits for as long as any answer may still come, and returns how many never did. */
  async countLost(questions: Question[]) {
    const unanswered = () => questions.filter(({ answeredAt }) => answeredAt === undefined);
    for (let open = unanswered(); open.length > 0; open = unanswered()) {
      if (!(await this.#inTime(Promise.race(open.map(({ answered }) => answered.promise))))) break;
    }
    return unanswered().length;
  }

  async within(what: string, happening: Promise<unknown>) {
    if (await this.#inTime(happening)) return;
    const output = this.running?.output().slice(-20).join("\n") ?? "";
    throw new Error(`waited ${this.subject.patienceMs / 1000} s for ${what}\n${output}`);
  }

  async until(what: string, holds: () => boolean) {
    const { promise, resolve } = Promise.withResolvers<void>();
    const timer = setInterval(() => holds() && resolve(), 5);
    await this.within(what, promise).finally(() => clearInterval(timer));
  }

  cpuMs() {
    return cpuMs(this.running.pid);
  }

  memoryMiB(field: Parameters<typeof memoryMiB>[1]) {
    return memoryMiB(this.running.pid, field);
  }

  async [Symbol.asyncDispose]() {
    await this.kill();
    this.telegram.stop();
    this.native?.stop();
    await this.model.stop();
    removeFolder(this.folder);
  }

  async #inTime(happening: Promise<unknown>) {
    const { promise: late, resolve } = Promise.withResolvers<boolean>();
    const timer = setTimeout(resolve, this.subject.patienceMs, false);
    return Promise.race([happening.then(() => true), late]).finally(() => clearTimeout(timer));
  }
}
