import { join } from "node:path";
import { modelSimulator } from "../../../test/simulators/model.ts";
import { nativeSimulator } from "../../../test/simulators/native.ts";
import { drivers } from "../../support/platforms.ts";
import { prepareTurnpike } from "../../support/turnpike.ts";
import { waitFor } from "../../support/wait.ts";
import { CONTEXT_TOKENS, userId } from "../stage.ts";

export const PLATFORMS = Object.keys(drivers);
/** The native channel's admin, whose private chat has the same name. */
const ADMIN = "mira";

const QUESTION = /Question (\d+)/g;
const CALL = /Call (\w+) with (\{.*\})\.$/;

/** The words that have the model call a tool. */
export const toCall = (tool: string, input: object) => `Call ${tool} with ${JSON.stringify(input)}.`;

/** Turnpike with a channel on every adapter, each named after its type. */
export class Site implements AsyncDisposable {
  readonly #model = modelSimulator({ contextTokens: CONTEXT_TOKENS, strict: false });
  readonly #native = nativeSimulator();
  readonly #platforms = Object.fromEntries(PLATFORMS.map((type) => [type, drivers[type]()]));
  readonly #awaited = new Map<string, () => void>();
  #asked = 0;
  readonly server: ReturnType<typeof prepareTurnpike>;
  readonly dataDir: string;

  constructor(executable: string) {
    this.server = prepareTurnpike({ executable });
    this.dataDir = join(this.server.folder, "data");
    this.configure();
    this.#model.respond(({ messages }) => {
      const said = JSON.stringify(messages.findLast(({ role }) => role === "user"));
      const [, name, input] = (messages.at(-1).role === "user" && CALL.exec(messages.at(-1).content)) || [];
      if (name) return { calls: [{ name, input: JSON.parse(input) }] };
      return `Answer ${[...said.matchAll(QUESTION)].at(-1)?.[1]}`;
    });
    for (const platform of Object.values(this.#platforms))
      platform.onReply((_chat, text) => this.#awaited.get(/Answer (\d+)/.exec(text)?.[1])?.());
  }

  configure(sections = {}) {
    const access = { agent: "assistant", allow_users: ["*"], allow_groups: ["*"] };
    const { secret, replyUrl } = this.#native;
    this.server.writeConfig({
      ...sections,
      models: { local: { base_url: this.#model.url } },
      // Limits that are never reached, so that each turn has to add up what has been used.
      agents: { assistant: { model: "local", monthly_tokens: 1e12, sender_monthly_tokens: 1e12 } },
      channels: {
        ...Object.fromEntries(PLATFORMS.map((type) => [type, { ...this.#platforms[type].channel, ...access }])),
        native: { type: "native", secret, reply_url: replyUrl, admins: [ADMIN], allow_linking: true, ...access },
      },
    });
  }

  /** Starts the server, and resolves once every channel is connected. */
  async open() {
    const origin = await this.server.start();
    for (const [type, platform] of Object.entries(this.#platforms)) {
      platform.deliverTo?.(origin, type);
      await waitFor(`${type} to connect`, platform.ready);
    }
  }

  stop() {
    return this.server.kill("SIGTERM");
  }

  /** A user, numbered from 0, writes on a platform. Resolves once the answer is there. */
  async ask(type: string, user: number, text: string) {
    const [number, sender] = [String(++this.#asked), String(userId(user))];
    const { promise, resolve, reject } = Promise.withResolvers<void>();
    const timer = setTimeout(reject, 60_000, new Error(`${type} gave no answer`));
    this.#awaited.set(number, resolve);
    this.#platforms[type].say({ chat: sender, sender, text: `Question ${number} ${text}` });
    await promise.finally(() => clearTimeout(timer));
  }

  /** A message on the native channel, by default the admin's in private. Gives the answer's body as text. */
  async post(text: string, { outcome = "replied", ...fields } = {}) {
    const url = `${this.server.url}/channels/native/native/webhook`;
    const message = { chat: fields.sender?.id ?? ADMIN, sender: { id: ADMIN }, text, ...fields };
    const body = await (await this.#native.post(url, message, { wait: true })).text();
    if (JSON.parse(body).outcome !== outcome) throw new Error(`"${text}" ended with ${body}`);
    return body;
  }

  /** Gives the command's output. */
  async cli(args: string[], codes = [0]) {
    const { code, stdout, stderr } = await this.server.cli(...args);
    if (!codes.includes(code)) throw new Error(`turnpike ${args.join(" ")} ended with ${code}: ${stderr}${stdout}`);
    return stdout;
  }

  async [Symbol.asyncDispose]() {
    await this.server.cleanup();
    await Promise.all([this.#model, this.#native, ...Object.values(this.#platforms)].map((peer) => peer.stop()));
  }
}
