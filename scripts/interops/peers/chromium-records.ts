// The pages for people, memory, reminders and requests, and the form of an external agent.
import assert from "node:assert/strict";
import { parse } from "smol-toml";
import { mcpSimulator } from "../../../test/simulators/mcp.ts";
import { waitFor } from "../../support/wait.ts";
import { assertOnlyText, button, errorBeside, field, MARKUP, shows } from "../browser.ts";
import { ADMIN, inBrowser, telegram, withModel } from "../web-session.ts";

const MEMBER = "5003";
const GROUP = "-100500";

const withMember = (model, tg) => ({
  ...withModel(model),
  channels: { tg: { ...telegram(tg), allow_users: [MEMBER], allow_groups: [GROUP], chat_sends_per_minute: 60_000 } },
});
const rowsOf = (page, name) => page.getByRole("list", { name, exact: true }).locator("> li");
const told = (tg, chat, pattern) =>
  waitFor(`${pattern} in the chat`, () => tg.messages(chat).find(({ text }) => pattern.test(text)));

/** Says something in private, and gives the bot's next message. */
async function say(tg, from, text) {
  const bots = () => tg.messages(from);
  const before = bots().length;
  tg.say({ from, name: from === ADMIN ? "Mira" : MARKUP, text });
  return (await waitFor(`an answer to ${text}`, () => bots()[before])).text;
}

export const recordChecks = {
  "a person is found, exported, unlinked and, after a question, erased": inBrowser(async ({ tg, model, open }) => {
    const { page, visit } = await open(withMember(model, tg));
    await say(tg, MEMBER, /\/identity link \w+/.exec(await say(tg, ADMIN, "/identity link"))[0]);
    await visit("People");
    const [rows, dialog] = [rowsOf(page, "People"), page.getByRole("dialog")];
    await shows(rows.filter({ hasText: "Mira" }), `tg:${MEMBER}`);
    await assertOnlyText(page);
    const downloading = page.waitForEvent("download");
    await page.getByRole("link", { name: `Export tg:${ADMIN}` }).click();
    assert.equal((await Bun.file(await (await downloading).path()).json()).accounts.length, 2);

    await button(page, `Unlink tg:${MEMBER}`).click();
    await button(dialog, "Unlink").click();
    await rows.nth(1).waitFor();
    await field(page, "Search").fill("onerror");
    await rows.filter({ hasText: "Mira" }).waitFor({ state: "detached" });
    await button(page, `Erase tg:${MEMBER}`).press("Enter");
    // A second Enter must not be what erases.
    await page.keyboard.press("Enter");
    await dialog.waitFor({ state: "detached" });
    assert.equal(await page.getByText("Being erased").count(), 0);
    await button(page, `Erase tg:${MEMBER}`).click();
    await button(dialog, "Erase").click();
    await shows(page, "Nothing matches.");
  }),

  "a block is refused for an admin, shows in the trace, and is lifted": inBrowser(async ({ tg, model, open }) => {
    const { page, visit, configText } = await open(withMember(model, tg));
    await visit("Access");
    const blocked = field(page, "Blocked people");
    await blocked.fill(ADMIN);
    await blocked.press("Enter");
    assert.match(await errorBeside(blocked), /admin cannot be blocked/);
    await blocked.fill(MEMBER);
    await blocked.press("Enter");
    await button(page, `Unblock ${MEMBER}`).waitFor();
    tg.say({ from: MEMBER, text: "Hello" });
    await visit("Activity");
    await page.getByText("This person is blocked", { exact: true }).click();
    await button(page, `Unblock ${MEMBER}`).click();
    await button(page, `Block ${MEMBER}`).waitFor();
    assert.deepEqual(parse(configText()).channels.tg.block_users, []);
  }),

  "a private memory is hidden until asked for, and one for everyone is recalled": inBrowser(
    async ({ tg, model, open }) => {
      const { page, visit, expectFault } = await open(withMember(model, tg));
      await say(tg, MEMBER, `/memory add Warfarin ${MARKUP}`);
      await visit("Memory");
      const [rows, form] = [rowsOf(page, "Memory"), page.getByRole("dialog")];
      await shows(rows, "The text is hidden.");
      assert.doesNotMatch(await page.content(), /Warfarin/);
      assert.equal(await button(page, "Share memory #1").count(), 0);
      await button(page, "Show memory #1").click();
      await shows(rows, `Warfarin ${MARKUP}`);
      await assertOnlyText(page);

      await button(page, "Add for everyone").click();
      await field(form, "Text").fill("The office closes at five");
      await button(form, "Add").click();
      await button(page, "Edit memory #2").click();
      await field(form, "Text").fill("The office closes at six");
      await field(form, "Expires").fill("soon");
      await button(form, "Save").click();
      assert.match(await errorBeside(field(form, "Expires")), /no expiry time/);
      await expectFault(/^400 PATCH \/api\/v1\/memories\/2$/);
      await field(form, "Expires").fill("7d");
      await button(form, "Save").click();
      await button(page, "Pin memory #2").click();
      await shows(rows, "Pinned");

      model.next(() => "At six.");
      await say(tg, ADMIN, "When does it close?");
      assert.match(JSON.stringify(model.requests.at(-1).body), /closes at six/);
      await button(page, "Forget memory #2").click();
      await button(form, "Forget").click();
      await rows.nth(1).waitFor({ state: "detached" });
      await visit("Activity");
      await page.getByText("Mira", { exact: true }).click();
      await shows(page.locator("dl > div", { hasText: "Memory · Recalled" }), "#2");
    },
  ),

  "a reminder is shown on request and cancelled, beside the config's schedules": inBrowser(
    async ({ tg, model, open }) => {
      const schedules = [{ name: "standup", channel: "tg", group: GROUP, when: "2036-01-01 09:30", text: MARKUP }];
      const { page, visit } = await open({ ...withMember(model, tg), schedules });
      await say(tg, MEMBER, "/remind in 2h call Teo");
      await visit("Reminders");
      await shows(page.getByRole("article", { name: "standup" }), MARKUP);
      await page.getByRole("button", { name: /^Show reminder/ }).click();
      await shows(page, "call Teo");
      await assertOnlyText(page);
      await page.getByRole("button", { name: /^Cancel reminder/ }).click();
      await button(page.getByRole("dialog"), "Cancel it").click();
      await page.getByText("No reminder is set.").waitFor();
      assert.match(await say(tg, MEMBER, "/remind list"), /no reminders/);
    },
  ),

  "an approval is granted, and a person's confirmation can only be denied": inBrowser(
    async ({ use, tg, model, open }) => {
      const home = mcpSimulator({ tools: { unlock: () => "unlocked" } });
      use({ [Symbol.dispose]: home.stop });
      const agents = { assistant: { model: "local", tools: ["home", "command"] } };
      const { page, visit } = await open({ ...withMember(model, tg), agents, mcp: { home: { url: home.url } } });
      model.next(() => ({ calls: [{ name: "home_unlock", input: { door: MARKUP } }] }));
      await say(tg, MEMBER, "Open up");
      model.next(() => ({ calls: [{ name: "command", input: { name: "channel.identity.link" } }] }));
      tg.say({ from: ADMIN, name: "Mira", text: "Link me" });
      await visit("Requests");
      const rows = rowsOf(page, "Requests");
      const [approval, confirmation] = ["Any admin", "Confirmation"].map((hasText) => rows.filter({ hasText }));
      await confirmation.waitFor();
      await assertOnlyText(page);
      assert.deepEqual(await confirmation.getByRole("button").allInnerTexts(), ["Deny"]);
      await confirmation.getByRole("button").click();
      await shows(confirmation, "Denied");

      model.next(() => "It is open.");
      await approval.getByRole("button", { name: /^Grant/ }).click();
      await told(tg, MEMBER, /It is open/);
      assert.deepEqual(home.calls, [{ name: "unlock", input: { door: MARKUP } }]);
      await field(page, "State").selectOption("open");
      await shows(page, "Nothing matches.");
    },
  ),

  "an agent's form picks a preset, and only shows the file's command": inBrowser(async ({ model, open }) => {
    // No message goes to either, so neither program is started.
    const coder = { command: ["my-coder", "--token", "hidden-1"], env: { PLAIN: "hidden-2" } };
    const { models, agents } = withModel(model);
    const { page, visit, configText } = await open({ models, agents: { ...agents, coder } });
    await visit("Agents");
    const form = page.getByRole("dialog");
    await button(page, "Edit coder").click();
    assert.equal(await field(form, "Command").inputValue(), "my-coder --token ********");
    assert.equal(await field(form, "Variables").inputValue(), "PLAIN=********");
    for (const label of ["Command", "Variables", "Folder of documents"])
      assert.ok(!(await field(form, label).isEditable()));
    await button(form, "Cancel").click();

    await button(page, "Edit assistant").click();
    await field(form, "External agent").selectOption({ label: "OpenCode" });
    await form.getByText("saving removes them: model").waitFor();
    await button(form, "Save").click();
    await shows(page.getByRole("article", { name: "assistant" }), "OpenCode");
    assert.equal(JSON.stringify(parse(configText()).agents.assistant), '{"preset":"opencode"}');
  }),
};
