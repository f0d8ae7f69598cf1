import { expect, test } from "bun:test";
import { definitions } from "../../adapters/index.ts";
import { validate } from "../../src/config/validate.ts";

const BASE = `[agents.a]
[channels.api]
type = "native"
[[links]]
channel = "api"
chat = "a/b"
agent = "a"
`;

test.each([
  ['[rooms.r]\nchats = "api/a/b"\nlabels = { "api/a/b" = "A" }\nview = "ann"', ""],
  ['[rooms.r]\nchats = ["api"]', "rooms.r.chats.0 does not name one chat"],
  ['[rooms.r]\nchats = ["ap/a/b"]', "rooms.r.chats.0 names no [channels.NAME] table"],
  ['[rooms.r]\nchats = ["api/c"]', "rooms.r.chats.0 is a chat that has no link"],
  ['[rooms.r]\nchats = ["api/a/b", "api/a/b"]', "rooms.r.chats.1 is listed twice"],
  ['[rooms.r]\nlabels = { "api/c" = "C" }', "rooms.r.labels.api/c is none of the room's chats"],
  ['[rooms.r]\nrelay = "home"', "rooms.r.relay names no [relays.NAME] table"],
  ['[rooms.r]\nsend = ["*"]', "rooms.r.send.0 is not the name of a relay account"],
  ['[relays.home]\ntoken = "env:T"', "relays.home.url is missing"],
  ['[navigation]\nchannels = { tg = "browser" }', "navigation.channels.tg names no [channels.NAME] table"],
  ['[navigation]\nschemes = ["JavaScript"]', "navigation.schemes.0 is not the URL scheme of an app"],
])("%j: %s", (text, expected) => {
  const { errors = [] } = validate(BASE + text, definitions);
  expect(errors.map(({ path, message }) => `${path.join(".")} ${message}`).join("; ")).toBe(expected);
});
