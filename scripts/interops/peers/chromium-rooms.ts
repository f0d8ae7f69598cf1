// Rooms, and their sharing through real relays.
import assert from "node:assert/strict";
import { parse } from "smol-toml";
import { mcpSimulator } from "../../../test/simulators/mcp.ts";
import { waitFor } from "../../support/wait.ts";
import { assertOnlyText, button, errorBeside, field, MARKUP, shows } from "../browser.ts";
import { inBrowser, turnsOn, withModel } from "../web-session.ts";
import { rawTunnel, startRelay, tapTunnel } from "./chromium-relay.ts";

// Each is long enough not to turn up by chance.
const IDS = {
  channel: "planted-channel",
  room: "planted-room",
  owner: "planted-owner",
  group: "-1007350918264",
  admin: "6182940375",
  member: "8403716259",
  thread: "5927461038",
  message: "7146092853",
};
const CHAT = `${IDS.channel}/${IDS.group}`;
const PLANTED_TEXT = /quokka/i;
const SHUT = /^(404|503) GET \/api\/v1\/shared-rooms\/./;

const ownerConfig = (model, tg) => ({
  ...withModel(model),
  channels: {
    [IDS.channel]: {
      ...{ type: "telegram", token: tg.token, api_url: tg.url, agent: "assistant" },
      ...{ admins: [IDS.admin], allow_groups: [IDS.group] },
      ...{ chat_sends_per_minute: 60_000, group_sends_per_minute: 60_000, streaming: "buffered" },
    },
  },
  connections: { first_retry_seconds: 0.2 },
});
const entriesOf = (page) => page.getByRole("list", { name: "Timeline" }).locator("> li");
const entry = (page, text) => entriesOf(page).filter({ has: page.getByText(text, { exact: true }) });
const link = (within, name) => within.getByRole("link", { name, exact: true });
const dialog = (page, name) => page.getByRole("dialog", { name, exact: true });

async function write(page, text) {
  await field(page, "Message").fill(text);
  await field(page, "Message").press("Enter");
}

/** Someone addresses the bot in the group, and the answer arrives there. */
async function askInGroup({ tg, model }, text, answer, more = {}) {
  model.next(() => answer);
  tg.say({ from: IDS.member, chat: IDS.group, name: "Teo", mention: true, text, ...more });
  await waitFor(`"${answer}" in the group`, () => tg.messages(IDS.group).some((message) => message.text === answer));
}

async function addRelay({ page, visit }, { url, token }) {
  await visit("Relays");
  await button(page, "Add a relay account").click();
  const form = page.getByRole("dialog");
  await field(form, "Name").fill("home");
  await field(form, "Relay address").fill(url);
  await field(form, "Token").fill(token);
  await button(form, "Save").click();
  return page.getByRole("article", { name: "home" });
}

async function addGuest(page, account) {
  await field(page, "Guest's account").fill(account);
  await field(page, "Guest's account").press("Enter");
  const row = page.getByRole("listitem", { name: account, exact: true });
  await row.waitFor();
  await page.locator("button[aria-busy]").waitFor({ state: "detached" });
  await field(row, "Write").check();
  await row.and(page.locator("[aria-busy=false]")).waitFor();
}

/** The bodies of the answers that a page gets from its API. */
function recordAnswers(page) {
  const bodies = [];
  page.on("response", (response) => {
    if (response.url().includes("/api/v1/shared-rooms"))
      response.text().then(
        (body) => bodies.push(body),
        () => {},
      );
  });
  return bodies;
}

/** Each abuse of the relay by Mal, who is a guest of the room. Gives the time that the slowest refusal took. */
async function abuse(context, relay, mal) {
  const times = [];
  async function refused(what, pattern, attempt) {
    const timed = async () => {
      const start = performance.now();
      assert.match(await attempt(), pattern, what);
      times.push(performance.now() - start);
    };
    await Promise.all([timed(), askInGroup(context, "Still there?", `Yes, despite ${what}.`)]);
  }
  const overHttp = async (init) => {
    const response = await fetch(`${relay.url}/v1/tunnel`, { proxy: false, ...init });
    return `${response.status} ${await response.text()}`;
  };
  const onTunnel = (work) => async () => {
    const tunnel = await rawTunnel(context, mal);
    await work(tunnel);
    return tunnel.cut();
  };
  const headers = { authorization: `Bearer ${mal.token}` };
  const first = await rawTunnel(context, mal);
  const listed = async () => (await first.ask({ kind: "list" })).result?.[0];
  const { id: room } = await waitFor("the room to be listed", listed, { everyMs: 250 });
  const visit = (visit) => ({ kind: "visit", room, visit });
  const [{ ref: member }] = (await first.ask(visit({ kind: "view" }))).result.members;
  const writing = (text) => visit({ kind: "change", change: { kind: "write", operation: text, member, text } });

  await refused("a wrong token", /^401 The token is not one/, () =>
    overHttp({ headers: { authorization: `${headers.authorization}x` } }),
  );
  await refused(
    "a forged frame",
    /^4400 a frame was malformed/,
    onTunnel((tunnel) => tunnel.send({ type: "ask", account: "ann", ask: writing("Forged quokka") })),
  );
  let recorded = "";
  await refused(
    "a replayed frame",
    /^4400 a frame was replayed/,
    onTunnel(async (tunnel) => {
      recorded = (await tunnel.ask(visit({ kind: "timeline" }))).text;
      tunnel.raw(recorded);
    }),
  );
  await refused(
    "another tunnel's frame",
    /^4400 a frame was replayed/,
    onTunnel((tunnel) => tunnel.raw(recorded)),
  );
  await refused(
    "an oversized frame",
    /^1009/,
    onTunnel((tunnel) => tunnel.raw("quokka ".repeat(160_000))),
  );
  await refused("an oversized body", /^413/, () => overHttp({ method: "POST", headers, body: "quokka ".repeat(1000) }));
  await refused(
    "a flood",
    /^4429 too many frames/,
    onTunnel(async (tunnel) => {
      const flood = (count) => {
        for (let sent = 0; sent < count; sent++) tunnel.send({ type: "ask", ask: visit({ kind: "timeline" }) });
      };
      flood(200);
      await waitFor("a refusal", () => tunnel.frames.some(({ outcome }) => outcome?.refusal?.code === "too-fast"));
      flood(3000);
    }),
  );
  assert.equal(turnsOn(context.model, "Forged quokka"), 0);
  return Math.max(...times);
}

export const roomChecks = {
  "a room is shared through a relay, survives a cut, an absence and abuse, and leaks nothing": inBrowser(
    async (context) => {
      const { tg, model, open, browse } = context;
      const relay = await startRelay(context);
      const [ownerTap, guestTap] = [tapTunnel(context, relay.url), tapTunnel(context, relay.url)];
      const olga = await relay.account(IDS.owner, "--label", "The office");
      const [ann, mal] = [await relay.account("ann"), await relay.account("mal")];
      const owner = await open({ ...ownerConfig(model, tg), rooms: { [IDS.room]: { title: "Team", chats: [CHAT] } } });
      const guest = await open({ relays: { home: { ...ann, url: guestTap.url } } });
      const { page } = guest;
      const answers = recordAnswers(page);
      guest.tolerate(SHUT);

      // Share. A wrong token is named first.
      const card = await addRelay(owner, { url: relay.url, token: `${olga.token}x` });
      await card.getByText("the relay refused the token").waitFor();
      await button(card, "Edit home").click();
      await field(owner.page, "Relay address").fill(ownerTap.url);
      await field(owner.page, "Token").fill(olga.token);
      await button(owner.page, "Save").click();
      await shows(card, IDS.owner);
      assert.ok(!owner.configText().includes(olga.token) && !(await owner.page.content()).includes(olga.token));
      await guest.visit("Shared");
      await shows(page, "No room is shared with you.");
      await owner.visit("Rooms");
      await link(owner.page, "Open Team").click();
      await button(owner.page, "Sharing").click();
      await button(owner.page, "Share through home").click();
      for (const account of ["ann", "mal"]) await addGuest(owner.page, account);
      await owner.page.keyboard.press("Escape");

      // Read live.
      await link(page, "Team").click();
      await shows(page, "Nothing has been said here yet.");
      const hello = `A quokka ${MARKUP}`;
      await askInGroup(context, hello, `Quokka seen by ${IDS.member} in ${IDS.group}`, {
        thread: IDS.thread,
        name: IDS.member,
      });
      tg.say({
        from: IDS.member,
        chat: IDS.group,
        name: "Teo",
        text: "Quokka gossip",
        message_id: Number(IDS.message),
      });
      await shows(entry(page, hello), "Replied");
      await shows(entry(page, "Quokka seen by [hidden] in [hidden]"), "Sent");
      await shows(entry(page, "Quokka gossip"), "Overheard");
      await assertOnlyText(page);
      assert.equal(await entriesOf(page).getByRole("link").count(), 0);
      // What the guest must never get is there for the owner.
      for (const id of [CHAT, IDS.member, IDS.thread, IDS.message])
        await entriesOf(owner.page).getByText(id).first().waitFor();

      // Send.
      model.next(() => "First quokka answer");
      await write(page, "First quokka");
      await entry(page, "First quokka answer").waitFor();
      await shows(entry(owner.page, "First quokka"), "ann");
      await write(page, "quokka ".repeat(600));
      await shows(page.getByRole("alert"), "A message has at most 4000 characters here.");
      await guest.expectFault(/^400 POST .*\/changes$/);

      // The owner has stored the message when the tunnel breaks, and the guest's Turnpike asks again.
      ownerTap.cutAt(/"repeated":false/);
      const retried = page.waitForResponse((response) => response.url().endsWith("/changes"), { timeout: 60_000 });
      model.next(() => "Second quokka answer");
      await write(page, "Second quokka");
      assert.deepEqual(await (await retried).json(), { repeated: true });
      await entry(page, "Second quokka answer").waitFor();

      // The answer is lost on its last stretch, and the guest asks again.
      const lose = (route) => route.fetch().then(() => route.abort());
      await page.route("**/changes", lose, { times: 1 });
      model.next(() => "Third quokka answer");
      await write(page, "Third quokka");
      await shows(page, "Not confirmed");
      await guest.expectFault(/^console: .*ERR_FAILED/);
      await button(page, "Try again").click();
      await page.getByRole("list", { name: "Messages on their way" }).waitFor({ state: "hidden" });
      await entry(page, "Third quokka answer").waitFor();

      const slowest = await abuse(context, relay, mal);

      // Go offline.
      await field(page, "Message").fill("Fourth quokka");
      await owner.assertNoFault();
      await owner.page.goto("about:blank");
      await owner.turnpike.kill("SIGTERM");
      await shows(page, "This room cannot be reached now. It opens again by itself.");
      assert.equal(await entriesOf(page).count(), 0);
      assert.ok(await field(page, "Message").isHidden());
      const list = await page.context().newPage();
      await list.goto(page.url().split("?")[0]);
      await shows(list.getByRole("listitem").filter({ hasText: "The office" }), "Offline");
      assert.equal(await link(list, "Team").count(), 0);

      // Return. The draft has waited.
      await owner.turnpike.start();
      await link(list, "Team").waitFor();
      await list.close();
      await entry(page, "Third quokka answer").waitFor();
      model.next(() => "Fourth quokka answer");
      await button(page, "Send").click();
      await entry(page, "Fourth quokka answer").waitFor();
      for (const text of ["First", "Second", "Third", "Fourth"].map((word) => `${word} quokka`))
        assert.deepEqual([text, turnsOn(model, text), await entry(page, text).count()], [text, 1, 1]);

      // Revoke.
      const again = await browse(/http\S+/.exec((await owner.turnpike.cli("login")).stdout)[0]);
      await again.visit("Rooms");
      await link(again.page, "Open Team").click();
      await button(again.page, "Sharing").click();
      await button(again.page, "Revoke ann").click();
      await button(dialog(again.page, "Revoke ann"), "Revoke").click();
      await shows(page, "This room is no longer shared with you.");
      assert.equal(await entriesOf(page).count(), 0);
      await link(page, "All shared rooms").click();
      await shows(page, "No room is shared with you.");

      await relay.stop();
      const [kept, traffic] = [relay.traces(), [...guestTap.frames, ...answers].join("\n")];
      // The searches are known to work, since they find what should be there.
      assert.ok(kept.includes("Team") && kept.includes("tunnel opened"));
      assert.ok([guestTap.frames, answers].every((seen) => PLANTED_TEXT.test(seen.join())));
      assert.doesNotMatch(kept, PLANTED_TEXT);
      const secrets = [tg.token, olga.token, ann.token, mal.token];
      assert.deepEqual(
        secrets.filter((secret) => kept.includes(secret)),
        [],
      );
      assert.deepEqual(
        [...Object.values(IDS), ...secrets].filter((id) => traffic.includes(id)),
        [],
      );
      return `slowest refusal ${Math.round(slowest)} ms`;
    },
  ),

  "a room's relay is chosen among several, and one that is down hides no other": inBrowser(async (context) => {
    const { tg, model, open } = context;
    const [home, work] = [await startRelay(context), await startRelay(context)];
    const accounts = async (name) => ({ home: await home.account(name), work: await work.account(name) });
    const rooms = { family: { chats: [CHAT], relay: "home", manage: ["ann"] }, office: { chats: [CHAT] } };
    const owner = await open({ ...ownerConfig(model, tg), rooms, relays: await accounts("olga") });
    const { page, visit } = await open({ relays: await accounts("ann") });
    await owner.page.getByRole("region", { name: "Relays" }).getByText("olga").nth(1).waitFor();
    await owner.visit("Rooms");
    await link(owner.page, "Open office").click();
    await button(owner.page, "Sharing").click();
    await button(owner.page, "Share").click();
    assert.equal(await errorBeside(field(owner.page, "Relay account")), "This is needed.");
    await field(owner.page, "Relay account").selectOption("work");
    await button(owner.page, "Share").click();
    await field(owner.page, "Guest's account").fill("Ann Lee");
    await button(owner.page, "Add").click();
    assert.match(await errorBeside(field(owner.page, "Guest's account")), /small letters/);
    await addGuest(owner.page, "ann");

    await visit("Shared");
    await link(page, "office").waitFor();
    await link(page, "family").click();
    await shows(page, "You can read this room, but not write in it.");
    await button(page, "Guests").click();
    await addGuest(page, "bob");
    assert.deepEqual(parse(owner.configText()).rooms.family.send, ["bob"]);
    await page.keyboard.press("Escape");
    await link(page, "All shared rooms").click();
    await link(page, "family").waitFor();
    await home.stop();
    await page.getByText("The relay home cannot be reached").waitFor();
    assert.deepEqual(await page.getByRole("list", { name: "Shared" }).getByRole("link").allInnerTexts(), ["office"]);

    await button(owner.page, "Stop sharing").click();
    await button(dialog(owner.page, "Stop sharing"), "Stop sharing").click();
    await shows(page, "No room is shared with you.");
    assert.deepEqual(Object.keys(parse(owner.configText()).rooms.office), ["chats"]);
  }),

  "a room is made, and shows links, a failed send, an approval and older pages": inBrowser(async (context) => {
    const { use, tg, model, open } = context;
    const home = mcpSimulator({ tools: { unlock: () => "unlocked" } });
    use({ [Symbol.dispose]: home.stop });
    const agents = { assistant: { model: "local", tools: ["home"] } };
    const { page, visit, configText, expectFault } = await open({
      ...ownerConfig(model, tg),
      agents,
      mcp: { home: { url: home.url } },
    });
    await visit("Rooms");
    await button(page, "Add a room").click();
    const form = page.getByRole("dialog");
    await field(form, "Name").fill("客厅");
    await field(form, "Title").fill(MARKUP);
    await field(form, "Attach a chat").selectOption(CHAT);
    await button(form, "Add").click();
    await field(form, `Label of ${CHAT}`).fill("Office");
    await field(form, "Attach a chat").selectOption("other");
    await field(form, "Channel and chat id").fill("nowhere/1");
    await button(form, "Save").click();
    assert.match(await errorBeside(field(form, "Channel and chat id")), /^"nowhere\/1" names no/);
    await expectFault(/^400 POST \/api\/v1\/rooms$/);
    assert.equal(parse(configText()).rooms, undefined);
    await field(form, "Channel and chat id").fill(`${IDS.channel}/${IDS.admin}`);
    await button(form, "Save").click();
    await link(page, `Open ${MARKUP}`).click();

    await askInGroup(context, "Hello", "Hello, Teo.");
    const answer = entry(page, "Hello, Teo.");
    await answer.getByText("to Office").waitFor();
    await answer.getByRole("img", { name: "Telegram" }).waitFor();
    await link(answer, "Open in the browser").waitFor();
    assert.match(await answer.getByRole("link").first().getAttribute("href"), /^https:\/\/t\.me\/c\/7350918264\/\d+$/);
    await link(page, "All rooms").click();
    await button(page, "How entries open").click();
    await field(form, IDS.channel).selectOption("app-home");
    await button(form, "Save").click();
    await link(page, `Open ${MARKUP}`).click();
    assert.equal(await answer.getByRole("link").first().innerText(), "Open the bot");

    tg.block(IDS.admin);
    model.next(() => "Never read");
    tg.say({ from: IDS.admin, text: "Bye" });
    await shows(entry(page, "Never read"), "Not delivered");

    model.next(() => ({ calls: [{ name: "home_unlock", input: { door: MARKUP } }] }));
    tg.say({ from: IDS.member, chat: IDS.group, mention: true, text: "Open up" });
    await button(page, "Grant home/unlock").waitFor();
    await assertOnlyText(page);
    model.next(() => "It is open.");
    await button(page, "Grant home/unlock").click();
    await entriesOf(page).getByText("It is open.").waitFor();
    assert.deepEqual(home.calls, [{ name: "unlock", input: { door: MARKUP } }]);

    for (let line = 1; line <= 50; line++) tg.say({ from: IDS.member, chat: IDS.group, text: `Line ${line}` });
    await entry(page, "Line 50").waitFor();
    await button(page, "Older").click();
    await answer.waitFor();
    model.next(() => "At your service.");
    await write(page, "Are you there?");
    await entry(page, "At your service.").waitFor();

    await link(page, "All rooms").click();
    await button(page, `Remove ${MARKUP}`).click();
    await button(form, "Remove").click();
    await shows(page, "No room yet.");
  }),
};
