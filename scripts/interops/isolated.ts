// Runs one check inside the namespace that `runIsolated` has made.
import assert from "node:assert/strict";
import { networkInterfaces } from "node:os";
import { runCheck } from "./check.ts";
import { CHECK_FAILED } from "./namespace.ts";
import { peers } from "./peers/index.ts";

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"]);
const { peer, title, given } = JSON.parse(process.argv[2]);
process.exit((await runCheck(title, peers[peer].checks[title], given)) ? 0 : CHECK_FAILED);
