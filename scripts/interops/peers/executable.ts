// What only compiling could break: a thread, code from outside the executable, and libraries that a child loads.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { photo, report } from "../../support/files.ts";
import { waitFor } from "../../support/wait.ts";
import { startScriptedBot } from "../scripted-bot.ts";

const hookFile = (ending) => `
import { createHash } from "node:crypto";
import { mask } from "./mask.ts";
export const messageReceived = ({ text }: { text: string }) => ({ text: mask(text) });
export const messageSending = ({ text }: { text: string }) => ({
  text: \`\${text} \${createHash("sha256").update("abc").digest("hex").slice(0, 6)} ${ending}\`,
});
`;
const MASK = 'export const mask = (text: string): string => text.replace(/\\d{16}/g, "CARD");';

const checks = {
  async "a TypeScript hook file with imports rewrites both ways, and is reloaded when saved"(context) {
    const files = { "rules.ts": hookFile("first"), "mask.ts": MASK };
    const bot = await startScriptedBot(context, { files, hooks: { files: ["rules.ts"] } });
    bot.say({ text: "It is 1234567812345678" });
    await bot.shown(/It is CARD ba7816 first$/);
    assert.ok(!JSON.stringify(bot.model.requests).includes("1234567812345678"));
    writeFileSync(join(bot.turnpike.folder, "rules.ts"), hookFile("second"));
    await waitFor("the reload", () => bot.turnpike.logs.some(({ message }) => message === "reloaded"));
    bot.say({ text: "Again" });
    await bot.shown(/Again ba7816 second$/);
  },

  async "a short PDF goes into the message, and a long one is read in pages"(context) {
    const bot = await startScriptedBot(context);
    const send = (pages) =>
      bot.say({ caption: "Read this.", document: { ...bot.tg.file(report(pages)), file_name: "bees.pdf" } });
    const asked = () => bot.model.requests.at(-1).body.messages.findLast(({ role }) => role === "user").content;
    bot.model.next(() => "Short.");
    send(1);
    await bot.shown(/^Short\.$/);
    assert.match(asked(), /Sheet 1, line 1:.*Sheet 1, line 40:/s);

    bot.willCall("read_attachment", { id: 2, page: 2 });
    bot.model.next(() => "Long.");
    send(30);
    await bot.shown(/^Long\.$/);
    assert.doesNotMatch(asked(), /Sheet 30,/);
    assert.match(bot.result(), /^\[Page 2 of \d+\].*Sheet \d+, line/s);
  },

  async "a photo is scaled for a model that can see"(context) {
    const bot = await startScriptedBot(context, { vision: true });
    bot.model.next(() => "Stripes.");
    bot.say({ caption: "What is this?", photo: [bot.tg.file(await photo(2048, 1536))] });
    await bot.shown(/^Stripes\.$/);
    const { url } = bot.model.requests[0].body.messages.at(-1).content.find((part) => part.image_url).image_url;
    const { width, height } = await new Bun.Image(Buffer.from(url.split(",")[1], "base64")).metadata();
    assert.deepEqual([width, height], [1024, 768]);
  },
};

export const executable = { checks };
