import { type NextStep, PlatformError } from "../../src/contract/index.ts";

export const CURES = {
  credentials:
    "Copy client_id and client_secret from the app's page in the developer console, or run turnpike channel login.",
  robot: "In the developer console, give the app a robot in Stream mode and publish it. Check robot_code too.",
  permission:
    "In the developer console, grant the app qyapi_robot_sendmsg, and for cards Card.Instance.Write and Card.Streaming.Write.",
  allowList: "In the developer console, add this server's address to the app's list of outgoing IP addresses.",
  quota: "The organisation's monthly quota is used up. Buy more in the developer console, or wait for the next month.",
  template: "Publish the template in the card console, and check card_template_id.",
  address: "If this lasts, check the channel's api_url, oapi_url and proxy.",
};

/** HTTP 400 and 403 each cover faults that pass and faults that stay, so the code decides. Numbers are `errcode`s. */
const VERDICTS: [code: RegExp, next: NextStep, cure?: string][] = [
  [/too\.?fast|^too\.many\.|QpsLimit|^(flowControlled|-1|88|130101|410100)$/i, "retry"],
  [/^system\.(error|busy)$/, "unknown"],
  [/msgParam\.tooLong$/, "shorter"],
  [/msgParam\.invalid$/, "plainer"],
  [/^invalidClientIdOrSecret$/, "login", CURES.credentials],
  // Not "login", which would close the socket, and DingTalk drops what is written meanwhile.
  [/robotCode\.notEx|^(template\.stopped|send\.forbidden)$/, "hold", CURES.robot],
  [/^chatbotId\.notAllow/, "fatal", CURES.robot],
  [/^param\.template/, "fatal", CURES.template],
  // These close the API but not the session webhook, which the user's next message brings.
  [/AccessTokenPermissionDenied/, "hold", CURES.permission],
  [/IpNotInWhiteList/, "hold", CURES.allowList],
  [/ApiCountLimitForOrg/, "hold", CURES.quota],
  [/^(43010\d$|contain\.)/, "fatal"],
];

const STALE_TOKEN = /^(invalidParameter\.token\.invalid|token\.notExisted|InvalidAuthentication|40014|42001)$/;

/** DingTalk's own "no". Only its code is kept, since the words beside it may repeat what was sent. */
export class Refusal extends PlatformError {
  /** Whether the code is one whose meaning we know. */
  readonly known: boolean;
  readonly staleToken: boolean;

  constructor(
    purpose: string,
    readonly code: string,
    status = 200,
  ) {
    const staleToken = status === 401 || STALE_TOKEN.test(code);
    const listed = VERDICTS.find(([pattern]) => pattern.test(code));
    const unlisted = status === 500 ? "unknown" : status === 429 || status > 500 ? "retry" : "fatal";
    const [, next, cure] = listed ?? (staleToken ? [code, "hold", CURES.credentials] : [code, unlisted]);
    super(next, `DingTalk refused to ${purpose}: ${code}`, { cure });
    this.known = listed !== undefined;
    this.staleToken = staleToken;
  }
}

/** The cure for a fault that leaves the channel running, and that only an admin can mend. */
export function adminCure({ next, details: { cure } }: PlatformError): string | undefined {
  return (next === "hold" || next === "fatal") && cure !== CURES.address ? cure : undefined;
}
