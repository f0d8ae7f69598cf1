import { expect, onTestFinished, spyOn, test } from "bun:test";
import { stoppedAfterEach, until } from "../../../kit/index.ts";
import { larkRig, MIRA } from "./rig.ts";

const keep = stoppedAfterEach();

/** The SDK sets timers of its own. Gives how many of those are running. */
function watchSdkTimers() {
  const running = new Set();
  for (const name of ["setTimeout", "setInterval"]) {
    const original = globalThis[name];
    const spy = spyOn(globalThis, name).mockImplementation((action, ms, ...rest) => {
      const timer = original(action, ms, ...rest);
      if (new Error().stack.includes("@larksuiteoapi")) running.add(timer);
      return timer;
    });
    onTestFinished(() => spy.mockRestore());
  }
  return () => [...running].filter((timer) => !timer._destroyed).length;
}

test("200 reconnects and 200 reloads leave one connection, and no timer but its own", async () => {
  const timers = watchSdkTimers();
  const { lark, rig, build } = await larkRig(keep, { storage: new Map() });
  let [current, connection] = [rig, rig.connect()];
  for (let round = 0; round < 400; round++) {
    await connection.ready();
    if (round < 200) lark.events.disconnect();
    else connection.abort();
    await connection.ended;
    if (round >= 200) current = await build();
    connection = current.connect();
  }
  await connection.ready();
  await until(() => lark.events.connections() === 1);
  // One for pings, and one that sweeps fragments.
  expect([timers(), current.clock.pending()]).toEqual([2, []]);
  lark.say({ from: MIRA, text: "still there?" });
  expect(await current.take()).toHaveLength(1);
  connection.abort();
  await connection.ended;
  expect(timers()).toBe(0);
}, 30_000);
