// The part of the contract that needs no simulator. It never calls `listen`.
import assert from "node:assert/strict";
import type { Check } from "../../kit/contract/checks.ts";
import { PRIVATE_WORDS } from "../../kit/contract/scene.ts";
import { failure, never, outgoing, type Rig } from "../../kit/rig.ts";
import { type Definition, type Fetch, PlatformError, type PlatformEvent, secretRule } from "../contract/index.ts";
import { unreachable, withSample } from "./surface.ts";

const CONVERSATION = { chat: "1", kind: "private" } as const;
const NONSENSE = [null, 7, "text", [], {}];

const gatewayPage: Fetch = async () =>
  new Response("<h1>Bad Gateway</h1>", { status: 502, headers: { "content-type": "text/html" } });

function send({ adapter }: Rig, signal: AbortSignal): Promise<unknown> {
  const sequence = adapter.capabilities(CONVERSATION).allowance && 1;
  return adapter.send(
    { conversation: CONVERSATION, inReplyTo: { id: "1" }, sequence },
    outgoing(PRIVATE_WORDS),
    signal,
  );
}

/** The chat is made up, so an adapter may refuse it before it makes any request. */
function sendFails(definition: Definition, answer: Fetch): Promise<void> {
  let asked = false;
  const fetch: Fetch = (...request) => {
    asked = true;
    return answer(...request);
  };
  const check = async (rig: Rig): Promise<void> => {
    const error = await failure(send(rig, never));
    assert.ok(error instanceof PlatformError, `it must fail with a PlatformError, not ${error}`);
    assert.ok(!asked || error.next === "retry" || error.next === "unknown", `it says ${error.next}, not retry`);
    const secrets = Object.entries(definition.settings.shape)
      .filter(([, setting]) => secretRule(setting))
      .map(([key]) => String(rig.settings[key]));
    const visible = JSON.stringify([error, error.message, String(error.cause), rig.logs]);
    const shown = [...secrets, PRIVATE_WORDS].some((hidden) => hidden !== "" && visible.includes(hidden));
    assert.ok(!shown, "a secret or the message shows in an error or a log");
  };
  return withSample(definition, check, { fetch });
}

function abortEndsSend(definition: Definition): Promise<void> {
  const controller = new AbortController();
  const fetch: Fetch = async (_, init) => {
    controller.abort(new Error("too slow"));
    init?.signal?.throwIfAborted();
    throw new Error("the request does not end with the send's signal");
  };
  const check = async (rig: Rig): Promise<void> => {
    const error = await failure(send(rig, controller.signal));
    assert.ok(!controller.signal.aborted || error === controller.signal.reason, `it failed with ${error}`);
  };
  return withSample(definition, check, { fetch });
}

function keepsWords({ adapter }: Rig): void {
  const { dialect } = adapter.capabilities(CONVERSATION);
  const word = "word";
  const written = {
    ...Object.fromEntries(
      (["text", "bold", "italic", "strike", "code", "quote"] as const).map((name) => [name, dialect[name](word)]),
    ),
    link: dialect.link(word, "https://e.test/"),
    heading: dialect.heading(word, 1),
    codeBlock: dialect.codeBlock(word, ""),
  };
  for (const [name, text] of Object.entries(written)) assert.ok(text?.includes(word), `dialect.${name} loses its text`);
}

/** A webhook may refuse one request by throwing. A listener that did would never get past it. */
function skipsNonsense({ adapter }: Rig): void {
  for (const payload of NONSENSE) {
    let events: PlatformEvent[] = [];
    try {
      events = adapter.translate?.(payload) ?? [];
    } catch {
      assert.ok(adapter.webhook, `translate throws on ${JSON.stringify(payload)}`);
    }
    assert.equal(events.length, 0, `translate makes an event of ${JSON.stringify(payload)}`);
  }
}

async function refusesUnsigned({ adapter, settings }: Rig, { webhook }: Definition): Promise<void> {
  const request = { headers: new Headers(), query: new URLSearchParams(), body: Buffer.from("{}") };
  const verdict = await adapter.webhook?.verify(request, String(settings[webhook?.credential ?? ""]));
  assert.notEqual(verdict, true, "verify accepted it");
}

export function offlineChecks(definition: Definition): Check[] {
  const on = (check: (rig: Rig, definition: Definition) => unknown) => (): Promise<void> =>
    withSample(definition, async (rig) => void (await check(rig, definition)));
  return [
    { name: "the dialect keeps the text of every construct", run: on(keepsWords) },
    { name: "a payload that makes no sense is skipped", run: on(skipsNonsense) },
    ...(definition.webhook ? [{ name: "an unsigned request is refused", run: on(refusesUnsigned) }] : []),
    { name: "a send that cannot connect says retry", run: () => sendFails(definition, unreachable) },
    { name: "a send that meets a gateway's error page says retry", run: () => sendFails(definition, gatewayPage) },
    { name: "aborting ends a send", run: () => abortEndsSend(definition) },
  ];
}
