import * as z from "zod";
import { callJson, downloadTrusted, isPassing, lenient, recast, repeatable } from "../../src/contract/helpers/index.ts";
import {
  AccessToken,
  type AdapterContext,
  type Attachment,
  type IssuedToken,
  isTrusted,
  PlatformError,
} from "../../src/contract/index.ts";
import type { Settings } from "./definition.ts";
import { CURES, Refusal } from "./errors.ts";

export interface Call<Answer> {
  /** Completes "DingTalk refused to …". */
  to: string;
  method?: "GET" | "PUT";
  body?: object;
  answer: z.ZodType<Answer>;
}

export const anything = z.object({});
const code = z.coerce.string().regex(/^[\w.-]{1,100}$/);
const outcome = z.object({ errcode: code.optional(), code: lenient(code) });
const issued = z.object({ accessToken: z.string().min(1), expireIn: z.number().positive() });
const ticketed = z.object({ endpoint: z.url({ protocol: /^wss?$/ }), ticket: z.string().min(1) });
const uploaded = z.object({ media_id: z.string().regex(/^[^\s()<>]+$/) });
const located = z.object({ downloadUrl: z.url() });

export const ROBOT_TOPIC = "/v1.0/im/bot/messages/get";

/** One host fails by its status and a `code`, and the other by HTTP 200 and an `errcode`. */
function refusalOf(to: string, json: unknown, { ok, status }: Response): Refusal | undefined {
  const { errcode = "0", code } = outcome.safeParse(json).data ?? {};
  if (errcode !== "0") return new Refusal(to, errcode, status);
  return !ok && (code || status === 401) ? new Refusal(to, code ?? "HTTP 401", status) : undefined;
}

/** DingTalk names its storage by http, and the signature holds for https too. */
function onStorage({ api_url, media_domains }: Settings, named: string): string {
  const address = isTrusted(named, [api_url], []) ? named : named.replace(/^http:/, "https:");
  if (isTrusted(address, [api_url], media_domains)) return address;
  const cure = "If that host is DingTalk's, add its domain to media_domains.";
  throw new PlatformError("fatal", `DingTalk keeps a file on ${new URL(address).host}`, { cure });
}

/** Both of DingTalk's hosts. */
export class Api {
  readonly #token: AccessToken;
  /** The code that the latest message named. */
  seenRobotCode: string | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly context: AdapterContext,
  ) {
    this.#token = new AccessToken(context.clock, (signal) => this.signIn(signal));
  }

  get robotCode(): string {
    return this.settings.robot_code || this.seenRobotCode || this.settings.client_id;
  }

  /** Always asks DingTalk, since a token that is kept says nothing about the secret now. */
  async signIn(signal: AbortSignal): Promise<IssuedToken> {
    const body = { appKey: this.settings.client_id, appSecret: this.settings.client_secret };
    const call = { to: "sign the app in", body, answer: issued };
    const { accessToken, expireIn } = await this.#withCredentials("/v1.0/oauth2/accessToken", call, signal);
    return { value: accessToken, expiresInMs: expireIn * 1000 };
  }

  /** The address of a new socket, which works once. */
  async openGateway(signal: AbortSignal): Promise<string> {
    const { client_id: clientId, client_secret: clientSecret } = this.settings;
    const body = { clientId, clientSecret, ua: "turnpike", subscriptions: [{ type: "CALLBACK", topic: ROBOT_TOPIC }] };
    const call = { to: "open a connection", body, answer: ticketed };
    const { endpoint, ticket } = await this.#withCredentials("/v1.0/gateway/connections/open", call, signal).catch(
      recast(["hold"], "login"),
    );
    const url = new URL(endpoint);
    url.hash = "";
    url.searchParams.set("ticket", ticket);
    return url.href;
  }

  /** A call on the API host, which counts against the monthly quota. */
  call<Answer>(path: string, call: Call<Answer>, signal: AbortSignal): Promise<Answer> {
    return this.#metered(signal, (token) =>
      this.request(this.settings.api_url + path, call, signal, { "x-acs-dingtalk-access-token": token }),
    );
  }

  async upload({ type, name, content }: Attachment, signal: AbortSignal): Promise<string> {
    const body = new FormData();
    body.set("media", new File([await content.arrayBuffer()], name));
    const { media_id } = await this.#metered(signal, (token) => {
      const url = `${this.settings.oapi_url}/media/upload?${new URLSearchParams({ access_token: token, type })}`;
      return this.request(url, { to: "take an upload", body, answer: uploaded }, signal);
    }).catch(repeatable);
    return media_id;
  }

  async download(downloadCode: string, signal: AbortSignal): Promise<ReadableStream<Uint8Array>> {
    const call = { to: "hand over a file", body: { downloadCode, robotCode: this.robotCode }, answer: located };
    const { downloadUrl } = await this.call("/v1.0/robot/messageFiles/download", call, signal)
      .catch(repeatable)
      .catch(recast(["hold"], "fatal"));
    const server = { name: "DingTalk's storage", trusted: (address: string) => onStorage(this.settings, address) };
    return downloadTrusted(this.context, downloadUrl, server, signal);
  }

  /** One request with no token. */
  request<Answer>(url: string, call: Call<Answer>, signal: AbortSignal, credential?: object): Promise<Answer> {
    // Unless it is asked for JSON, the gateway answers in XML.
    const headers = { accept: "application/json", ...credential };
    const refusal = (json: unknown, response: Response): Refusal | undefined => refusalOf(call.to, json, response);
    // Each caller says whether its call is repeatable.
    return callJson(this.context, { ...call, url, headers, refusal, posts: true, cure: CURES.address }, signal);
  }

  #metered<Answer>(signal: AbortSignal, request: (token: string) => Promise<Answer>): Promise<Answer> {
    const counted = (token: string): Promise<Answer> => {
      this.context.countCall();
      return request(token);
    };
    return this.#token.use(signal, counted, (error) => error instanceof Refusal && error.staleToken);
  }

  /** A refusal of these calls that will not pass is one of the credentials, unless it closes only the API. */
  async #withCredentials<Answer>(path: string, call: Call<Answer>, signal: AbortSignal): Promise<Answer> {
    const { api_url, client_id } = this.settings;
    if (!client_id) throw new PlatformError("login", "client_id is not set", { cure: CURES.credentials });
    return this.request(api_url + path, call, signal).catch((error: unknown) => {
      if (!(error instanceof PlatformError) || isPassing(error)) return repeatable(error);
      // A page from something in front of DingTalk says nothing about the credentials.
      if (!(error instanceof Refusal)) throw new PlatformError("retry", error.message, error.details);
      if (error.known && error.next === "hold") throw error;
      throw new PlatformError("login", error.message, { cure: error.details.cure ?? CURES.credentials });
    });
  }
}
