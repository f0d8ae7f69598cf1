import type { Check, CheckContext } from "./peers/index.ts";

const indent = (text) => text.replace(/^/gm, "       ");

export function printFailure(title, cause) {
  console.log(`  FAIL ${title}\n${indent(cause)}`);
}

/** Prints how it went, and says whether it passed. */
export async function runCheck(title: string, check: Check, given: Omit<CheckContext, "use">) {
  await using stack = new AsyncDisposableStack();
  const outputs = [];
  function use(resource) {
    if (resource.logs) outputs.push(resource.logs);
    return stack.use(resource);
  }
  try {
    const note = await check({ ...given, use });
    console.log(`  ok   ${title}${note ? ` (${note})` : ""}`);
    return true;
  } catch (error) {
    printFailure(title, error.stack ?? String(error));
    for (const logs of outputs) for (const { message } of logs.slice(-10)) console.log(indent(`| ${message}`));
    return false;
  }
}
