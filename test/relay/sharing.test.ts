import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ANSWER_MS, MOST_FRAME_BYTES, MOST_ROOMS_OWNED } from "../../src/relay/limits.ts";
import { removeAccount, resetToken } from "../../src/relay/server/accounts.ts";
import { until } from "../support/clock.ts";
import { fakeHost, PLANTED, refusalOf, useRig, write } from "./rig.ts";

const rig = useRig();
const count = (server, table) => server.store.get(`SELECT count(*) AS n FROM ${table}`).n;
const closures = (server) => server.lines.filter((line) => line.startsWith("tunnel closed")).length;

test("a guest lists, reads and writes, and the relay keeps none of it", async () => {
  const { server, owner, ann, id } = await rig.shared();
  expect(await ann.relays.shared()).toEqual({
    rooms: [{ relay: "home", id, title: "Team", owner: "The office", online: true }],
    unreachable: [],
  });
  expect(await ann.relays.view("home", id)).toMatchObject({ title: "Team", rights: ["send"] });
  expect(owner.host.visitors).toEqual([{ kind: "guest", relay: "home", account: "ann" }]);
  expect(await ann.relays.timeline("home", id)).toMatchObject({ entries: [{ text: PLANTED.text }], older: "page-2" });
  expect((await ann.relays.timeline("home", id, "page-2")).older).toBeUndefined();
  expect(await ann.relays.change("home", id, write())).toEqual({ repeated: false });
  expect(await ann.relays.change("home", id, write())).toEqual({ repeated: true });

  const files = readdirSync(server.dataDir).filter((name) => name !== "turnpike.lock");
  const kept = [...files.map((name) => readFileSync(join(server.dataDir, name), "latin1")), ...server.lines].join();
  expect(kept).toContain("Team");
  for (const secret of [PLANTED.text, PLANTED.room, PLANTED.chat, "op-1", ann.settings.home.token])
    expect(kept).not.toContain(secret);
});

test("a guest's traffic holds no id of the owner, even if it manages the room and the host is careless", async () => {
  const { server, id } = await rig.shared(fakeHost({ bob: ["manage"], [PLANTED.owner]: ["view"] }));
  const bob = await rig.rawNode(await server.account("bob"));
  const visits = ["view", "timeline"].map((kind) => ({ kind: "visit", room: id, visit: { kind } }));
  for (const ask of [{ kind: "list" }, ...visits]) await bob.answerTo(bob.send({ type: "ask", ask }));
  const traffic = JSON.stringify(bob.frames);
  expect(traffic).toContain(PLANTED.text);
  expect(traffic).toContain('"access":{"bob":["manage"]}');
  for (const id of [PLANTED.owner, PLANTED.room, PLANTED.chat, '"r1"']) expect(traffic).not.toContain(id);
});

test("the relay turns away strangers and missing rights", async () => {
  const { server, owner, id } = await rig.shared();
  const [bob, stranger] = [
    rig.guest({ home: await server.account("bob") }),
    rig.guest({ home: await server.account("constructor") }),
  ];
  await Promise.all([bob.reaches("online"), stranger.reaches("online")]);
  expect((await stranger.relays.shared()).rooms).toEqual([]);
  expect(await refusalOf(stranger.relays.view("home", id))).toEqual(await refusalOf(bob.relays.view("home", "none")));
  expect(await refusalOf(bob.relays.change("home", id, write()))).toMatchObject({ code: "forbidden" });
  expect(await refusalOf(bob.relays.view("elsewhere", id))).toMatchObject({ code: "not-found" });
  expect([...owner.host.visitors, ...owner.host.operations]).toEqual([]);
});

test("a guest who may only send can answer a confirmation, and one who may only view cannot", async () => {
  const { server, owner, ann, id } = await rig.shared();
  const bob = rig.guest({ home: await server.account("bob") });
  await bob.reaches("online");
  const decide = { operation: "yes", kind: "decide", request: "r", grant: true };
  expect((await refusalOf(bob.relays.change("home", id, decide))).message).toContain("right to approve");
  await ann.relays.change("home", id, decide);
  expect(owner.host.operations).toEqual(["yes"]);
});

test.each([
  [
    "it is unshared",
    ({ owner }) => {
      owner.host.rooms = [];
      owner.reload();
    },
  ],
  ["its owner is removed", ({ server }) => removeAccount(server.store, PLANTED.owner)],
])("a room's title leaves the relay's files once %s", async (_, end) => {
  const host = fakeHost();
  host.rooms[0].title = "planted-title";
  const shared = await rig.shared(host);
  const { dataDir, clock } = shared.server;
  const holdTitle = () =>
    readdirSync(dataDir).some((name) => readFileSync(join(dataDir, name)).includes("planted-title"));
  expect(holdTitle()).toBe(true);
  await end(shared);
  await until(() => count(shared.server, "rooms") === 0);
  await clock.advance(1000);
  expect(holdTitle()).toBe(false);
});

test("a removed name is never given again", async () => {
  const server = rig.relay();
  await server.account("ann");
  await removeAccount(server.store, "ann");
  await expect(server.account("ann")).rejects.toThrow("ann was removed");
});

test("an absent owner's room is listed but closed, nothing is queued, and returning republishes", async () => {
  const { server, owner, ann, id } = await rig.shared();
  owner.relays.close();
  await until(() => closures(server));
  expect((await ann.relays.shared()).rooms).toMatchObject([{ id, online: false }]);
  for (const visit of [ann.relays.timeline("home", id), ann.relays.change("home", id, write())].map(refusalOf))
    expect(await visit).toEqual({ code: "offline", message: "The room's owner is offline." });

  owner.host.rooms[0].title = "Crew";
  rig.node(owner.settings, owner.host);
  await until(() => server.store.get("SELECT 1 FROM rooms WHERE title = 'Crew'"));
  expect((await ann.relays.shared()).rooms).toMatchObject([{ id, title: "Crew", online: true }]);
  expect(owner.host.operations).toEqual([]);
});

test("revoking holds before the relay has heard of it, and a reload tells the relay", async () => {
  const { server, owner, ann, id } = await rig.shared();
  delete owner.host.rooms[0].access.ann;
  expect(await refusalOf(ann.relays.timeline("home", id))).toMatchObject({ code: "not-found" });
  owner.reload();
  await until(() => count(server, "access") === 1);
  expect((await ann.relays.shared()).rooms).toEqual([]);
  expect(closures(server)).toBe(0);

  owner.reload({});
  await until(() => count(server, "rooms") === 0);
  expect(owner.relays.status()).toEqual([]);
});

test.each([
  ["removing", removeAccount],
  ["resetting", resetToken],
])("%s an account stops its next request, and ends an idle tunnel", async (_, revoke) => {
  const { server, owner, ann, id } = await rig.shared();
  await revoke(server.store, "ann");
  expect(await refusalOf(ann.relays.view("home", id))).toMatchObject({ code: "offline" });
  expect(owner.host.visitors).toEqual([]);
  expect((await ann.reaches("parked")).cause).toBe("the relay refused the token");

  await revoke(server.store, PLANTED.owner);
  await server.clock.advance(1000);
  await owner.reaches("parked");
  expect(count(server, "rooms")).toBe(revoke === removeAccount ? 0 : 1);
});

test.each([
  ["the relay restarts", ({ server }) => server.stop().then(server.restart)],
  [
    "the owner's tunnel is cut",
    ({ owner }) => {
      owner.relays.close();
      return rig.node(owner.settings, owner.host).reaches("online");
    },
  ],
  ["the owner is slow", ({ server }) => server.clock.advance(ANSWER_MS)],
])("a change is made once when %s before its answer", async (_, cut) => {
  const world = await rig.shared();
  const { owner, ann, id } = world;
  owner.host.held = new Promise(() => {});
  const changing = ann.relays.change("home", id, write());
  await until(() => owner.host.done.size);
  owner.host.held = undefined;
  await cut(world);
  await until(async () => {
    // Only short waits are skipped, so that no deadline passes while a frame is on its way.
    for (const { clock, relays } of [owner, ann]) {
      const [next] = clock.pending();
      const ownerIsBack = owner.relays.status().every(({ state }) => state === "online");
      if (next <= 4000 && (relays === owner.relays || ownerIsBack)) await clock.advance(next);
    }
    return Bun.peek.status(changing) !== "pending";
  });
  expect(await changing).toEqual({ repeated: true });
  expect(owner.host.operations).toEqual(["op-1", "op-1"]);
});

test("a change whose owner never returns ends by saying that its outcome is unknown", async () => {
  const { server, owner, ann, id } = await rig.shared();
  owner.host.held = new Promise(() => {});
  const changing = refusalOf(ann.relays.change("home", id, write()));
  await until(() => owner.host.done.size);
  await server.stop();
  await ann.reaches("retrying");
  await ann.clock.advance(35_000);
  expect((await changing).message).toContain("may or may not have been done");
});

test("a relay that is down and one that hangs hide no others", async () => {
  const { ann, id } = await rig.shared();
  const down = rig.relay();
  const mute = rig.rawRelay();
  ann.reload({ ...ann.settings, down: await down.account("ann"), mute: mute.settings });
  await Promise.all([ann.reaches("online", "down"), ann.reaches("online", "mute")]);
  await down.stop();
  await ann.reaches("retrying", "down");
  const listing = ann.relays.shared();
  // Answered after the list, on the same tunnel.
  await ann.relays.view("home", id);
  await ann.clock.advance(3000);
  const { rooms, unreachable } = await listing;
  expect(rooms).toMatchObject([{ relay: "home", id }]);
  expect(unreachable).toMatchObject([
    { relay: "down", cure: expect.stringContaining("relay is running") },
    { relay: "mute", cause: "The relay did not answer in time." },
  ]);
});

test("what is past a limit costs nobody their tunnel", async () => {
  const { server, owner, ann, id } = await rig.shared();
  expect(await refusalOf(ann.relays.change("home", id, write("op", "x".repeat(MOST_FRAME_BYTES))))).toEqual({
    code: "bad-request",
    message: "The text is over its limit of 32000.",
  });

  const [entry] = owner.host.entries;
  owner.host.entries = [entry, { ...entry, text: "字".repeat(MOST_FRAME_BYTES) }];
  const { entries } = await ann.relays.timeline("home", id);
  expect(entries.map(({ text }) => text.slice(-2))).toEqual(["ds", "字…"]);

  owner.host.timeline = () => {
    throw new Error(PLANTED.chat);
  };
  expect((await refusalOf(ann.relays.timeline("home", id))).message).toBe("The room's owner could not answer.");

  const flood = await Promise.all(Array.from({ length: 1000 }, () => refusalOf(ann.relays.view("home", id))));
  expect(new Set(flood.map((refusal) => refusal?.code))).toEqual(new Set([undefined, "too-fast"]));

  const [room] = owner.host.rooms;
  room.access["Not A Name"] = ["view"];
  owner.reload();
  expect(await until(() => owner.relays.status()[0].cause)).toBe(`some guests of rooms.${PLANTED.room} were left out`);
  owner.host.rooms = Array.from({ length: 60 }, (_, index) => ({ ...room, ref: `r${index}` }));
  owner.reload();
  await until(() => owner.relays.status()[0].cause === "only the first 50 of 60 rooms are shared");
  expect(count(server, "rooms")).toBe(MOST_ROOMS_OWNED);
  expect(closures(server)).toBe(0);
});
