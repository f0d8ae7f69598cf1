import * as z from "zod";
import { parseJson } from "../../src/contract/helpers/index.ts";
import { type AdapterContext, type ListenContext, PlatformError } from "../../src/contract/index.ts";
import type { Api } from "./api.ts";
import type { Settings } from "./definition.ts";
import { CURES } from "./refusals.ts";
import { type Receiver, Socket } from "./socket.ts";

const [IDENTIFY, RESUME] = [2, 6];
const [BAD_TOKEN, TOO_FAST, EXPIRED] = [4004, 4008, 4009];
const MOST_RESUMES = 3;
const MINUTE = 60_000;
const IDENTIFY_GAP_MS = 5000;

const address = z.object({ url: z.url({ protocol: /^wss?$/ }) });
const position = z.object({ session: z.string(), seq: z.int(), intents: z.int() });

const endsSession = (code: number): boolean => code === 4006 || code === 4007 || (code >= 4900 && code <= 4913);

/** The closes after which no retry can help. */
function lastingFault(code: number): PlatformError | undefined {
  const fault = (says: string, cure: string): PlatformError =>
    new PlatformError("login", `QQ's gateway ${says} (close ${code})`, { cure });
  if (code === 4013 || code === 4014) {
    const cure = "Allow private and group messages at https://q.qq.com/, or leave out buttons with intents = 33554432.";
    return fault("does not grant the events that were asked for", cure);
  }
  if (code === 4914 || code === 4915) return fault("says that the bot is delisted or banned", CURES.standing);
  if (![4001, 4002, 4010, 4011, 4012].includes(code)) return undefined;
  return fault("refused how the bot connects", 'Update Turnpike, or use mode = "webhook".');
}

/** Chooses between resuming and a new session, and says what each connection's ending means. */
export class Gateway {
  #failedResumes = 0;
  #unreachable = false;
  #askedAt = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly settings: Settings,
    private readonly api: Api,
    private readonly receiver: Receiver,
    private readonly context: AdapterContext,
  ) {}

  async listen(connection: ListenContext): Promise<void> {
    const { signal } = connection;
    const { intents, grace_seconds } = this.settings;
    const url = await this.#address(signal);
    const token = await this.api.token.get(signal);
    signal.throwIfAborted();

    const stored = position.safeParse(parseJson(connection.cursor ?? "")).data;
    // A session keeps the intents that it began with.
    const from = stored?.intents === intents ? stored : undefined;
    const greeting = from
      ? { op: RESUME, d: { token: `QQBot ${token}`, session_id: from.session, seq: from.seq } }
      : { op: IDENTIFY, d: { token: `QQBot ${token}`, intents, shard: [0, 1] } };
    const plan = { url, greeting, from, intents, graceMs: grace_seconds * 1000 };
    const socket = new Socket(plan, this.receiver, this.context, connection);
    const code = (await socket.live()) ?? 0;

    const { stage, refusal } = socket;
    this.#unreachable = stage === "connecting";
    if (stage === "admitted") this.#failedResumes = 0;
    else if (from && stage === "greeted") this.#failedResumes++;
    const lasting = lastingFault(code);
    if (lasting) throw lasting;
    if (code === BAD_TOKEN) this.api.token.forget(token);

    const refused = refusal?.mayResume === false && code !== BAD_TOKEN && code !== TOO_FAST;
    if ((from || stage === "admitted") && (refused || endsSession(code) || this.#failedResumes >= MOST_RESUMES)) {
      this.#failedResumes = 0;
      this.context.log.warn("QQ's session cannot be resumed, so messages sent before the next one begins are lost");
      await connection.emit([], "");
      if (stage !== "admitted") return;
    }
    if (signal.aborted || (stage === "admitted" && (socket.askedToReconnect || code === EXPIRED))) return;
    const how = stage === "connecting" ? "cannot be reached" : refusal ? "refused the bot" : "closed the connection";
    throw new PlatformError("retry", `QQ's gateway ${how}${code ? ` (close ${code})` : ""}`, {
      retryAfterMs: code === TOO_FAST ? MINUTE : refused ? IDENTIFY_GAP_MS : undefined,
      cure: CURES.address,
    });
  }

  /** QQ names it only about twice a minute, so it is kept, over restarts too, until it cannot be reached. */
  async #address(signal: AbortSignal): Promise<string> {
    const { storage, clock } = this.context;
    const key = `gateway:${this.settings.api_url}`;
    const kept = await storage.get(key);
    if (kept && !(this.#unreachable && clock.now() >= this.#askedAt + MINUTE)) return kept;
    this.#askedAt = clock.now();
    const { url } = await this.api.call(
      { to: "name its gateway", method: "GET", path: "/gateway", answer: address },
      signal,
    );
    if (url !== kept) await storage.set(key, this.api.vouchedFor(url));
    return url;
  }
}
