import { httpFaults } from "../../../kit/harness.ts";
import { nativeSimulator } from "../../simulators/native.ts";

export const hello = { chat: "c1", sender: { id: "u1", name: "Mira" }, text: "hi" };

function simulate() {
  const native = nativeSimulator();
  let url = "";
  let unacknowledged = 0;

  /** A sender repeats a request, under the same id, while the answer is a 5xx. */
  async function deliver(body, id = crypto.randomUUID()) {
    unacknowledged++;
    const response = await native.post(url, body, { id }).catch(() => undefined);
    if (response?.status >= 500) deliver(body, id);
    unacknowledged--;
  }

  return {
    settings: { secret: native.secret, reply_url: `${native.replyUrl}?key=receiver-key` },
    secrets: [native.secret.slice(6), "receiver-key"],
    user: "u1",
    deliverTo(address) {
      url = address;
    },
    say({ text, kind, own }) {
      const sender = { ...hello.sender, self: own };
      const body = { chat: kind, chat_type: kind, sender, text, mentions_bot: kind === "group" };
      const id = crypto.randomUUID();
      deliver(body, id);
      return { id, chat: kind, body };
    },
    redeliver: ({ body, id }) => deliver(body, id),
    sayMalformed: (text) => deliver({ text }),
    unacknowledged: () => unacknowledged,
    shown: (chat) =>
      native.replies.filter((reply) => reply.chat === chat).map(({ text }) => Bun.markdown.render(text, {})),
    sends: () => native.attempts.length,
    failSend: (fault) => native.fail(httpFaults[fault]),
    requests() {
      const body = JSON.stringify(hello);
      const headers = native.sign(body);
      const stranger = nativeSimulator();
      stranger.stop();
      const changes = [
        { "webhook-id": "another" },
        { "webhook-timestamp": String(headers["webhook-timestamp"] - 1) },
        { "webhook-signature": "" },
        { "webhook-signature": "v1," },
        { "webhook-signature": headers["webhook-signature"].replace("v1,", "v2,") },
        stranger.sign(body),
      ];
      const forged = changes.map((change) => ({ body, headers: { ...headers, ...change } }));
      return { authentic: { body, headers }, forged: [...forged, { body }, { body: `${body} `, headers }] };
    },
    down: native.down,
    stop: native.stop,
  };
}

const lacks = { revocation: "the operator makes the secret, so nobody can take it back" };

export default [{ name: "Native", receives: "webhook", lacks, simulate }];
