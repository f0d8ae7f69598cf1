// What a QR login may change, and what it leaves behind.
import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { parse } from "smol-toml";
import { dingtalkSimulator } from "../../../test/simulators/dingtalk.ts";
import { larkSimulator } from "../../../test/simulators/lark.ts";
import { waitFor } from "../../support/wait.ts";
import { button, field, shows } from "../browser.ts";
import { inBrowser, withModel } from "../web-session.ts";

const SCAN = "Scan a QR code";
const ADMIN_BOX = "Make this person an admin";

const picture = (dialog) => dialog.getByRole("img", { name: "QR code" });

export const scanningChecks = {
  "a scan warns before it replaces credentials, and needs a config that can be written": inBrowser(
    async ({ use, model, open }) => {
      const dt = dingtalkSimulator();
      use({ [Symbol.dispose]: dt.stop });
      const ding = { ...dt.settings, type: "dingtalk", agent: "assistant", client_secret: "env:DING" };
      const config = { ...withModel(model), channels: { ding } };
      const { page, visit, turnpike, configText } = await open(config, { DING: dt.settings.client_secret });
      await visit("Channels");
      chmodSync(turnpike.configFile, 0o400);
      await button(page, SCAN).and(page.locator(":disabled")).waitFor();
      chmodSync(turnpike.configFile, 0o600);

      await button(page, SCAN).click();
      const dialog = page.getByRole("dialog");
      await dialog.getByText("credentials already (client_secret)").waitFor();
      await dialog.getByText("from a variable or a file").waitFor();
      assert.equal(await picture(dialog).count(), 0);
      await button(dialog, "Scan and replace").click();
      await picture(dialog).waitFor();
      // DingTalk does not say who scanned.
      assert.equal(await field(dialog, ADMIN_BOX).count(), 0);
      dt.scan();
      await shows(dialog, "Authorized");
      assert.equal(parse(configText()).channels.ding.client_secret, "secret:ding.client_secret");
    },
  ),

  "only a login that can work is offered, and a cancelled one takes away only a channel that it made": inBrowser(
    async ({ use, model, open }) => {
      const lark = larkSimulator();
      use({ [Symbol.dispose]: lark.stop });
      const addresses = { api_url: lark.url, accounts_url: lark.url, applink_url: lark.url };
      const channels = { team: { type: "lark", agent: "assistant", ...addresses } };
      const { page, visit, configText } = await open({ ...withModel(model), channels });
      const written = configText();
      await visit("Channels");
      const dialog = page.getByRole("dialog");
      // With no app yet there is one login, so nothing is asked.
      await button(page, SCAN).click();
      await picture(dialog).waitFor();
      await field(dialog, ADMIN_BOX).waitFor();
      await button(dialog, "Cancel").click();

      await button(page, "Add a channel").click();
      await button(dialog, "Feishu / Lark").click();
      await dialog.getByText("More settings").click();
      for (const [key, url] of Object.entries(addresses))
        await dialog
          .locator(".field", { has: page.getByText(key, { exact: true }) })
          .getByRole("textbox")
          .fill(url);
      await button(dialog, SCAN).click();
      await picture(dialog).waitFor();
      assert.deepEqual(Object.keys(parse(configText()).channels), ["team", "lark"]);
      await button(dialog, "Cancel").click();
      await waitFor("the config to be as it was", () => configText() === written);
      await page.getByRole("article", { name: "lark" }).waitFor({ state: "detached" });
    },
  ),
};
