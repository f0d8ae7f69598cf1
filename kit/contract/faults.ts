import assert from "node:assert/strict";
import { type NextStep, PlatformError } from "../../src/contract/index.ts";
import { until } from "../clock.ts";
import type { Harness, SendFault } from "../harness.ts";
import { failure, never, outgoing } from "../rig.ts";
import { PRIVATE_WORDS, type Rule, required, type Scene, type Talk } from "./scene.ts";

function saysNext(scene: Scene, error: unknown, steps: NextStep[]): asserts error is PlatformError {
  assert.ok(error instanceof PlatformError, `it must fail with a PlatformError, not ${error}`);
  assert.ok(steps.includes(error.next), `"${error.message}" says ${error.next}, not ${steps.join(" or ")}`);
  scene.showsNoSecret(error);
}

function faultRule(fault: SendFault, title: string, steps: (talk: Talk) => NextStep[]): Rule {
  return {
    name: `D5, D6, A4: ${title} says what to do next, shows no secret and is not retried`,
    needs: [fault],
    async run(scene) {
      const talk = await scene.converse();
      await scene.platform.failSend(fault);
      saysNext(scene, await failure(talk.send(PRIVATE_WORDS)), steps(talk));
      assert.equal(scene.platform.sends(), 1, "retrying is for shared code");
    },
  };
}

export const faultRules = ({ next = {} }: Harness): Rule[] => [
  faultRule("rate-limit", "a rate limit", () => ["retry"]),
  faultRule("server-error", "a server error", () => [next["server-error"] ?? "retry"]),
  faultRule("gateway-page", "a gateway's error page", () => [next["gateway-page"] ?? "retry"]),
  faultRule("lost-answer", "a reset after the request left", ({ capabilities: { idempotentForMs, allowance } }) =>
    idempotentForMs || allowance?.idempotent ? ["unknown", "retry"] : ["unknown"],
  ),
  faultRule("refusal", "a refusal", () => [next.refusal ?? "fatal"]),
  {
    name: "D5: a rate limit passes on the wait that the platform asks for",
    needs: ["rate-limit", "retryAfter"],
    async run(scene) {
      const talk = await scene.converse();
      await scene.platform.failSend("rate-limit");
      const error = await failure(talk.send("x"));
      saysNext(scene, error, ["retry"]);
      assert.equal(error.details.retryAfterMs, 30_000);
    },
  },
  {
    name: "D5, A4: a closed port says retry, and shows no secret",
    async run(scene) {
      const talk = await scene.converse();
      await scene.platform.down();
      // A connection kept from before the port closed may be tried first, and then the outcome is unknown.
      const to = await talk.spend();
      const error = await until(async () => {
        const error = await failure(scene.adapter.send(to, outgoing(PRIVATE_WORDS), never));
        return (error as PlatformError).next !== "unknown" && error;
      }, "a send to a closed port to say anything but unknown");
      saysNext(scene, error, ["retry"]);
    },
  },
  {
    name: "aborting ends a send that hangs",
    needs: ["hang"],
    async run(scene) {
      const talk = await scene.converse();
      const controller = new AbortController();
      await scene.platform.failSend("hang");
      const sending = failure(talk.send("x", {}, controller.signal));
      await Promise.race([sending, until(() => scene.platform.sends() === 1, "the send to arrive")]);
      controller.abort(new Error("too slow"));
      assert.equal(await sending, controller.signal.reason);
    },
  },
  {
    name: "L4, A4: a refused credential asks for a login, with a cure",
    needs: ["revocation"],
    async run(scene) {
      const { platform, adapter, rig } = scene;
      const talk = await scene.converse();
      await required(platform.revoke, "the harness's revoke()").call(platform);
      const errors = [await failure(talk.send("x"))];
      if (adapter.listen || adapter.webhook?.register) errors.push(await rig.connect().ended);
      for (const error of errors) {
        saysNext(scene, error, ["login"]);
        assert.ok(error.details.cure, "the error has no cure");
      }
    },
  },
];
