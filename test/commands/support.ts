import { spyOn } from "bun:test";
import { controlRoutes } from "../../src/http/control.ts";
import { commandTool } from "../../src/tools/commands.ts";
import { obedient, use } from "../tools/support.ts";

/** Starts a turn that stays open in a tool, and calls the agents' door with its token, as an external agent would. */
export async function duringTurn(world, who = {}) {
  const [running, ended] = [Promise.withResolvers(), Promise.withResolvers()];
  const spy = spyOn(commandTool, "run").mockImplementation((_, { turn, signal }) => {
    signal.addEventListener("abort", () => ended.resolve({ text: "" }));
    running.resolve(turn);
    return ended.promise;
  });
  world.model.respond((body) => (body.messages.at(-1).role === "tool" ? "done" : obedient(body)));
  await world.platform.say(use("command", { name: "" }), who);
  const grant = await world.app.tokens.issue(await running.promise);
  spy.mockRestore();

  const post = (action, body, { token = grant.token, channel = undefined } = {}) =>
    fetch(new URL(`/commands/${action}${channel ? `?channel=${channel}` : ""}`, grant.url), {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    });
  return {
    grant,
    token: grant.token,
    post,
    invoke: async (name, input?) => (await post("invoke", { name, input })).json(),
    end: () => ended.resolve({ text: "" }),
  };
}

/** Runs a command through the control socket's routes. A refusal of the place is thrown. */
export async function asOperator(world, name, input, place = {}) {
  const body = JSON.stringify({ name, input, place });
  const response = await controlRoutes(world.app).request("/commands/invoke", { method: "POST", body });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
