import type { Context } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { Hono } from "hono/tiny";
import type { Gateway } from "../gateway.ts";
import { noticesIn } from "../notices/index.ts";
import type { FlowEnding } from "../requests/browser-flows.ts";
import { nameOfSender, oauthUrl } from "../requests/questions.ts";
import { randomCode } from "../runtime/codes.ts";

const COOKIE = "turnpike-oauth";
const BROWSER_LENGTH = 32;
const STATUS = { done: 200, declined: 200, stale: 410, failed: 502 } as const;

// Their addresses hold secrets, and no other site may frame the button.
const HEADERS = {
  "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
  "referrer-policy": "no-referrer",
  "cache-control": "no-store",
  "x-content-type-options": "nosniff",
};

/** The pages of a person's OAuth sign-in to an MCP server. The link's ticket is their only credential. */
export async function oauthRoutes({ config, credentials }: Gateway): Promise<Hono> {
  const flows = await credentials.flows();
  const words = (): ReturnType<typeof noticesIn>["approval"]["signIn"] =>
    noticesIn(config().server.language).approval.signIn;
  const page = (paragraphs: string[], form = ""): string =>
    `<!doctype html><html lang="${config().server.language}"><meta charset="utf-8">` +
    '<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">' +
    `<title>Turnpike</title>${paragraphs.map((text) => `<p>${Bun.escapeHTML(text)}</p>`).join("")}${form}</html>`;
  const end = (c: Context, ending: FlowEnding): Response =>
    c.html(page([words().page[ending]]), STATUS[ending], HEADERS);

  const app = new Hono();
  // It only shows, since chat apps open links to make previews.
  app.get("/oauth/start", (c) => {
    const invitation = flows.invitationOf(c.req.query("ticket") ?? "");
    if (!invitation) return end(c, "stale");
    const { account, server } = invitation;
    const secure = oauthUrl(config(), "start").startsWith("https:");
    // Lax, so that it comes back from the provider, but not with a form on another site.
    setCookie(c, COOKIE, browserOf(c) || randomCode(BROWSER_LENGTH), { httpOnly: true, sameSite: "Lax", secure });
    const who = nameOfSender({ id: account.sender, name: account.name ?? undefined });
    const paragraphs = [words().page.confirm(server.name, who, account.channel)];
    if (server.owner !== undefined) paragraphs.push(words().shared);
    return c.html(page(paragraphs, `<form method="post"><button>${words().page.goOn}</button></form>`), 200, HEADERS);
  });
  app.post("/oauth/start", async (c) => {
    const browser = browserOf(c);
    const next = browser ? await flows.begin(c.req.query("ticket") ?? "", browser) : "stale";
    return typeof next === "string" ? end(c, next) : c.body(null, 303, { ...HEADERS, location: next.href });
  });
  app.get("/oauth/callback", async (c) => end(c, await flows.finish(new URL(c.req.url).searchParams, browserOf(c))));
  return app;
}

function browserOf(c: Context): string {
  const secret = getCookie(c, COOKIE) ?? "";
  return secret.length === BROWSER_LENGTH ? secret : "";
}
