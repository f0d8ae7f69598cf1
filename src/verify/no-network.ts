import http from "node:http";
import https from "node:https";
import { Socket } from "node:net";

const WAYS_OUT: [owner: object, names: string[]][] = [
  [globalThis, ["fetch", "WebSocket"]],
  [http, ["request", "get"]],
  [https, ["request", "get"]],
  [Socket.prototype, ["connect"]],
];

/**
 * Closes the usual ways round `context.fetch`, as an SDK takes them, until it is disposed of. It keeps honest code
 * offline, and is no sandbox.
 */
export class NoNetwork implements Disposable {
  attempts = 0;
  readonly #restore = new DisposableStack();

  constructor() {
    for (const [owner, names] of WAYS_OUT) {
      for (const name of names) {
        const original = Reflect.get(owner, name);
        const refuse = (): Promise<never> => {
          this.attempts++;
          const error = Object.assign(new Error("verify reaches no network"), { code: "ECONNREFUSED" });
          if (name === "fetch") return Promise.reject(error);
          throw error;
        };
        // A module that was loaded meanwhile may have kept the stand-in, which must then work again.
        const traps: ProxyHandler<object> = { apply: refuse, construct: refuse };
        Reflect.set(owner, name, new Proxy(original, traps));
        this.#restore.defer(() => {
          Object.assign(traps, { apply: undefined, construct: undefined });
          Reflect.set(owner, name, original);
        });
      }
    }
  }

  [Symbol.dispose](): void {
    this.#restore.dispose();
  }
}
