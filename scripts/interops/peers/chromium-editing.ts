// Editing in the browser, and what the pages say while something is wrong.
import assert from "node:assert/strict";
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { waitFor } from "../../support/wait.ts";
import { button, field, shows } from "../browser.ts";
import { ADMIN, inBrowser, STRANGER, telegram, withModel } from "../web-session.ts";

const GROUP = "-100500";

const withLink = (model, tg) => ({
  ...withModel(model),
  channels: { tg: { ...telegram(tg), allow_users: [STRANGER], allow_groups: ["*"] } },
  links: [{ channel: "tg", chat: GROUP, agent: "assistant", allow_users: [STRANGER] }],
});
const hasFocus = (element) => element.and(element.page().locator(":focus")).waitFor();

export const editingChecks = {
  "emptying a link's people leaves admins only, and opening it to everyone is a choice": inBrowser(
    async ({ tg, model, open }) => {
      const { page, visit, configText } = await open(withLink(model, tg));
      await visit("Links");
      const [card, form] = [page.getByRole("article"), page.getByRole("dialog")];
      const save = async (change, shown) => {
        await button(card, `Edit tg / ${GROUP}`).click();
        await change();
        await button(form, "Save").click();
        await form.waitFor({ state: "detached" });
        await shows(card, shown);
        return parse(configText()).links[0].allow_users;
      };
      const choose = (label) => () => field(form, "Who may speak here").selectOption({ label });
      assert.deepEqual(await save(() => field(form, "Allowed people").fill(""), "Admins only"), []);
      assert.equal(await save(choose("Everyone"), "Everyone"), undefined);
      assert.deepEqual(await save(choose("Only these"), "Admins only"), []);
    },
  ),

  "the focus stays near a control that removes itself": inBrowser(async ({ tg, model, open }) => {
    const { page, visit } = await open(withLink(model, tg));
    await visit("Access");
    await button(page, `Remove ${STRANGER}`).press("Enter");
    await hasFocus(page.locator("form", { has: field(page, "Allowed people") }));

    await visit("Links");
    await button(page, `Edit tg / ${GROUP}`).press("Enter");
    await field(page, "Chat id").fill("-100700");
    await button(page, "Save").press("Enter");
    await hasFocus(button(page, "Edit tg / -100700"));

    tg.fail("sendMessage", { status: 403, description: "Forbidden: bot was blocked by the user" }, { times: 9 });
    tg.say({ from: ADMIN, name: "Mira", text: "Hello" });
    await visit("Activity");
    await page.locator("summary", { hasText: "Mira" }).filter({ hasText: "Not delivered" }).press("Enter");
    await button(page, "Drop").press("Enter");
    await hasFocus(page.getByRole("list", { name: "Deliveries" }).getByRole("listitem").filter({ hasText: "Dropped" }));
  }),

  "the agent that is not written down is edited under its own name": inBrowser(async ({ model, open }) => {
    const { page, visit, configText } = await open({ models: withModel(model).models });
    await visit("Agents");
    await button(page, "Edit assistant").click();
    const form = page.getByRole("dialog");
    await field(form, "Prompt").fill("Be kind.");
    assert.equal(await field(form, "Name").count(), 0);
    await button(form, "Save").click();
    await form.waitFor({ state: "detached" });
    assert.equal(JSON.stringify(parse(configText()).agents), '{"assistant":{"prompt":"Be kind."}}');
  }),

  "a file that is refused or cannot be parsed does not pass for the config in force": inBrowser(
    async ({ tg, model, open }) => {
      const config = { ...withModel(model), channels: { tg: telegram(tg) } };
      const { page, visit, turnpike, configText, expectFault } = await open(config);
      tg.say({ from: STRANGER, name: "Teo", text: "Let me in" });
      await visit("Activity");
      await page.getByText("Teo", { exact: true }).click();
      await button(page, `Allow ${STRANGER}`).waitFor();

      const channel = { ...telegram(tg), allow_users: [STRANGER], messages_per_minute: "many" };
      turnpike.writeConfig({ ...config, channels: { tg: channel } });
      await shows(page, "Listed, but the config file was refused");
      for (const name of ["Access", "Channels", "Models", "Agents", "Links", "Settings"]) {
        await visit(name);
        await page.getByText("the settings shown here are not in force").waitFor();
        await shows(page, "channels.tg.messages_per_minute");
      }

      await visit("Models");
      turnpike.writeConfig(`${configText()}\n[oops\n`);
      await page.getByText("The config file cannot be read.").waitFor();
      assert.equal(await page.getByText("No model yet.").count(), 0);
      await expectFault(/^409 GET \/api\/v1\/config$/);
    },
  ),

  "a config that turns read-only, and back, is noticed with no reload": inBrowser(async ({ tg, model, open }) => {
    const { page, visit, turnpike } = await open(withLink(model, tg));
    await visit("Channels");
    const notice = page.getByText("The config file is read-only.");
    chmodSync(turnpike.configFile, 0o400);
    await notice.waitFor();
    assert.ok(await button(page, "Remove tg").isDisabled());
    chmodSync(turnpike.configFile, 0o600);
    await notice.waitFor({ state: "detached" });
    assert.ok(await button(page, "Remove tg").isEnabled());
  }),

  "the overview gives the cause when a hook fails": inBrowser(async ({ tg, model, open }) => {
    const config = { ...withModel(model), channels: { tg: telegram(tg) } };
    const { page, turnpike } = await open(config);
    await shows(page, "Up and running");
    writeFileSync(join(turnpike.folder, "rules.ts"), 'export function messageReceived() { throw new Error("boom"); }');
    turnpike.writeConfig({ ...config, hooks: { files: ["rules.ts"] } });
    await waitFor("the reload", () => turnpike.logs.some(({ message }) => message === "reloaded"));
    tg.say({ from: ADMIN, text: "Hello" });
    await shows(page, "Needs attention");
    await page.getByText("rules.ts: messageReceived threw").waitFor();
  }),
};
