import { onTestFinished } from "bun:test";
import { mcpSimulator } from "../simulators/mcp.ts";
import { modelSimulator } from "../simulators/model.ts";
import { until } from "../support/clock.ts";
import { lastWords, startWorld } from "../support/world.ts";

/** A request's messages, without the lines that give the time. */
export const contents = ({ body }) =>
  body.messages.map(({ content }) => content?.replace(/^\[\w{3} \d{4}-.*\]\n/gm, ""));
export const textOf = ({ body }) => JSON.stringify(body.messages);
export const isSummary = ({ body }) => body.messages.at(-1).content.includes("[Summarise this conversation");

/** Whether the server could reuse all that it cached for `earlier`. */
export const extendsRequest = ({ body }, { body: earlier }) =>
  JSON.stringify([body.tools, body.messages.slice(0, earlier.messages.length)]) ===
  JSON.stringify([earlier.tools, earlier.messages]);

/** A call of the offered tool whose name ends so. */
export const callOf = ({ tools }, name, input = {}) => ({
  calls: [{ name: tools.find((tool) => tool.function.name.endsWith(name)).function.name, input }],
});

/** Numbers its summaries, calls `look` when asked to, and otherwise echoes. */
export function sensible() {
  let summaries = 0;
  return (body) => {
    if (isSummary({ body })) return `summary ${++summaries}`;
    if (body.messages.at(-1).role === "tool") return "looked";
    return body.tools && lastWords(body) === "re: look" ? callOf(body, "look") : lastWords(body);
  };
}

/** Ends an answer with the server's own counts. */
export function finishCounting(stream, text, { prompt, cached = 0, completion = 1 }) {
  const usage = {
    prompt_tokens: prompt,
    completion_tokens: completion,
    prompt_tokens_details: { cached_tokens: cached },
  };
  const choices = [{ index: 0, delta: { content: text }, finish_reason: "stop" }];
  stream.raw(`data: ${JSON.stringify({ choices, usage })}\n\ndata: [DONE]\n\n`);
  stream.cut();
}

/** Waits for background requests too, and for the writes that follow them. */
export async function idle(world) {
  await world.quiet();
  for (let calm = 0; calm < 2; calm++) {
    await until(() => world.status().models.every(({ running, waiting }) => running + waiting === 0));
    await world.app.store.note(() => {});
  }
}

export function anotherModel(options?) {
  const model = modelSimulator(options);
  model.respond((body) => `other ${lastWords(body)}`);
  onTestFinished(model.stop);
  return model;
}

/** A world whose agent may run `tools` unasked. */
export async function toolWorld(tools, { config = {}, approve = ["box"], ...options } = {}) {
  const mcp = mcpSimulator({ tools });
  onTestFinished(mcp.stop);
  const agents = { assistant: { tools: ["send_message", "box"], auto_approve: approve } };
  const world = await startWorld({ ...options, config: { mcp: { box: { url: mcp.url } }, agents, ...config } });
  world.model.respond(sensible());
  return Object.assign(world, { mcp });
}

/** All that a draft could have shown from now on. */
export function watchText({ app: { callers } }) {
  const seen = { text: "" };
  const passOn = callers.stream.bind(callers);
  callers.stream = (message, delta) => {
    seen.text += delta;
    passOn(message, delta);
  };
  return seen;
}

/** Sends an answer one character at a time. */
export const spelled = (text) => (_body, stream) => {
  for (const character of text) stream.text(character);
  stream.finish();
};
