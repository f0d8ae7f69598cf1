// The `standardwebhooks` package on both ends of the native channel, as a user's own program would use it.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { parse } from "smol-toml";
import { Webhook } from "standardwebhooks";
import { modelSimulator } from "../../../test/simulators/model.ts";
import { runToEnd } from "../../support/children.ts";
import { startTurnpike } from "../../support/turnpike.ts";
import { waitFor } from "../../support/wait.ts";

const root = join(import.meta.dir, "../../..");
const ANSWER = 'She said "你好" \\ 🙂\nand left.';
const MESSAGE = JSON.stringify({ chat: "c1", sender: { id: "u1", name: "Mira" }, text: "héllo 茶" });

const newSecret = () => `whsec_${randomBytes(32).toString("base64")}`;

async function documented(language) {
  const page = await Bun.file(join(root, "docs/channels/native.md")).text();
  return page.split(`\`\`\`${language}\n`)[1].split("```")[0];
}

/** Turnpike with the channel that the docs describe, and a simulated model. */
async function start({ executable, use }, { secret = newSecret(), ...settings } = {}) {
  const model = modelSimulator();
  model.respond(() => ANSWER);
  use({ [Symbol.asyncDispose]: model.stop });
  const config = {
    delivery: { first_retry_seconds: 0.05 },
    models: { local: { base_url: model.url } },
    agents: { assistant: { model: "local" } },
    channels: { api: { ...parse(await documented("toml")).channels.api, ...settings } },
  };
  const origin = await use(startTurnpike({ executable, config, env: { NATIVE_SECRET: secret } })).ready;

  function post({ id = crypto.randomUUID(), at = new Date(), key = secret, body = MESSAGE, query = "" } = {}) {
    const headers = {
      "webhook-id": id,
      "webhook-timestamp": String(Math.floor(at / 1000)),
      "webhook-signature": new Webhook(key).sign(id, at, MESSAGE),
    };
    return fetch(`${origin}/channels/native/api/webhook${query}`, { method: "POST", headers, body, proxy: false });
  }
  return { model, origin, secret, post };
}

const checks = {
  async "a signed request is answered, and its retry starts no second turn"(context) {
    const { model, post } = await start(context);
    for (let attempt = 0; attempt < 2; attempt++) {
      const response = await post({ id: "msg_1", query: "?wait=true" });
      assert.deepEqual(await response.json(), { outcome: "replied", replies: [{ text: ANSWER }] });
    }
    assert.equal(model.requests.length, 1);
  },

  async "another key, a changed body and an old timestamp are refused"(context) {
    const { model, post } = await start(context);
    const spoiled = [{ key: newSecret() }, { body: `${MESSAGE} ` }, { at: new Date(Date.now() - 3_600_000) }];
    for (const request of spoiled) assert.equal((await post(request)).status, 401);
    assert.equal((await post({ query: "?wait=true" })).status, 200);
    assert.equal(model.requests.length, 1);
  },

  async "a delivery passes the package's verification, and is retried under the same id"(context) {
    const received = [];
    const receiver = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      async fetch(request) {
        received.push({ body: await request.text(), headers: request.headers.toJSON() });
        return new Response(null, { status: received.length === 1 ? 503 : 204 });
      },
    });
    const { secret, post } = await start(context, { reply_url: context.use(receiver).url.href });
    assert.equal((await post({ id: "msg_1" })).status, 202);
    await waitFor("the delivery and its retry", () => received.length >= 2);
    for (const { body, headers } of received) {
      const delivery = new Webhook(secret).verify(body, headers);
      assert.deepEqual(delivery, { chat: "c1", in_reply_to: "msg_1", text: ANSWER, possible_repeat: false });
      assert.equal(headers["webhook-id"], received[0].headers["webhook-id"]);
    }
  },

  async "the example in docs/channels/native.md runs"(context) {
    const { origin, secret } = await start(context);
    const example = await documented("js");
    const address = "http://127.0.0.1:8787";
    assert.ok(example.includes(address), "the example's address has changed, so it would not reach this server");
    const options = { cwd: root, env: { NATIVE_SECRET: secret }, input: example.replace(address, origin) };
    const { code, stdout, stderr } = await runToEnd([process.execPath, "run", "-"], options);
    assert.equal(code, 0, stderr);
    assert.match(stdout, /outcome: "replied".*你好/s);
  },
};

export const standardWebhooks = { checks };
