// What users ask and the model answers, and the verdict on what each chat then shows.
import { modelSimulator } from "../../test/simulators/model.ts";

const TURNS_A_CHAT = 20;
const PATIENCE_MS = 90_000;
const STREAM_PAUSE_MS = 15;
const FILLER = "lorem";
const ENDING = /\bend(\d+)x\b/g;

/** Answers with as many words as were asked for, and last a word that names the question. */
export function obligingModel() {
  const model = modelSimulator({ slots: 64 });
  model.respond(async ({ messages }, stream) => {
    model.requests.length = 0;
    const question = [...messages.at(-1).content.matchAll(/Question (\d+): (\d+) words( slowly)?/g)].at(-1);
    if (!question) return "A summary.";
    const [, number, words, slowly] = question;
    const pieces = [`${FILLER} `, `${FILLER} `.repeat(Number(words)), `end${number}x`];
    if (!slowly) return pieces.join("");
    for (const piece of pieces) {
      stream.text(piece);
      await Bun.sleep(STREAM_PAUSE_MS);
    }
    stream.finish();
  });
  return model;
}

/** Users who each wait for an ending before they write again, so that every message is a turn of its own. */
export class Users {
  asked = 0;
  counts = { answered: 0, "told a reason": 0, lost: 0, "marked repeats": 0 };
  reasons = {};
  byChannel = {};
  violations = [];
  #chats = [];

  constructor(private readonly random) {}

  /** One user, who moves from chat to chat until `isDone`. */
  async talk(name, harness, isDone) {
    while (!isDone()) {
      const sender = String(100_000 + this.#chats.length);
      const group = this.random.below(4) === 0;
      const chat = { name, harness, id: group ? `-${sender}` : sender, sender, group, questions: new Set() };
      this.#chats.push(chat);
      while (chat.questions.size < TURNS_A_CHAT && !isDone()) await this.#ask(chat);
    }
  }

  async #ask({ name, harness, id, sender, group, questions }) {
    const { below } = this.random;
    const number = ++this.asked;
    const text = `Question ${number}: ${below(10) === 0 ? 60 : below(8)} words${below(10) === 0 ? " slowly" : ""}`;
    const before = harness.chat(id).shown.length;
    questions.add(number);
    this.byChannel[name] = (this.byChannel[name] ?? 0) + 1;
    harness.say({ chat: id, group, sender, text });

    for (const deadline = performance.now() + PATIENCE_MS; performance.now() < deadline;) {
      await Bun.sleep(20);
      const fresh = harness.chat(id).shown.slice(before);
      if (fresh.some((shown) => shown.text.includes(`end${number}x`))) return void this.counts.answered++;
      const reason = fresh.map(noticeIn).find(Boolean);
      if (!reason) continue;
      this.reasons[reason] = (this.reasons[reason] ?? 0) + 1;
      return void this.counts["told a reason"]++;
    }
    this.counts.lost++;
    this.violations.push(`${name}, chat ${id}: question ${number} got neither an answer nor a reason`);
  }

  /** No answer may be in another chat, or be there twice without a mark. */
  review() {
    for (const { name, harness, id, questions } of this.#chats) {
      const seen = new Set();
      const copiesOf = (number) => harness.chat(id).shown.filter(({ text }) => text.includes(`end${number}x`));
      for (const { text, marked } of harness.chat(id).shown) {
        for (const number of [...text.matchAll(ENDING)].map((match) => Number(match[1]))) {
          const complain = (fault) => this.violations.push(`${name}, chat ${id}: answer ${number} ${fault}`);
          if (!questions.has(number)) complain("belongs to another chat");
          else if (seen.has(number) && marked) this.counts["marked repeats"]++;
          else if (seen.has(number)) complain(`was repeated with no mark: ${JSON.stringify(copiesOf(number))}`);
          seen.add(number);
        }
      }
    }
  }
}

/** Whatever the model did not write is Turnpike's own. */
function noticeIn({ text }) {
  const rest = text.replaceAll(FILLER, "").replace(ENDING, "").trim();
  return /\p{L}{3} /u.test(rest) ? rest : undefined;
}
