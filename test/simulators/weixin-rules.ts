// What iLink requires of a request, and how the app shows a text.

const versionNumber = (version) => version.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);
const OLDEST_CLIENT = versionNumber("2.0.0");

export class Breach extends Error {}

export function insist(condition, complaint) {
  if (!condition) throw new Breach(complaint);
}

export function checkHeaders({ method, headers }) {
  insist(headers["ilink-app-id"] === "bot", "iLink-App-Id is not bot");
  insist(Number(headers["ilink-app-clientversion"]) >= OLDEST_CLIENT, "iLink-App-ClientVersion is missing or too old");
  if (method !== "POST") return insist(!headers.authorization && !headers.authorizationtype, "a GET has credentials");
  insist(headers["content-type"] === "application/json", "the body is not declared as JSON");
  insist(headers.authorizationtype === "ilink_bot_token", "AuthorizationType is wrong");
  const uin = Buffer.from(headers["x-wechat-uin"] ?? "", "base64").toString();
  insist(/^\d{1,10}$/.test(uin) && Number(uin) < 2 ** 32, "X-WECHAT-UIN is not a uint32 as base64 text");
}

export function checkBaseInfo({ base_info }) {
  const version = /^\d+\.\d+\.\d+/.exec(base_info?.channel_version)?.[0];
  insist(version && versionNumber(version) >= OLDEST_CLIENT, "channel_version is missing or too old");
  insist(/^[!-~]+\/[!-~]+$/.test(base_info.bot_agent) && base_info.bot_agent.length <= 256, "bot_agent is malformed");
}

export function checkEnvelope(msg) {
  insist(msg?.item_list?.length === 1, "a message must have exactly one item");
  insist(msg.message_type === 2 && msg.message_state === 2, "message_type and message_state must be 2");
  insist(msg.from_user_id === "", "from_user_id must be empty");
  insist(typeof msg.client_id === "string" && msg.client_id !== "", "client_id is missing");
}

/**
 * The app's reading of Markdown, by its users' reports: nothing escapes, `<` hides the rest of its line, `_` vanishes
 * inside words too, and a link loses its address. `images` are the addresses that it might fetch.
 */
export function render(markdown) {
  const images = [];
  const prose = (text) =>
    text
      .replace(/!\[[^\]]*\]\(([^)]*)\)/g, (_, url) => void images.push(url) ?? "")
      .replace(/\[([^\]]*)\]\([^)]*\)/g, "$1")
      .replace(/[*_]|~~/g, "");
  let fenced = false;
  const lines = markdown.split("\n").flatMap((line) => {
    if (/^\s*```/.test(line)) {
      fenced = !fenced;
      return [];
    }
    if (fenced) return line;
    let shown = "";
    for (const [index, piece] of line
      .replace(/^(#{1,4}|>) /, "")
      .split(/`([^`]*)`/)
      .entries()) {
      if (index % 2 === 1) shown += piece;
      else if (piece.includes("<")) return shown + prose(piece.slice(0, piece.indexOf("<")));
      else shown += prose(piece);
    }
    return shown;
  });
  return { text: lines.join("\n"), images };
}
