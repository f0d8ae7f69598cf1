import { expect, test } from "bun:test";
import { en } from "../../src/notices/en.ts";
import { diagnose } from "../../src/reports/doctor.ts";
import { conceal } from "../../src/requests/concealing.ts";
import { listRequests } from "../../src/requests/operator.ts";
import { DAY, MINUTE } from "../../src/runtime/clock.ts";
import { MASK } from "../../src/runtime/redactor.ts";
import { codeIn, use } from "../tools/support.ts";
import { accountOf, ann, inOps, notesWorld, READ, teo, tokenOf } from "./support.ts";

const say = en.approval.signIn;
const BY_TOKEN = { sign_in: "token" };
const SIGNED_IN = `${say.done("notes")}\n${say.deleteToken}`;
const diary = (user) => `got: the diary of ${user}`;

test.each(
  [
    ["/auth token notes s3cret", `/auth token notes ${MASK}`, "s3cret"],
    ["／AUTH  ｔｏｋｅｎ notes\ns3cret", `/auth token notes ${MASK}`, "s3cret"],
    ["/auth token s3cret notes", `/auth token ${MASK}`],
    ["/auth tokn notes s3cret", `/auth ${MASK}`],
    ["/auth login notes s3cret", `/auth login notes ${MASK}`],
    ["here: /auth@other_bot token notes long-s3cret ok?", `here: /auth@other_bot token notes ${MASK} ok?`],
    ["see https://bot.test/oauth/start?ticket=ABC2 now", `see https://bot.test/oauth/start?ticket=${MASK} now`],
    ["/auht token notes s3cret", `/auht ${MASK}`],
    ["/token notes s3cret", `/token ${MASK}`],
    ["auth token notes long-s3cret", `auth token notes ${MASK}`],
    ["my auth token expired yesterday", "my auth token expired yesterday"],
    ["what does /auth token do here?", "what does /auth token do here?"],
    ["/auth grant K7M2QX", "/auth grant K7M2QX"],
  ].map(([text, kept, token]) => ({ text, kept, token })),
)("$text is stored as $kept", ({ text, kept, token }) => {
  const concealed = conceal({ parts: [{ type: "text", text }] }, new Set(["notes"]));
  expect(concealed).toEqual({ event: { parts: [{ type: "text", text: kept }] }, token });
});

test("a call waits for the actor's own token, runs once with it, and the token is nowhere in the clear", async () => {
  const world = await notesWorld(BY_TOKEN);
  const [question] = await world.hear(READ, teo);
  expect(question).toContain(say.byToken("notes"));
  const tools = JSON.stringify(world.lastRequest().tools);
  const code = /deny (\w+)/.exec(question)[1];
  expect(await world.hear(`/auth grant ${code}`, teo)).toEqual([say.notByGrant]);
  expect(await world.hear(`/auth grant ${code}`)).toEqual([en.approval.notYours]);
  expect(await world.hear(READ, teo)).toEqual([say.askedAlready("notes")]);

  for (const [words, answer] of [
    ["notes personal-token-wrong", say.rejected("notes")],
    ["notes personal-token-in two", say.badToken],
    ["personal-token-alone", say.unknownServer(["notes"])],
    ["notes", say.tokenLost],
  ])
    expect(await world.hear(`/auth token ${words}`, teo)).toEqual([answer]);
  const typed = `/auth token notes ${tokenOf("teo")}`;
  expect(await world.hear(typed, inOps("teo"))).toEqual([say.tokenInGroup]);
  await world.hear(`oops ${typed}`, { from: "teo", chat: "ops" });
  await world.giveToken("ann");
  expect([world.users(), world.app.credentials.countOf(accountOf(world, "teo"))]).toEqual([[], 0]);

  expect(await world.giveToken("teo")).toEqual([SIGNED_IN, diary("teo")]);
  const [blocked, child] = world
    .trace()
    .filter(({ tools }) => tools?.length)
    .slice(-2);
  expect(child).toMatchObject({ parent: blocked.turn, tools: [{ tool: "notes/read", state: "ok" }] });
  expect(await world.hear(READ, ann)).toEqual([diary("ann")]);
  expect(world.users()).toEqual(["teo", "ann"]);

  await world.hear("what is this?", { ...inOps("ann"), quote: { id: "q", parts: [{ type: "text", text: typed }] } });
  expect(await world.hear(use("notes_call", { tool: "echo" }), teo)).toEqual([`got: ${MASK}`]);
  expect(world.everything()).not.toContain("personal-token");
  expect(new Set(world.model.requests.map(({ body }) => JSON.stringify(body.tools)))).toEqual(new Set([tools]));
  expect(await diagnose(world.app, new AbortController().signal, "mcp.notes")).toMatchObject([{ status: "ok" }]);
});

test("what is asked in a group is signed in for and answered in private, and stays out of the group", async () => {
  const world = await notesWorld(BY_TOKEN);
  expect(await world.hear(READ, inOps("teo"))).toEqual([say.askedInPrivate("notes")]);
  const delivered = world.platform.sent.find(({ chat }) => chat === "teo");
  expect(listRequests(world.app).items).toMatchObject([
    { kind: "credential", subject: { sender: "teo" }, deliveries: [{ chat: "teo", platform_id: delivered.id }] },
  ]);
  await world.clock.advance(19 * MINUTE);
  expect(await world.hear(READ, inOps("teo"))).toEqual([say.askedAlready("notes")]);
  await world.clock.advance(MINUTE);
  await world.hear(READ, inOps("teo"));
  expect(world.platform.texts("teo")).toHaveLength(2);

  expect(await world.giveToken("teo")).toEqual([SIGNED_IN, diary("teo")]);
  expect(await world.hear(READ, inOps("teo"))).toEqual([say.answeredInPrivate("notes")]);
  expect(world.platform.texts("teo").slice(-2)).toEqual([diary("teo"), diary("teo")]);
  // One may not write in private, and the other stands for several people.
  expect(await world.hear(READ, inOps("zed"))).toEqual([say.required("notes")]);
  expect((await world.hear(READ, { ...inOps("teo"), role: "anonymous" }))[0]).toContain("not one person");
  expect(JSON.stringify([world.lastRequest(), world.platform.texts("ops")])).not.toContain("diary");
  expect(world.users()).toEqual(["teo", "teo"]);
});

test("a sign-in approves nothing, tools are listed on request, and a lapsed token is asked for again", async () => {
  const world = await notesWorld(BY_TOKEN);
  await world.hear(use("notes_call", { tool: "shred", input: { page: 1 } }), teo);
  const [, waiting] = await world.giveToken("teo");
  expect(waiting).toBe(en.approval.waiting("notes/shred", codeIn(waiting)));
  await world.hear(`/auth grant ${codeIn(waiting)}`);
  expect(world.notes.calls).toEqual([{ name: "shred", input: { page: 1 }, user: "teo" }]);
  expect((await world.hear(use("notes_call", { tool: "" }), teo))[0]).toContain("shred(page: integer): Does shred.");
  expect((await world.hear(use("notes_call", { tool: "made/up" }), teo))[0]).toContain("There is no such tool.");
  expect(world.receipts().join()).not.toContain("made");

  world.tokens.delete(tokenOf("teo"));
  expect((await world.hear(READ, teo))[0]).toContain(say.needed("notes"));
  expect(world.app.store.all("SELECT * FROM credentials")).toEqual([]);
});

test("nothing is borrowed: not from a linked account, for an owner, or for another address", async () => {
  const world = await notesWorld({ ...BY_TOKEN, if_missing: "deny" });
  await world.giveToken("teo");
  await world.hear("hi", ann);
  await world.app.store.commit(() => world.app.store.run("UPDATE accounts SET person = 1"));
  expect(await world.hear(READ, ann)).toEqual([say.required("notes")]);
  expect(world.trace().at(-1)).toMatchObject({ verdict: "refused", reason: "no-credential" });
  await world.configure({ mcp: { notes: { if_missing: "degrade", url: `${world.notes.url}?other` } } });
  expect((await world.hear(READ, teo))[0]).toStartWith("got: Not run: the person has not signed in");

  await world.configure({ mcp: { notes: { if_missing: "ask", url: world.notes.url, owner: "chat:teo" } } });
  const [told] = await world.hear(READ, inOps("ann"));
  expect(told).toBe(say.ownerAsked("notes", codeIn(told)));
  expect(world.platform.texts("teo").at(-1)).toContain(say.neededBy("ann", "notes"));
  expect(listRequests(world.app).items).toMatchObject([{ requester: { sender: "ann" }, subject: { sender: "teo" } }]);
  expect(await world.giveToken("ann")).toEqual([say.unknownServer([])]);
  expect(world.users()).toEqual([]);
  expect((await world.giveToken("teo"))[0]).toContain(say.shared);
  expect(world.platform.texts("ops").at(-1)).toBe(diary("teo"));
});

test("a credential goes by signing out, erasing or disuse, and is checked again on resuming", async () => {
  const links = [{ channel: "chat", chat: "teo", agent: "assistant", resume: "manual" }];
  const world = await notesWorld(BY_TOKEN, { links, requests: { credential_days: 1 } });
  const { credentials, store } = world.app;
  const sealed = () => store.all("SELECT name FROM secrets WHERE name LIKE '@credential/%'").length;
  await world.hear(READ, teo);
  const [resume] = /\/auth resume \w+/.exec((await world.giveToken("teo"))[0]);
  expect(await world.hear("/auth logout notes", teo)).toEqual([say.signedOut("notes")]);
  expect(await world.hear("/auth logout notes", teo)).toEqual([say.notSignedIn([])]);
  expect((await world.hear(resume, teo))[1]).toContain(say.needed("notes"));
  expect([world.users(), sealed()]).toEqual([[], 0]);

  for (const user of ["teo", "ann", "mira"]) await world.giveToken(user);
  expect(credentials.find(accountOf(world, "mira"), world.app.config().mcp.get("notes"))).toBeDefined();
  const gone = [accountOf(world, "teo")];
  expect(credentials.exportOf(gone)).toEqual([
    { channel: "chat", sender: "teo", server: "notes", since: expect.any(String) },
  ]);
  await store.commit(() => credentials.erase(gone));
  expect(await store.commit(() => credentials.signOut(accountOf(world, "ann"), "notes"))).toBe(true);
  await credentials.sweep();
  expect([listRequests(world.app).items, sealed()]).toEqual([[], 1]);
  await world.clock.advance(DAY + MINUTE);
  await credentials.sweep();
  expect(sealed()).toBe(0);
});

test("erasing a credential's owner ends others' requests with a reason, and asks anew next time", async () => {
  const world = await notesWorld({ ...BY_TOKEN, owner: "chat:ann" });
  await world.hear("hi", ann);
  await world.hear(READ, teo);
  await (await world.app.identities.erasures()).erase({ channel: "chat", sender: "ann" });
  await world.quiet();
  expect(world.platform.texts("teo").at(-1)).toBe(say.ownerGone("notes"));
  const before = world.platform.texts("ann").length;
  await world.hear(READ, teo);
  expect(world.platform.texts("ann").slice(before)).toEqual([expect.stringContaining(say.byToken("notes"))]);
});

test("a sweep while the clock is far ahead keeps credentials, time zones and memories", async () => {
  const world = await notesWorld(BY_TOKEN);
  await world.giveToken("teo");
  await world.hear("/memory add expires=30d parked on level 3", teo);
  await world.hear("/remind timezone Asia/Shanghai", ann);
  const { now } = world.clock;
  const { credentials, memories, identities } = world.app;
  world.clock.now = () => now() + 400 * DAY;
  for (const part of [credentials, memories, identities]) await part.sweep();
  world.clock.now = now;
  expect(credentials.countOf(accountOf(world, "teo"))).toBe(1);
  expect((await world.hear("/memory list", teo))[0]).toContain("level 3");
  expect((await world.hear("/remind timezone", ann))[0]).toContain("Asia/Shanghai");
});
