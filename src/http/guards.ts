import { isIP } from "node:net";
import { hostname } from "node:os";
import type { Context, MiddlewareHandler } from "hono";
import { getCookie } from "hono/cookie";
import type { Gateway } from "../gateway.ts";
import { Refused, type WebEnv } from "./api/shared.ts";

const PROXY_HEADERS = /^(forwarded|via|x-forwarded-.*|x-real-ip|cf-connecting-ip|true-client-ip|tailscale-.*)$/;
const LOOPBACK_PEER = /^(::ffff:)?127\.|^::1$/;
const LOOPBACK_HOST = /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])$/;

function hostOf(c: Context): string {
  return URL.parse(`http://${c.req.header("host")}`)?.hostname.replace(/\.$/, "") ?? "";
}

/** Browsers send a cookie to every port of a host, so each instance has a name of its own. */
export function cookieName(c: Context<WebEnv>): string {
  return `turnpike-${c.env.port}`;
}

export function peerOf(c: Context<WebEnv>): string {
  return c.env.requestIP(c.req.raw)?.address ?? "";
}

/** A page on someone else's name can make that name lead here, and would then count as our own site. */
export function knownHostsOnly({ config }: Gateway): MiddlewareHandler<WebEnv> {
  const machine = hostname().toLowerCase();
  return (c, next) => {
    const { web, server } = config();
    const host = hostOf(c);
    const own = ["localhost", machine, `${machine}.local`, server.public_url && new URL(server.public_url).hostname];
    if (isIP(host.replace(/^\[|\]$/g, "")) || [...own, ...web.hosts].includes(host)) return next();
    throw new Refused(
      421,
      "Turnpike does not answer to this host name. Open it by its address, or add the name to hosts under [web].",
    );
  };
}

/** Another site's page, or one on another port of this host, may neither act nor read. */
export const ownSiteOnly: MiddlewareHandler<WebEnv> = (c, next) => {
  const [site, origin] = [c.req.header("sec-fetch-site"), c.req.header("origin")];
  const ownHosts = [c.req.header("host"), c.req.header("x-forwarded-host")];
  // Browsers say which site a request is from only over HTTPS or on loopback. Elsewhere there is only the origin.
  const foreign = site
    ? site !== "same-origin" && site !== "none"
    : origin !== undefined && !ownHosts.includes(URL.parse(origin)?.host ?? "");
  if (foreign) throw new Refused(403, "This request came from another site.");
  return next();
};

/** Coming from this machine counts for nothing unless the operator has said so, and then only with no proxy between. */
export async function authenticate({ config, signIns }: Gateway, c: Context<WebEnv>): Promise<void> {
  if (config().server.auth === "none") {
    const proxied = [...c.req.raw.headers.keys()].some((name) => PROXY_HEADERS.test(name));
    if (LOOPBACK_PEER.test(peerOf(c)) && LOOPBACK_HOST.test(hostOf(c)) && !proxied) return;
    throw new Refused(403, 'With server.auth = "none", only this machine itself is served.');
  }
  const token = getCookie(c, cookieName(c));
  const signIn = token && (await signIns.check(token));
  if (!signIn) throw new Refused(401, "Sign in with a link from `turnpike login`.");
  c.set("signIn", signIn);
}
