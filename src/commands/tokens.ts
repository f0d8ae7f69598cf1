import { HOUR, SECOND } from "../runtime/clock.ts";
import type { Services } from "../runtime/services.ts";
import type { LinkedTurn } from "../turn/turn.ts";

export interface AgentDoor {
  url: URL;
  close(): Promise<void>;
}

export interface TurnToken extends Disposable {
  token: string;
  /** Where it is accepted. */
  url: URL;
}

/** What a token stands for. */
export interface Bearer {
  turn: LinkedTurn;
  /** Ends when the token does, so that nothing waits on behalf of a turn that is over. */
  signal: AbortSignal;
}

/** Tokens with which a program outside acts for a running turn. They hold no right: that is rebuilt from the turn. */
export class TurnTokens {
  readonly #open = new Map<string, Bearer>();
  #key: Uint8Array | undefined;
  #door: Promise<AgentDoor> | undefined;

  constructor(
    private readonly services: Services,
    private readonly openDoor: () => Promise<AgentDoor>,
  ) {}

  /** The token is good until it is disposed of, and for `lifeMs` at most. */
  async issue(turn: LinkedTurn, lifeMs: number = HOUR): Promise<TurnToken> {
    this.#door ??= this.openDoor();
    // No token outlives the process, so neither does the key.
    this.#key ??= crypto.getRandomValues(new Uint8Array(32));
    const [{ url }, { SignJWT }] = await Promise.all([this.#door, import("jose/jwt/sign")]);
    const id = crypto.randomUUID();
    const claims = {
      jti: id,
      aud: turn.address.channel.name,
      exp: Math.ceil((this.services.clock.now() + lifeMs) / SECOND),
    };
    const token = await new SignJWT(claims).setProtectedHeader({ alg: "HS256" }).sign(this.#key);
    const life = new AbortController();
    this.#open.set(id, { turn, signal: AbortSignal.any([life.signal, turn.signal]) });
    const dispose = (): void => {
      this.#open.delete(id);
      life.abort();
    };
    return { token, url, [Symbol.dispose]: dispose };
  }

  /** `channel` is the one that the caller believes it is on, if it says. */
  async check(token: string, channel?: string): Promise<Bearer | { refusal: string }> {
    const { jwtVerify } = await import("jose/jwt/verify");
    const options = { algorithms: ["HS256"], currentDate: new Date(this.services.clock.now()) };
    try {
      const { payload } = await jwtVerify(token, this.#key as Uint8Array, options);
      const bearer = this.#open.get(payload.jti ?? "");
      if (!bearer || bearer.signal.aborted) return { refusal: "The token's turn has finished." };
      return channel === undefined || channel === payload.aud
        ? bearer
        : { refusal: "The token is for another channel." };
    } catch (error) {
      const expired = (error as { code?: string }).code === "ERR_JWT_EXPIRED";
      return { refusal: expired ? "The token has expired." : "The token is not one that this Turnpike has issued." };
    }
  }

  async close(): Promise<void> {
    await (await this.#door)?.close();
  }
}
