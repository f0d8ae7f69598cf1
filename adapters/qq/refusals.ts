import { type NextStep, PlatformError } from "../../src/contract/index.ts";

export const CURES = {
  credentials: "Copy the bot's AppID and AppSecret from https://q.qq.com/ into app_id and app_secret.",
  address: "If this lasts, check the channel's api_url, token_url and proxy.",
  allowlist: "Add this machine's public IP address to the bot's allowlist at https://q.qq.com/.",
  standing: "See the bot's status and permissions at https://q.qq.com/.",
};

interface Meaning {
  next: NextStep;
  says: string;
  codes: number[];
  cure?: string;
}

const MEANINGS = {
  // Not proof that anything was shown: a refused send may use up its number, and a closed stream may answer so too.
  numberUsed: { next: "fatal", says: "the reply's number has been used", codes: [40054005] },
  inReview: { next: "fatal", says: "it has taken the message for review", codes: [304023, 304024] },
  staleToken: { next: "retry", says: "the token is not valid", codes: [11241, 11243, 11244], cure: CURES.address },
  credentials: {
    next: "login",
    says: "the AppID or AppSecret is wrong",
    codes: [100007, 100016, 10004],
    cure: CURES.credentials,
  },
  allowlist: { next: "login", says: "this IP address is not allowed", codes: [11298], cure: CURES.allowlist },
  banned: {
    next: "login",
    says: "the bot is blocked or offline",
    codes: [11254, 11265, 40054016],
    cure: CURES.standing,
  },
  // Parking the channel for one call would stop it receiving, and QQ keeps nothing for long.
  unentitled: { next: "fatal", says: "the bot has no right to this call", codes: [11253], cure: CURES.standing },
  busy: {
    next: "retry",
    says: "it is busy, or the calls come too fast",
    codes: [100001, 50001, 50002, 50055001, 50055002, 40054006, 11242, 11252],
  },
  partPending: { next: "retry", says: "it has not stored the part yet", codes: [40093001] },
  upload: { next: "retry", says: "the upload failed", codes: [304080, 304082, 304083, 40034004, 850026, 850027] },
  lapsed: {
    next: "hold",
    says: "the message can no longer be answered",
    codes: [40034005, 304103, 304027, 40034026, 40034128, 22009, 40034024, 40034025, 40034027],
  },
  unprompted: {
    next: "hold",
    says: "the bot may not write here unprompted",
    codes: [40034105, 40034102, 40034122, 40054013],
  },
  rationed: { next: "hold", says: "the bot has sent too many unprompted messages", codes: [40034100] },
  muted: { next: "hold", says: "the bot is muted", codes: [40054002, 850018] },
  markdown: { next: "plainer", says: "Markdown is not allowed", codes: [40034011, 40034124, 40034127, 304036, 50056] },
  keyboard: { next: "plainer", says: "buttons are not allowed", codes: [304037, 305007, 40034029] },
  link: { next: "plainer", says: "a link is not allowed", codes: [304003, 40054010] },
  length: { next: "shorter", says: "the text is too long", codes: [40054007, 40054018] },
  prefix: { next: "anew", says: "the stream began with other words", codes: [40007] },
  moderation: { next: "fatal", says: "its moderation rejected the content", codes: [40034006] },
  format: { next: "fatal", says: "it does not take this file's format or size", codes: [850019, 850031] },
  volume: { next: "fatal", says: "the day's uploads are used up", codes: [40093002] },
  malformed: { next: "fatal", says: "the request is malformed", codes: [22006, 304061, 340069] },
  stranger: { next: "fatal", says: "the bot is not in this chat", codes: [40054004, 40034101, 40054003] },
} satisfies Record<string, Meaning>;

type Reason = keyof typeof MEANINGS;

/** Refusals of the bot itself, which only an admin can cure. */
export const BARRED = ["allowlist", "banned"] as const;

/** Parking the channel over a send would stop it receiving, so only signing in and connecting can do that. */
function nextStep(reason: Reason, inChat: boolean): NextStep {
  return inChat && BARRED.some((barred) => barred === reason) ? "hold" : MEANINGS[reason].next;
}

/** QQ's own "no". Its wording is left out, since that may repeat the message. */
export class Refusal extends PlatformError {
  readonly reason: Reason | undefined;
  /** The reason in words, the same for every call. */
  readonly says: string | undefined;

  /** The status is a poor guide, so `byStatus` counts only when neither of the body's codes is known. */
  constructor(
    { to, shows, inChat }: { to: string; shows?: boolean; inChat: boolean },
    codes: number[],
    readonly status: number,
    trace: string | undefined,
    byStatus: PlatformError,
  ) {
    const known = (Object.keys(MEANINGS) as Reason[]).find((name) =>
      MEANINGS[name].codes.some((code) => codes.includes(code)),
    );
    const reason = known ?? (status === 401 ? "staleToken" : undefined);
    const meaning: Meaning | undefined = reason && MEANINGS[reason];
    const evidence = [`HTTP ${status}`, ...codes.map((code) => `code ${code}`), ...(trace ? [`trace ${trace}`] : [])];
    const message = `QQ refused to ${to}${meaning ? `: ${meaning.says}` : ""} (${evidence.join(", ")})`;
    // A server that failed, or a gateway before it, may have shown the message first.
    const unexplained = shows && status >= 500 ? "unknown" : byStatus.next;
    super(
      reason ? nextStep(reason, inChat) : unexplained,
      message,
      meaning ? { cure: meaning.cure } : byStatus.details,
    );
    this.reason = reason;
    this.says = meaning?.says;
  }
}

export function isRefusal(error: unknown, ...reasons: Reason[]): error is Refusal {
  return error instanceof Refusal && reasons.some((reason) => reason === error.reason);
}
