import { PlatformError } from "../../src/contract/index.ts";
import { en } from "../../src/notices/en.ts";
import { until } from "../support/clock.ts";
import { startWorld } from "../support/world.ts";

export const refusal = (next, details?) => new PlatformError(next, `refused: ${next}`, details);
export const marked = (text) => `${en.possibleRepeat}\n\n${text}`;
export const unfinished = (text) => `${text}\n\n…`;

/** Under `SMALL`, each of these paragraphs is a message of its own. */
export const PARTS = ["one", "two", "three"].map((word) => `${word} ${"x".repeat(50)}`);
export const SMALL = { textLimit: { size: 100, unit: "utf16", countsMarkup: true } };

export const deliveries = (world) => world.trace().flatMap((entry) => entry.deliveries);
export const states = (world) => deliveries(world).map(({ state }) => state);

/** Waits until the program is left with nothing to do but wait, as far as its writes and the fake platform go. */
export async function atRest({ app, platform }) {
  for (let calm = 0; calm < 3;) {
    const before = platform.calls.length;
    await app.store.note(() => {});
    calm = platform.calls.length === before ? calm + 1 : 0;
  }
}

/** Moves the clock from timer to timer, so each fires at its exact time with all earlier work done. */
export async function pass(world, ms, rest = () => atRest(world)) {
  const end = world.clock.now() + ms;
  for (await rest(); world.clock.now() < end; await rest()) {
    await world.clock.advance(Math.min(world.clock.pending()[0] ?? ms, end - world.clock.now()));
  }
}

/** Says something, and waits for the end of its turn but not for its deliveries. */
export async function tell(world, text, options?) {
  const event = await world.platform.say(text, options);
  await until(() => world.status().turns.unanswered === 0);
  await atRest(world);
  return event;
}

/** Begins a turn with `start`, and gives the model's stream. `write` resolves once the program has the text. */
export async function answering(world, start = () => world.platform.say("hi")) {
  const held = world.model.hold();
  await start();
  const stream = await held;
  const { callers } = world.app;
  const { stream: passOn } = callers;
  let heard = "";
  callers.stream = (message, delta) => {
    heard += delta;
    return passOn.call(callers, message, delta);
  };
  return {
    ...stream,
    async write(text) {
      heard = "";
      stream.text(text);
      await until(() => heard.length >= text.length, "the text to be read");
    },
    /** Resolves once the turn has ended, with the clock standing still. */
    async end(how = () => stream.finish()) {
      await how();
      await until(() => world.status().turns.unanswered === 0, "the turn to end");
      await atRest(world);
    },
  };
}

/** Adds drafts of the platform's own. Those that `stay` have a handle and must be finished; the others fade. */
const withDrafts = (stay) => (adapter, platform) => {
  const { call, where, sent } = platform;
  const put = (to, handle, { text }, open) => {
    const id = handle ?? `card${sent.length}`;
    if (!handle) sent.push({ id, ...where(to) });
    Object.assign(
      sent.find((card) => card.id === id),
      { text, open },
    );
    return id;
  };
  const update = (to, draft, signal) =>
    call("draft", { ...where(to), ...draft }, signal, () => (stay ? put(to, draft.handle, draft, true) : undefined));
  const finish = (to, handle, message, signal) =>
    call("finish", { ...where(to), handle, ...message }, signal, () => ({ id: put(to, handle, message, false) }));
  return { ...adapter, draft: stay ? { update, finish } : { update, refreshMs: 20_000 } };
};

/** `mode` is a streaming mode, with `native` told apart as `card` (stays, has a handle) and `fading`. */
export function streamingWorld(mode, { capabilities = {}, config = {} } = {}) {
  const native = mode === "card" || mode === "fading";
  return startWorld({
    config,
    platform: {
      capabilities: { streaming: native ? "native" : mode, ...capabilities },
      ...(native && { extend: withDrafts(mode === "card") }),
    },
  });
}
