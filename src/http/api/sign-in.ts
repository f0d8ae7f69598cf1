import { Hono } from "hono";
import { deleteCookie, setCookie } from "hono/cookie";
import * as z from "zod";
import type { Gateway } from "../../gateway.ts";
import { MINUTE, SECOND } from "../../runtime/clock.ts";
import { Moments } from "../../runtime/moments.ts";
import { cookieName, peerOf } from "../guards.ts";
import { bodyUpTo, Refused, valid, type WebEnv } from "./shared.ts";

const GUESSES_A_MINUTE = 10;
const LONGEST_COOKIE_SECONDS = 400 * 24 * 3600;

/** The one route that needs no sign-in. */
export function signInRoute({ signIns, clock }: Gateway) {
  const rested = new Moments(clock);
  return new Hono<WebEnv>().post(
    "/",
    // Before the size check, whose copy of a chunked request has no peer.
    (c, next) => {
      const peer = peerOf(c);
      const restedIn = rested.msUntil(peer) + MINUTE / GUESSES_A_MINUTE;
      if (restedIn > MINUTE) throw new Refused(429, "Too many tries. Wait a minute.");
      rested.set(peer, restedIn);
      return next();
    },
    bodyUpTo(1024, "a code"),
    valid("json", z.strictObject({ code: z.string() })),
    async (c) => {
      const signedIn = await signIns.redeem(c.req.valid("json").code, c.req.header("user-agent") ?? "");
      const wrong = "is wrong, used or too old. `turnpike login` gives a new link";
      if (!signedIn) throw new Refused(401, `The code ${wrong}.`, { code: wrong });
      const secure = c.req.header("origin")?.startsWith("https:") || c.req.header("x-forwarded-proto") === "https";
      const maxAge = Math.min(LONGEST_COOKIE_SECONDS, Math.floor((signedIn.expiresAt - clock.now()) / SECOND));
      setCookie(c, cookieName(c), signedIn.token, { httpOnly: true, sameSite: "Strict", path: "/", secure, maxAge });
      return c.json({ expiresAt: signedIn.expiresAt });
    },
  );
}

export function signInsRoutes({ signIns, config }: Gateway) {
  return new Hono<WebEnv>()
    .get("/", (c) =>
      c.json({
        auth: config().server.auth,
        signIns: signIns.list().map((signIn) => ({ ...signIn, current: signIn.id === c.var.signIn })),
      }),
    )
    .delete("/:id", async (c) => {
      const id = c.req.param("id");
      if (!(await signIns.revoke(id))) throw new Refused(404, "There is no such sign-in.");
      if (id === c.var.signIn) deleteCookie(c, cookieName(c), { path: "/" });
      return c.json({ revoked: id });
    });
}
