import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { controlRoutes } from "../../src/http/control.ts";
import { startWorld } from "../support/world.ts";
import { obedient } from "../tools/support.ts";

/** Mira's account on the second channel. */
export const AT_WORK = { channel: "work", from: "m-77" };

/** A world with a second channel, `work`, that admits everyone and has no admin of the first. */
export async function peopleWorld({ config = {}, ...options } = {}) {
  const work = { type: "fake", agent: "assistant", admins: ["boss"], allow_users: ["*"] };
  const platform = { capabilities: { media: { file: 1 << 20 } } };
  const world = await startWorld({
    platform,
    ...options,
    config: { ...config, channels: { work, ...config.channels } },
  });
  world.model.respond(obedient);
  const code = async (who?) => codeIn(await world.ask("/identity link", who));
  return Object.assign(world, {
    code,
    link: async (joiner = AT_WORK) => world.ask(`/identity link ${await code()}`, joiner),
    /** As `turnpike people` asks. A refusal is thrown. */
    async people(action, body = {}) {
      const init = { method: "POST", body: JSON.stringify(body) };
      const response = await controlRoutes(world.app).request(`/people/${action}`, init);
      if (!response.ok) throw new Error(await response.text());
      return response.json();
    },
    /** Those of `words` that are anywhere in the data folder's bytes. */
    onDisk(...words) {
      const files = readdirSync(join(world.folder, "data"), { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map(({ parentPath, name }) => readFileSync(join(parentPath, name)));
      return words.filter((word) => files.some((bytes) => bytes.includes(word)));
    },
  });
}

export const codeIn = (text) => /\/identity \w+ (\w{10})$/m.exec(text)[1];
