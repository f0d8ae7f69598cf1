/** Resolves with the first truthy value that `look` gives. `what` completes the sentence "Gave up waiting for". */
export async function waitFor(what, look, { seconds = 30, everyMs = 10 } = {}) {
  const deadline = performance.now() + seconds * 1000;
  for (;;) {
    const found = await look();
    if (found) return found;
    if (performance.now() > deadline) throw new Error(`Gave up waiting for ${what} after ${seconds} s`);
    await Bun.sleep(everyMs);
  }
}

/** A loopback port that is free now, for a program that must be told its port. */
export function freePort() {
  const listener = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
  const { port } = listener;
  listener.stop(true);
  return port;
}
