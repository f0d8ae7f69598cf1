// The API behind the pages for people, memory, reminders and requests.
import { expect, test } from "bun:test";
import { AT_WORK, peopleWorld } from "../people/support.ts";
import { inOps, notesWorld, READ, teo } from "../requests/support.ts";
import { until } from "../support/clock.ts";
import { toolWorld, UNLOCK, UNLOCKED } from "../tools/support.ts";
import { webWorld, withBrowser } from "./support.ts";

async function signedIn(starting) {
  const world = withBrowser(await starting);
  await world.signIn();
  return world;
}

const entries = async (world, path) => (await world.get(path)).entries;

/** Each call is refused with that status, naming that field or none. */
async function expectRefusals(world, cases) {
  for (const [method, path, body, status, field] of cases) {
    const answer = await world.call(method, path, body);
    expect([path, answer.status, Object.keys(answer.body.fields ?? {})]).toEqual([path, status, field ? [field] : []]);
  }
}

test("people are found, exported, unlinked and erased", async () => {
  const world = await signedIn(peopleWorld());
  await world.link();
  await world.ask("my dog is Biscuit");
  await world.ask("hello", teo);
  await world.platform.say("let me in", { from: "stranger" });
  const found = async (query) =>
    (await entries(world, `people?${query}`)).map(({ accounts }) => accounts.map(({ sender }) => sender).join());
  expect(await found("")).toEqual(["teo", "mira,m-77"]);
  expect(await found("search=M-7")).toEqual(["mira,m-77"]);
  expect(await found("channel=work")).toEqual(["mira,m-77"]);
  expect(await found("search=chat:stranger")).toEqual(["stranger"]);
  world.app.store.run("INSERT INTO credentials VALUES (1, 'notes', '', '', 0, ?)", world.clock.now());
  expect((await entries(world, "people?search=mira"))[0].accounts.map(({ credentials }) => credentials)).toEqual([
    1, 0,
  ]);

  const exported = await world.call("GET", "people/export?account=work:m-77");
  expect(exported.headers.get("content-disposition")).toStartWith("attachment");
  expect(JSON.stringify(exported.body)).toContain("Biscuit");

  await expectRefusals(world, [
    ["GET", "people?cursor=x", undefined, 400, "cursor"],
    ["GET", "people/export?account=mira", undefined, 400, "account"],
    ["POST", "people/unlink", { account: "chat:nobody" }, 404, "account"],
    ["POST", "people/unlink", { account: "chat:teo" }, 409],
    ["POST", "people/erase", { account: "chat:mira" }, 400, "confirm"],
  ]);
  await world.call("POST", "people/unlink", { account: `work:${AT_WORK.from}` });
  expect(await found("")).toEqual(["teo", "m-77", "mira"]);

  await world.quiet();
  expect((await world.call("POST", "people/erase", { account: "chat:mira", confirm: true })).status).toBe(202);
  await until(async () => (await world.get("people/erasures")).running === 0, "the erasure");
  expect(await found("")).toEqual(["teo", "m-77"]);
});

test("private memories are withheld from lists and searches, and cannot be shared", async () => {
  const world = await webWorld();
  await world.ask("/memory add name=pills I take warfarin", teo);
  await world.ask("/memory add scope=conversation Stand-up is at ten", inOps("teo"));
  const ids = async (query) => (await entries(world, `memories?${query}`)).map(({ id }) => id);
  const everyone = { scope: "agent", channel: "chat", agent: "assistant" };
  await world.call("POST", "memories", { ...everyone, text: "The code is 4711", sensitive: true });
  await world.call("PATCH", "memories/1", { pinned: true });
  for (const [query, expected] of Object.entries({
    "": [3, 2, 1],
    "search=stand": [2],
    "search=farin": [],
    "search=471": [],
    "search=farin&confidential=true": [1],
    "visibility=chat": [2],
    "scope=agent": [3],
    "person=1": [2, 1],
    "channel=other": [],
    "limit=1&cursor=3": [2],
  }))
    expect([query, await ids(query)]).toEqual([query, expected]);
  expect(world.seen.join()).not.toMatch(/warfarin|pills|is 4711/);
  expect(await world.get("memories/1")).toEqual({ name: "pills", text: "I take warfarin" });

  const before = await entries(world, "memories");
  const adding = (change, field) => ["POST", "memories", { ...everyone, text: "Fine", ...change }, 400, field];
  await expectRefusals(world, [
    adding({ text: " " }, "text"),
    adding({ text: "x".repeat(4001) }, "text"),
    adding({ name: "12" }, "name"),
    adding({ expires: "soon" }, "expires"),
    adding({ scope: "user" }, "scope"),
    adding({ channel: "other" }, "channel"),
    adding({ agent: "other" }, "agent"),
    ["PATCH", "memories/1", { visibility: "shared" }, 400, "visibility"],
    ["POST", "memories/1/share", everyone, 409],
    ["DELETE", "memories/9", undefined, 404],
    ["GET", "memories/x", undefined, 400, "id"],
  ]);
  expect(await entries(world, "memories")).toEqual(before);

  await world.call("PATCH", "memories/2", { text: "Stand-up is at nine" });
  await world.call("POST", "memories/2/share", everyone);
  expect(await world.ask("/memory list", { from: "ann" })).toContain("at nine");
  await world.call("DELETE", "memories/2");
  expect(await ids("")).toEqual([3, 1]);
});

test("reminders are listed and cancelled, schedules only listed, and deferred messages counted", async () => {
  const schedules = [{ name: "standup", channel: "chat", group: "ops", when: "every day 09:30", text: "Up!" }];
  const world = await webWorld({ config: { schedules } });
  await world.ask("/remind in 2h take warfarin", teo);
  await world.ask("/remind task every 3h sum up", inOps("ann"));
  const [own, group] = await entries(world, "reminders");
  expect([own.creator.sender, own.text, group.text, group.repeats]).toEqual(["teo", undefined, "sum up", "every 3h"]);
  expect(await entries(world, "reminders?task=true")).toEqual([group]);
  expect(await entries(world, `reminders?person=${own.creator.id}`)).toEqual([own]);
  expect(await entries(world, `reminders?cursor=${(await world.get("reminders?limit=1")).older}`)).toEqual([group]);
  expect(await world.get(`reminders/${own.id}`)).toEqual({ text: "take warfarin" });
  expect((await world.get("reminders/schedules")).schedules).toMatchObject([{ name: "standup", timezone: "UTC" }]);

  await world.call("DELETE", `reminders/${own.id}`);
  const schedule = world.app.store.get("SELECT id FROM reminders WHERE account IS NULL");
  await expectRefusals(world, [
    ["DELETE", `reminders/${own.id}`, undefined, 404],
    ["DELETE", `reminders/${schedule.id}`, undefined, 404],
    ["GET", "reminders?cursor=1", undefined, 400, "cursor"],
  ]);
  expect(await entries(world, "reminders")).toEqual([group]);

  const later = (new Date(world.clock.now()).getUTCHours() + 2) % 24;
  const hour = String(later).padStart(2, "0");
  await world.configure({
    links: [{ channel: "chat", chat: "ops", agent: "assistant", hours: [`${hour}:00-${hour}:30`] }],
  });
  await world.ask("anyone there?", inOps("teo"));
  expect(await world.get("/metrics")).toContain("turnpike_messages_deferred 1\n");
});

test("a narrow filter is followed across pages, and skips nothing", async () => {
  const world = await webWorld();
  await world.ask("hello");
  const numbers = "WITH RECURSIVE n(i) AS (SELECT 2 UNION ALL SELECT i + 1 FROM n WHERE i < 10100)";
  const { store } = world.app;
  // The wanted ones lie on both sides of each page's edge.
  const wanted = "(i BETWEEN 2095 AND 2105 OR i BETWEEN 3997 AND 4007 OR i BETWEEN 6095 AND 6105)";
  store.run(
    `${numbers} INSERT INTO accounts (id, channel, sender, seen_at) SELECT i, iif(${wanted}, 'rare', 'chat'), i, 0 FROM n`,
  );
  store.run(`${numbers} INSERT INTO reminders (code, account, conversation, task, text, written, timezone, due_at, created_at)
    SELECT i, 1, 1, ${wanted}, '', '', 'UTC', 9e12, 0 FROM n`);
  store.run(`${numbers} INSERT INTO approvals (code, kind, conversation, turn, agent, request, requester, tool, call, input, sequel, state, created_at, expires_at)
    SELECT i, 'confirmation', 1, 0, '', '{}', 1, '', '{}', '{}', 'none', iif(${wanted}, 'denied', 'granted'), i / 3, 0 FROM n`);
  for (const path of ["people?channel=rare", "reminders?task=true", "requests?state=denied"]) {
    const pages = [await world.get(path)];
    while (pages.at(-1).older) pages.push(await world.get(`${path}&cursor=${pages.at(-1).older}`));
    expect([path, pages.length > 1, pages.flatMap((page) => page.entries).length]).toEqual([path, true, 33]);
  }
});

test("the operator grants an approval once, and the call runs", async () => {
  const world = await signedIn(toolWorld());
  await world.hear(UNLOCK, teo);
  const [request] = await entries(world, "requests?state=open");
  expect(request).toMatchObject({ kind: "approval", requester: { sender: "teo" }, input: '{"door":"front"}' });
  expect((await world.call("POST", `requests/${request.code}/grant`)).status).toBe(200);
  await world.quiet();
  await expectRefusals(world, [
    ["POST", `requests/${request.code}/grant`, undefined, 409],
    ["POST", "requests/NOSUCH/deny", undefined, 404],
    ["GET", "requests?state=odd", undefined, 400, "state"],
  ]);
  expect(world.home.calls).toEqual(UNLOCKED);
});

test("the operator can deny what is a person's to confirm or sign in for, and no more", async () => {
  const world = await signedIn(notesWorld({ sign_in: "oauth", owner: "chat:ann" }));
  await world.hear("hello", { from: "ann" });
  await world.hear(READ, teo);
  await world.hear('use command {"name":"channel.identity.link"}', { from: "mira" });
  const requests = await entries(world, "requests");
  expect(requests.map(({ kind, requester, subject }) => [kind, requester.sender, subject.sender]).sort()).toEqual([
    ["confirmation", "mira", "mira"],
    ["credential", "teo", "ann"],
  ]);
  expect(world.seen.join()).not.toContain(
    world.app.store.get("SELECT ticket FROM approvals WHERE ticket NOT NULL").ticket,
  );
  for (const { code } of requests) {
    await expectRefusals(world, [
      ["POST", `requests/${code}/grant`, undefined, 403],
      ["POST", `requests/${code}/resume`, undefined, 409],
    ]);
    await world.call("POST", `requests/${code}/deny`);
  }
  expect((await entries(world, "requests")).map(({ state }) => state)).toEqual(["denied", "denied"]);
  expect(world.notes.calls).toEqual([]);
});
