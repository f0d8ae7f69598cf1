import { type AdapterContext, type LoginFlow, type LoginStep, PlatformError } from "../../src/contract/index.ts";
import { ADDRESS_CURE, type Answer, Api, textOf, trusted } from "./api.ts";
import type { Settings } from "./definition.ts";

type Waiting = Extract<LoginStep, { waitMs: number }>;

const POLL_GAP_MS = 1000;
const MOST_QR_CODES = 3;

/** One QR code, and how far its scan has come. */
interface Scan {
  key: string;
  server: string;
  phase: Waiting["phase"];
  detail: string | undefined;
  /** The digits from the phone, which go with each poll until WeChat takes or refuses them. */
  code?: string;
}

class QrLogin {
  readonly #api: Api;
  #scan: Scan | undefined;
  #codesShown = 0;
  #whyAnew: string | undefined;

  constructor(
    private readonly settings: Settings,
    context: AdapterContext,
  ) {
    this.#api = new Api(settings, context);
  }

  async step(signal: AbortSignal, code: string | undefined): Promise<LoginStep> {
    const scan = this.#scan;
    if (!scan) return this.#newCode(signal);
    if (code) Object.assign(scan, { code: code.trim(), phase: "waiting-for-confirmation", detail: undefined });
    const answer = await this.#poll(scan, signal);
    const status = textOf(answer.status);

    if (status.includes("need_verifycode")) {
      const detail = scan.code ? "That code was wrong." : undefined;
      scan.code = undefined;
      return { phase: "verification-required", waitMs: 0, detail };
    }
    switch (status) {
      case "confirmed":
        return this.#confirmed(answer);
      case "binded_redirect":
        if (!this.settings.token) throw new PlatformError("fatal", "WeChat kept an earlier login and gave no token");
        return { phase: "authorized", settings: {}, detail: "WeChat kept the login that this channel has." };
      case "expired":
        if (this.#codesShown >= MOST_QR_CODES) return { phase: "expired" };
        return this.#startOver("The last QR code expired.", signal);
      case "verify_code_blocked":
        if (this.#codesShown >= MOST_QR_CODES) throw new PlatformError("fatal", "WeChat got too many wrong codes");
        return this.#startOver("There were too many wrong codes, so this is a new QR code.", signal);
      case "scaned_but_redirect":
        Object.assign(scan, { server: this.#redirected(answer) ?? scan.server, phase: "scanned", detail: undefined });
        break;
      case "scaned":
        Object.assign(scan, { code: undefined, phase: "scanned", detail: undefined });
    }
    return { phase: scan.phase, detail: scan.detail, waitMs: POLL_GAP_MS };
  }

  #startOver(why: string, signal: AbortSignal): Promise<LoginStep> {
    this.#scan = undefined;
    this.#whyAnew = why;
    return this.#newCode(signal);
  }

  async #newCode(signal: AbortSignal): Promise<LoginStep> {
    const server = this.settings.login_url;
    const url = new URL(`${server}/ilink/bot/get_bot_qrcode?bot_type=3`);
    // Naming the token that we hold would invite WeChat to keep it, and a login is mostly wanted because it is dead.
    const answer = await this.#api.open(url, { local_token_list: [] }, signal);
    const [key, qr] = [textOf(answer.qrcode), textOf(answer.qrcode_img_content)];
    if (!key || !qr) throw new PlatformError("fatal", "WeChat gave no QR code", { cure: ADDRESS_CURE });
    this.#codesShown++;
    this.#scan = { key, server, phase: "waiting-for-scan", detail: this.#whyAnew };
    return { phase: "waiting-for-scan", qr, detail: this.#whyAnew, waitMs: 0 };
  }

  /** No fault of one poll is worth losing a scan for. */
  #poll({ server, key, code }: Scan, signal: AbortSignal): Promise<Answer> {
    const query = new URLSearchParams({ qrcode: key, ...(code && { verify_code: code }) });
    const url = new URL(`${server}/ilink/bot/get_qrcode_status?${query}`);
    return this.#api.open(url, undefined, signal).catch((error: PlatformError) => {
      signal.throwIfAborted();
      throw new PlatformError("retry", error.message, error.details);
    });
  }

  #redirected(answer: Answer): string | undefined {
    const host = textOf(answer.redirect_host);
    return host ? trusted(this.settings, `${new URL(this.settings.login_url).protocol}//${host}`) : undefined;
  }

  #confirmed(answer: Answer): LoginStep {
    const [token, bot_id, user_id] = [answer.bot_token, answer.ilink_bot_id, answer.ilink_user_id].map(textOf);
    if (!token || !bot_id) throw new PlatformError("fatal", "WeChat confirmed the login but named no token or no bot");
    const api_url = trusted(this.settings, textOf(answer.baseurl) || this.settings.login_url).replace(/\/+$/, "");
    return {
      phase: "authorized",
      settings: { token, bot_id, user_id: user_id ?? "", api_url },
      account: user_id || undefined,
      detail: "Write to the bot in WeChat: it cannot write first.",
    };
  }
}

export function createLogin(settings: Settings, context: AdapterContext): LoginFlow {
  const login = new QrLogin(settings, context);
  return ({ signal, code }) => login.step(signal, code);
}
