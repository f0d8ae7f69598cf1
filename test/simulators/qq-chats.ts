// QQ's chats: the right to reply, messages, streams and uploads.
import { MALFORMED, need, read, readKeyboard } from "./qq-rules.ts";

const MINUTE = 60_000;
const hash = (algorithm, bytes) => Bun.CryptoHasher.hash(algorithm, bytes, "hex");
const INLINE_LIMITS = { 1: 20_971_520, 2: 31_457_280, 3: 20_971_520, 4: 209_715_200 };

/** A `place` is `{ scene: "users" | "groups", chat }`. `rules` is read at each call, so a test may change it. */
export function qqChats({ now, rules, origin, onShown }) {
  const rights = new Map();
  const known = new Set();
  const byChat = new Map();
  const streams = new Map();
  const uploads = new Map();
  const files = new Map();
  const typingUntil = new Map();
  let serial = 0;
  const keyOf = ({ scene, chat }) => `${scene}/${chat}`;

  /** Checks the right to send, and returns what uses it up. */
  function claim(place, { msg_id, event_id, msg_seq = 1, is_wakeup }, counts = true) {
    need(known.has(keyOf(place)), place.scene === "users" ? 40054004 : 40034101);
    need(Number.isInteger(msg_seq) && msg_seq >= 0 && msg_seq <= 65_535 && !is_wakeup, MALFORMED);
    if (!msg_id && !event_id) {
      need(rules.proactive, 40034105, 403);
      return () => {};
    }
    const right = rights.get(msg_id ? `message ${msg_id}` : `event ${event_id}`);
    need(right?.place === keyOf(place), msg_id ? 40034024 : 40034025);
    need(!right.numbers.has(msg_seq), 40054005);
    if (rules.refusalUsesNumber) right.numbers.add(msg_seq);
    const [most, minutes] = place.scene === "users" ? [rules.chatReplies, 60] : [rules.groupReplies, 5];
    need(now() < right.at + minutes * MINUTE, 40034005);
    need(!counts || right.used < most, 40034128);
    return () => {
      right.numbers.add(msg_seq);
      if (counts) right.used++;
    };
  }

  function show(place, { msg_id, event_id, msg_seq }, content) {
    const message = { id: `ROBOT1.0_out.${++serial}!`, index: `REFIDX_out${serial}==`, ...content };
    Object.assign(message, { replyTo: msg_id ?? event_id, sequence: msg_seq });
    byChat.getOrInsert(place.chat, []).push(message);
    typingUntil.delete(place.chat);
    return message;
  }

  function announce(place, message) {
    onShown(place.chat, message);
    return { id: message.id, timestamp: new Date(now()).toISOString(), ext_info: { ref_idx: message.index } };
  }

  function contentOf(place, { msg_type, content, markdown, media, keyboard, message_reference: quoted }) {
    need(!quoted || (msg_type !== 2 && /^REFIDX_/.test(quoted.message_id)), MALFORMED);
    need(!keyboard || msg_type === 2, MALFORMED);
    if (msg_type === 0) return { ...read(content, false, rules), format: "text", quotes: quoted?.message_id };
    if (msg_type === 7) {
      const file = files.get(media?.file_info);
      need(file?.scene === place.scene, 304080);
      return { text: file.name, format: "media", file, effects: [] };
    }
    need(msg_type === 2 && content === undefined, MALFORMED);
    need(rules.markdown, 40034127, 403);
    need(!keyboard || rules.keyboards, 304037, 403);
    return { ...read(markdown?.content, true, rules), format: "markdown", buttons: keyboard && readKeyboard(keyboard) };
  }

  function type(place, body) {
    const { input_type, input_second } = body.input_notify ?? {};
    need(place.scene === "users" && input_type === 1 && input_second <= 60, MALFORMED);
    claim(place, body, rules.typingCounts)();
    typingUntil.set(place.chat, now() + input_second * 1000);
    return {};
  }

  return {
    /** Something has happened in a chat that the bot may answer. */
    allow(place, right, at = now()) {
      known.add(keyOf(place));
      rights.set(right, { place: keyOf(place), at, used: 0, numbers: new Set() });
    },
    shown: (chat) => byChat.get(chat) ?? [],
    typing: (chat) => now() < (typingUntil.get(chat) ?? 0),

    putPart(id, index, bytes, headers) {
      const part = uploads.get(id)?.parts.get(index);
      if (!part || headers.authorization) return 403;
      part.bytes = bytes;
      return 200;
    },

    endpoints: {
      messages(place, body) {
        if (body.msg_type === 6) return type(place, body);
        const use = claim(place, body);
        const content = contentOf(place, body);
        use();
        return announce(place, show(place, body, content));
      },

      // What a closed stream and a wrong index are answered with is not documented: see `rules`.
      stream_messages(place, body) {
        const { input_mode = "append", input_state, index, content_type, content_raw, stream_msg_id: id } = body;
        need(place.scene === "users" && rules.streams, 11253, 403);
        need([1, 10].includes(input_state) && ["append", "replace"].includes(input_mode), MALFORMED);
        need(["markdown", "text"].includes(content_type) && (body.msg_id || body.event_id), MALFORMED);
        need(content_type === "text" || rules.markdown, 50056);
        const use = id === undefined && claim(place, body);
        const identity = [keyOf(place), body.msg_id, body.event_id, body.msg_seq, content_type].join(" ");
        const stream = use ? { identity, next: 0 } : streams.get(id);
        need(stream?.identity === identity, MALFORMED);
        need(stream.message?.open !== false, rules.closedStreamCode);
        need(index === stream.next, rules.wrongIndexCode);
        const before = stream.message?.source ?? "";
        const whole = input_mode === "append" ? before + content_raw : content_raw;
        need(whole?.startsWith(before), 40007, 404);
        const content = { ...read(whole, content_type === "markdown", rules), open: input_state === 1 };
        if (use) use();
        stream.message = Object.assign(stream.message ?? show(place, body, { format: "stream" }), content);
        stream.next++;
        streams.set(stream.message.id, stream);
        return announce(place, stream.message);
      },

      upload_prepare(place, body) {
        const { file_type, file_name, file_size, md5, sha1, md5_10m } = body;
        const hashed = [md5, md5_10m].every((hex) => /^[\da-f]{32}$/.test(hex)) && /^[\da-f]{40}$/.test(sha1);
        need(hashed && typeof file_size === "string" && file_size > 0 && file_name, 850012);
        need(file_size <= INLINE_LIMITS[file_type], 850031);
        const id = `upload${++serial}`;
        const parts = new Map();
        for (let offset = 0; offset < file_size; offset += rules.blockSize) {
          parts.set(rules.firstPartIndex + parts.size, { size: Math.min(rules.blockSize, file_size - offset) });
        }
        uploads.set(id, { ...body, place: keyOf(place), parts });
        const listed = [...parts].map(([index, { size }]) => ({
          index,
          presigned_url: `${origin()}/store/${id}/${index}`,
          block_size: String(size),
        }));
        const upload_config = { concurrency: 1, retry_timeout: 300, retry_delay: 1 };
        return { upload_id: id, block_size: String(rules.blockSize), parts: listed.reverse(), upload_config };
      },

      upload_part_finish(_place, { upload_id, part_index, block_size, md5 }) {
        const part = uploads.get(upload_id)?.parts.get(part_index);
        need(part?.bytes?.length === part?.size && Number(block_size) === part?.size, 850012);
        need(md5 === hash("md5", part.bytes), 850012);
        part.finished = true;
        return {};
      },

      files(place, { upload_id, srv_send_msg }) {
        const upload = uploads.get(upload_id);
        const parts = [...(upload?.parts.values() ?? [])];
        need(upload?.place === keyOf(place) && !srv_send_msg && parts.every(({ finished }) => finished), 850012);
        const bytes = Buffer.concat(parts.map((part) => part.bytes));
        const hashes = [hash("md5", bytes), hash("sha1", bytes), hash("md5", bytes.subarray(0, 10_002_432))];
        need(hashes.join() === [upload.md5, upload.sha1, upload.md5_10m].join(), 850012);
        need(upload.file_type !== 1 || /^(89504e47|ffd8ff|47494638)/.test(bytes.toString("hex", 0, 4)), 850019);
        uploads.delete(upload_id);
        files.set(`info-${upload_id}`, { scene: place.scene, type: upload.file_type, name: upload.file_name, bytes });
        return { file_uuid: upload_id, file_info: `info-${upload_id}`, ttl: 3600 };
      },
    },
  };
}
