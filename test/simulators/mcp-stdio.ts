// An MCP server on stdio, built on the official package. It appends its pid and its children's to the file in PIDS.
import { appendFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";

const note = (pid) => appendFileSync(process.env.PIDS, `${pid}\n`);
const child = (detached) => note(Bun.spawn(["sleep", "600"], { detached, stdio: ["ignore", "ignore", "ignore"] }).pid);
const say = (text) => ({ content: [{ type: "text", text }] });
let cancelled = 0;

const tools = {
  env: () => say(JSON.stringify({ cwd: process.cwd(), env: process.env })),
  cancelled: () => say(String(cancelled)),
  wait: ({ mcpReq }) => new Promise(() => mcpReq.signal.addEventListener("abort", () => cancelled++)),
  async gated() {
    while (!(await Bun.file("gate").exists())) await Bun.sleep(1);
    return say("through");
  },
  freeze() {
    console.error("freezing");
    Bun.sleepSync(600_000);
  },
  die() {
    console.error("out of luck");
    process.exit(3);
  },
  detach() {
    child(true);
    return say("detached");
  },
  flood: () => say("x".repeat(17 * 1024 * 1024)),
};

note(process.pid);
child(false);
if (process.env.STUBBORN) process.on("SIGTERM", () => {});
console.log('Starting up\n{"level":"info"}');
const server = new McpServer({ name: "simulator", version: "1.0.0" });
for (const [name, run] of Object.entries(tools)) server.registerTool(name, { description: name }, run);
await server.connect(new StdioServerTransport());
setInterval(() => {}, 60_000);
