// WeChat's media server. It holds only ciphertext, and checks an upload against what was announced.
import { createCipheriv, createDecipheriv, createHash, randomBytes } from "node:crypto";
import { faultPlan, loopback } from "./loopback.ts";
import { Breach, insist } from "./weixin-rules.ts";

const ITEM_OF_UPLOAD = { 1: 2, 2: 5, 3: 4, 4: 3 };
const run = (cipher, bytes) => Buffer.concat([cipher.update(bytes), cipher.final()]);
// As base64 does, it needs escaping in a query.
const newParam = () => `${randomBytes(9).toString("base64")}+/=`;
const query = (param) => `encrypted_query_param=${encodeURIComponent(param)}`;

export function mediaServer(switches, violations) {
  const faults = faultPlan();
  const [stored, announced, uploaded] = [new Map(), new Map(), new Map()];
  const requests = [];

  function upload({ url, headers, body }) {
    const plan = announced.get(url.searchParams.get("encrypted_query_param"));
    insist(plan?.filekey === url.searchParams.get("filekey"), "the upload was not announced");
    insist(headers["content-type"] === "application/octet-stream", "an upload is not an octet stream");
    insist(Number(headers["content-length"]) === plan.filesize, "Content-Length is not the announced filesize");
    const decipher = createDecipheriv("aes-128-ecb", Buffer.from(plan.aeskey, "hex"), null).setAutoPadding(false);
    const padded = run(decipher, body);
    const bytes = padded.subarray(0, padded.length - padded.at(-1));
    insist(bytes.length === plan.rawsize, "the upload does not decrypt to rawsize bytes");
    insist(createHash("md5").update(bytes).digest("hex") === plan.rawfilemd5, "the upload's MD5 differs");
    const receipt = newParam();
    uploaded.set(receipt, { ...plan, bytes });
    return { status: 200, headers: { "x-encrypted-param": receipt } };
  }

  function download({ url }) {
    const body = stored.get(url.searchParams.get("encrypted_query_param"));
    return body ? { status: 200, body } : { status: 404 };
  }

  const server = loopback((request) => {
    const name = { "POST /c2c/upload": "upload", "GET /c2c/download": "download" }[
      `${request.method} ${request.url.pathname}`
    ];
    requests.push(name);
    const fault = faults.take(name);
    if (fault) return request.answer({ status: 200, ...(fault.status && fault) }, fault);
    try {
      insist(name, "the media server has no such path");
      insist(!request.headers.authorization, "the token was sent to the media server");
      request.answer({ upload, download }[name](request));
    } catch (error) {
      if (!(error instanceof Breach)) throw error;
      violations.push(error.message);
      request.answer({ status: 400, headers: { "x-error-message": error.message } });
    }
  });
  const url = `${server.url}/c2c`;

  return {
    url,
    requests,
    fail: faults.add,
    down: server.down,

    /** Stores a user's file, and gives its `media`. `keyAs` is "bytes", "hex" or, for no encryption, "none". */
    keep(bytes, { keyAs = "hex", key = randomBytes(16) } = {}) {
      const param = newParam();
      stored.set(param, keyAs === "none" ? bytes : run(createCipheriv("aes-128-ecb", key, null), bytes));
      return {
        encrypt_query_param: param,
        aes_key: { bytes: key.toString("base64"), hex: btoa(key.toString("hex")) }[keyAs],
        encrypt_type: 1,
        full_url: switches.fullUrls ? `${url}/download?${query(param)}` : undefined,
      };
    },

    /** The answer to getuploadurl. */
    announce(plan) {
      insist(/^[\da-f]{32}$/.test(plan.filekey) && /^[\da-f]{32}$/.test(plan.aeskey), "filekey or aeskey is not hex");
      insist(plan.media_type in ITEM_OF_UPLOAD && plan.no_need_thumb === true, "media_type or no_need_thumb is wrong");
      insist(plan.filesize === (Math.floor(plan.rawsize / 16) + 1) * 16, "filesize is not that of the ciphertext");
      const param = newParam();
      announced.set(param, plan);
      if (!switches.fullUrls) return { upload_param: param };
      return { upload_full_url: `${url}/upload?${query(param)}&filekey=${plan.filekey}` };
    },

    /** What the user gets from a media item. */
    open(item, user) {
      const kind = { 2: "image", 3: "voice", 4: "file", 5: "video" }[item.type];
      const { media, ...fields } = item[`${kind}_item`] ?? {};
      const file = uploaded.get(media?.encrypt_query_param);
      insist(file?.to_user_id === user, "the media reference was never issued for this user");
      insist(ITEM_OF_UPLOAD[file.media_type] === item.type, "the item's type is not the upload's");
      const { encrypt_query_param } = media;
      const expected = { encrypt_query_param, aes_key: btoa(file.aeskey), encrypt_type: 1 };
      insist(Bun.deepEquals(media, expected), "media has a wrong key, or fields that only inbound media have");
      const wanted = {
        image: { mid_size: file.filesize },
        video: { video_size: file.filesize },
        file: { file_name: String(fields.file_name), len: String(file.rawsize) },
        voice: fields,
      };
      insist(Bun.deepEquals(fields, wanted[kind]), "the item's sizes are wrong, or it has extra fields");
      return { kind, name: fields.file_name, bytes: file.bytes };
    },
  };
}
