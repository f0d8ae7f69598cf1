import type { ModelConfig } from "../../config/config.ts";
import { isLocal } from "../../runtime/addresses.ts";
import { codeOf, messageOf } from "../../runtime/errors.ts";
import { Redactor } from "../../runtime/redactor.ts";
import { oneLine, shorten } from "../../runtime/text.ts";
import { asCount, asTable, asText, parseJson } from "./json.ts";
import { ModelError, type ModelFailure } from "./model.ts";
import { type DisputedField, disputedFields } from "./wire.ts";

export type Ability = "vision" | "tools";

export interface Advice {
  /** `backoff` for `retry_seconds`, while `loading` for `first_token_seconds`, or `once`. */
  retry?: "backoff" | "loading" | "once";
  retryAfterMs?: number;
  /** The context size that an overflow error states. */
  contextTokens?: number;
  /** The server may have been restarted or replaced, so what was learned about it may no longer hold. */
  restarted?: boolean;
  /** What the request got wrong, where another spelling of it may work. */
  wrong?: "path" | DisputedField;
  /** What the model cannot do at all. */
  lacks?: Ability;
}

/** A `ModelError` that also says what to try next. */
export class Failure extends ModelError {
  constructor(
    kind: ModelFailure,
    message: string,
    readonly advice: Advice = {},
  ) {
    super(kind, message);
  }
}

const LONGEST_QUOTE = 300;
const LONGEST_SEARCHED = 4000;
const NO_CONNECTION = /refused|FailedToOpenSocket|ENOTFOUND|EAI_AGAIN|UNREACH|DNS/i;
const BAD_CERTIFICATE = /CERT(?!IFICATE_VERIFICATION)|SELF_SIGNED|UNABLE_TO_VERIFY/;

const SAYS = {
  rateLimit: /rate.?limit|too many requests|per min/i,
  overflow:
    /context.(size|length|window).{0,40}exceed|(exceed|greater than).{0,40}context.(size|length|window|limit)|maximum (context|prompt|model) length|prompt is too long|request_too_large|input token count.{0,40}exceeds|context (the )?overflow/i,
  balance:
    /insufficient.(balance|quota|credit|funds)|credit balance|out of credits|billing.(hard.limit|not.active)|exceeded_current_quota|arrearage|余额不足|欠费/i,
  key: /(invalid|incorrect|missing).{0,12}api.?key|api.?key.{0,20}(invalid|not valid|expired)|authentication.(error|fail)/i,
  rights: /key|token|credential|auth|permission|access to/i,
  /** These go on to quote the conversation, in which any words may occur. */
  quoting: /failed to parse|parse.error|error parsing/i,
  noTools:
    /(not|n't|that) support (tool|function)(s|.use|.call)|(tools|(tool|function).(use|call\w*))\W{0,2} (is |are )?(not |un)supported|enable-auto-tool-choice|tools param requires|(unrecognized|unknown|unsupported) (request argument supplied|parameter|field):? \W?tools\b/i,
  noVision:
    /(not|n't|that) support (images?|vision|multi.?modal)(?![\w/]| (format|type|size|url))|(image inputs?|images|vision) (is |are )?not supported|image_url is only supported|unknown variant .image_url|not a multi.?modal model|required for image input|at most 0 image/i,
  image: /\bimages?(\b|_)/i,
  loading: /loading model|model is (still |currently )?loading/i,
  model:
    /model.{0,200}(not.found|not exist|is required)|(unknown|invalid|no such|provide a) model|no models? (is |are )?loaded/i,
  template: /jinja|chat.template|roles must alternate|must be at the beginning/i,
  permanent: /not.support|unsupported|failed to parse|parse.error|requires more system memory|(unable|failed) to load/i,
  busy: /overloaded|server.(is )?busy|try again|unavailable/i,
};
const STATED_SIZE =
  /(?:context size \(|maximum (?:context|prompt|model) length (?:is|of) |n_ctx"?: ?|context length of only |tokens > )(\d+)/i;

/** The error's own words, from any of the shapes that servers give it. Other fields may echo the prompt. */
function readError(body: string): { said: string; labels: string; code?: number; contextTokens?: number } {
  const parsed = parseJson<object>(body);
  if (!parsed) return { said: body.trimStart().startsWith("<") ? "" : body, labels: "" };
  const top = asTable(Array.isArray(parsed) ? parsed[0] : parsed);
  const error = { ...top, ...asTable(top.error) };
  const details = Array.isArray(error.detail) ? error.detail.map(asTable) : [];
  const invalid = details.map(({ loc, msg }) => `${Array.isArray(loc) ? loc.join(".") : ""}: ${asText(msg)}`);
  return {
    said: asText(error.message) || asText(error.error) || asText(error.detail) || invalid.join("; "),
    labels: `${asText(error.type)} ${asText(error.code)}`,
    code: asCount(error.code),
    contextTokens: asCount(error.n_ctx),
  };
}

/** Words one model's failures: what happened, and the setting that mends it. */
export class Failures {
  readonly #config: ModelConfig;
  readonly #server: string;
  readonly #redactor = new Redactor();

  constructor(config: ModelConfig) {
    this.#config = config;
    this.#server = `The model server at ${new URL(config.base_url).origin}`;
    this.#redactor.add(config.api_key);
  }

  /** An error status, or an error inside a 200. The words count for more than the status: a 500 is often permanent. */
  refusal(httpStatus: number, body: string, retryAfterMs?: number): Failure {
    const { said, labels, code, contextTokens } = readError(body);
    const status = httpStatus === 200 && code && code >= 400 && code < 600 ? code : httpStatus;
    const words = `${labels} ${said.slice(0, LONGEST_SEARCHED)}`;
    // llama-server puts a template's own complaint last, after a misleading start.
    const reason = this.#quote(said.split("Jinja Exception:").at(-1) ?? "");
    const detail = `(HTTP ${httpStatus}${reason && `: ${reason}`})`;
    const fail = (kind: ModelFailure, what: string, cure: string, advice?: Advice): Failure =>
      new Failure(kind, `${this.#server} ${what} ${detail}. ${cure}`, advice);
    const limited = status === 429 || SAYS.rateLimit.test(words);

    const quoting = SAYS.quoting.test(words);
    // Admins are told of these two, so a server's own trouble must not pass for one.
    const aboutAccount = status < 500 && !quoting;

    if (status === 402 || (aboutAccount && SAYS.balance.test(words))) {
      return fail("balance", "wants payment", `Top up the account, or change ${this.#key("api_key")}.`);
    }
    if (status === 401 || (aboutAccount && SAYS.key.test(words))) return this.#badKey(httpStatus);
    if (!limited && (status === 413 || SAYS.overflow.test(words))) {
      const cure = `Give the server a larger context, or set ${this.#key("context_tokens")} to its size.`;
      const stated = contextTokens ?? asCount(Number(STATED_SIZE.exec(words)?.[1]));
      return fail("overflow", "has no room for the prompt", cure, { contextTokens: stated });
    }
    if (!quoting && SAYS.noTools.test(words)) return this.lacking("tools", detail);
    if (!quoting && SAYS.noVision.test(words)) return this.lacking("vision", detail);
    if (SAYS.loading.test(words)) {
      const cure = `Raise ${this.#key("first_token_seconds")} if it needs longer.`;
      return fail("timeout", "is still loading the model", cure, { retry: "loading", retryAfterMs, restarted: true });
    }
    if (!limited && SAYS.model.test(words)) {
      return fail("not-found", "does not have that model", `Set ${this.#key("model")} to one that it serves.`);
    }
    if (status === 403 && !limited) {
      // A firewall, a barred country and a content filter answer 403 too.
      const kind = SAYS.rights.test(words) ? "key" : "rejected";
      return fail(
        kind,
        "forbids the request",
        `Check the rights of ${this.#key("api_key")}, and any proxy on the way.`,
      );
    }
    if (status === 404 || status === 405) {
      return fail("not-found", "has no chat API at that path", `Check ${this.#key("base_url")}.`, { wrong: "path" });
    }
    if (SAYS.template.test(words)) {
      return fail("rejected", "could not apply its chat template", "Check the template that the server uses.");
    }
    if (!limited && !quoting && status <= 500 && SAYS.image.test(words)) {
      return fail("image", "refused an image", "Check the formats, sizes and number of images that it takes.");
    }
    const passing = status === 408 || (status >= 500 && status !== 501) || (status === 200 && SAYS.busy.test(words));
    if (limited || (passing && !SAYS.permanent.test(words))) {
      const cure = `See its log, lower ${this.#key("concurrency")}, or raise ${this.#key("retry_seconds")}.`;
      return fail("unreachable", "is busy or failing", cure, {
        retry: "backoff",
        retryAfterMs,
        restarted: status === 502,
      });
    }
    const cure = `Check ${this.#key("model")} and ${this.#key("extra_body")}.`;
    const wrong = disputedFields.find((field) => words.includes(field));
    return fail("rejected", "refused the request", cure, { wrong });
  }

  /** `detail` is the server's refusal, if it came to one. */
  lacking(ability: Ability, detail?: string): Failure {
    const [kind, what] = ability === "tools" ? (["no-tools", "tools"] as const) : (["image", "images"] as const);
    const cure = `Use a model and server flags that allow them, or set ${this.#key(ability)} = false.`;
    const message = `${this.#server} takes no ${what} for this model${detail ? ` ${detail}` : ""}. ${cure}`;
    return new Failure(kind, message, detail ? { lacks: ability } : {});
  }

  connection(error: unknown): Failure {
    const cause = this.#quote(codeOf(error) || messageOf(error));
    if (BAD_CERTIFICATE.test(cause)) {
      const cure = `Check ${this.#key("base_url")}, or name its authority in NODE_EXTRA_CA_CERTS.`;
      return new Failure("unreachable", `${this.#server} has a certificate that is not trusted (${cause}). ${cure}`);
    }
    const cure = `Start it, or correct ${this.#key("base_url")}.`;
    const advice: Advice = { retry: "backoff", restarted: true };
    return new Failure("unreachable", `${this.#server} cannot be reached (${cause}). ${cure}`, advice);
  }

  /** Whether a `fetch` error means that nothing usable listens there, so that no other request would fare better. */
  static isAbsence(error: unknown): boolean {
    return NO_CONNECTION.test(codeOf(error)) || BAD_CERTIFICATE.test(codeOf(error));
  }

  redirect(target: URL | null): Failure {
    const place = target ? this.#quote(target.origin + target.pathname) : "nowhere";
    const cure = `Set ${this.#key("base_url")} to the API's final address.`;
    return new Failure("not-found", `${this.#server} redirects to ${place}. ${cure}`, { wrong: "path" });
  }

  notAnApi(what: string): Failure {
    const cure = `Check the port and path in ${this.#key("base_url")}.`;
    return new Failure("not-found", `${this.#server} sent ${what} in place of an answer. ${cure}`, { wrong: "path" });
  }

  unnamed(names: string[]): Failure {
    const has = names.length > 0 ? `has ${names.length} models: ${this.#quote(names.join(", "))}` : "lists no model";
    return new Failure("not-found", `${this.#server} ${has}. Set ${this.#key("model")} to the one to use.`);
  }

  unsendableKey(): Failure {
    return new Failure("key", `${this.#key("api_key")} has a line break or a character outside ASCII. Copy it again.`);
  }

  timeout(setting: "first_token_seconds" | "between_tokens_seconds"): Failure {
    const what = setting === "first_token_seconds" ? "did not start its answer within" : "stalled in its answer for";
    // llama-server leaves a TLS greeting unanswered, which looks like a slow model.
    const url = new URL(this.#config.base_url);
    const mayLackTls = setting === "first_token_seconds" && url.protocol === "https:" && isLocal(url);
    const hint = mayLackTls ? ` If it has no certificate, ${this.#key("base_url")} must start with http://.` : "";
    const cure = `Raise ${this.#key(setting)} if it is only slow.${hint}`;
    return new Failure("timeout", `${this.#server} ${what} ${this.#config[setting]} s. ${cure}`);
  }

  cut(): Failure {
    const cure = `See its log, and the time limits of any proxy at ${this.#key("base_url")}.`;
    return new Failure("cut", `${this.#server} broke off its answer. ${cure}`, { retry: "once" });
  }

  oversized(): Failure {
    const cure = `Check ${this.#key("base_url")}, or raise ${this.#key("max_answer_characters")}.`;
    return new Failure("rejected", `${this.#server} sent more in one piece than an answer can hold. ${cure}`);
  }

  /** Never quotes the server, which may show the two ends of the key. */
  #badKey(status: number): Failure {
    const [what, cure] = this.#config.api_key ? ["refused the key", "Correct"] : ["wants a key", "Set"];
    return new Failure("key", `${this.#server} ${what} (HTTP ${status}). ${cure} ${this.#key("api_key")}.`);
  }

  #key(setting: keyof ModelConfig): string {
    return `models.${this.#config.name}.${setting}`;
  }

  /** Masks before it shortens, since half a key would no longer be recognised. */
  #quote(text: string): string {
    return shorten(oneLine(this.#redactor.redact(text)).trim(), LONGEST_QUOTE);
  }
}
