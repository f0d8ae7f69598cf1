import { httpFaults } from "../../../kit/harness.ts";
import { nextcloudTalkSimulator, visible } from "../../simulators/nextcloud-talk.ts";

const ROOM = "k7m2p9qa";

function requests(talk) {
  const authentic = talk.signed({ type: "Like", content: "café" });
  const { headers, body } = authentic;
  const withHeader = (name, value) => ({ body, headers: { ...headers, [`x-nextcloud-talk-${name}`]: value } });
  const random = headers["x-nextcloud-talk-random"];
  return {
    authentic,
    forged: [
      { body },
      { headers, body: `${body}\n` },
      { headers, body: JSON.stringify(JSON.parse(body)) },
      withHeader("signature", ""),
      withHeader("signature", "0".repeat(64)),
      withHeader("signature", headers["x-nextcloud-talk-signature"].slice(0, 63)),
      withHeader("random", "a".repeat(64)),
      { ...withHeader("random", random.slice(0, 63)), body: random.slice(63) + body },
    ],
  };
}

function simulate(clock) {
  const talk = nextcloudTalkSimulator({ now: clock.now });
  return {
    settings: { base_url: talk.url, secret: talk.secret, ...talk.account },
    secrets: [talk.secret, talk.account.app_password],
    user: "users/mira",
    say: ({ text, own }) => (own ? talk.echo(ROOM, text) : talk.say({ text: `@Turnpike ${text}` })),
    redeliver: ({ request }) => talk.post(request),
    sayMalformed: (words) => talk.post(talk.signed({ type: "Create", object: { content: words } })),
    unacknowledged: () => talk.counts.pending + talk.counts.webhookErrors,
    shown: (chat) => talk.replies(chat).map(({ text }) => visible(text)),
    sends: () => talk.counts.sends,
    failSend: (fault) => talk.fail("message", fault === "refusal" ? { status: 401 } : httpFaults[fault]),
    requests: () => requests(talk),
    deliverTo: talk.deliverTo,
    down: talk.down,
    stop: talk.stop,
  };
}

export default [
  {
    name: "Nextcloud Talk",
    receives: "webhook",
    lacks: {
      privateChats: "nothing proves a conversation private",
      redelivery: "Talk tries each webhook once",
      sentIds: "a send is answered with no id",
      revocation: "a 401 may concern one conversation only",
    },
    next: { "server-error": "unknown", "gateway-page": "unknown" },
    simulate,
  },
];
