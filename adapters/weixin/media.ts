import { type Cipheriv, createCipheriv, createDecipheriv, type Decipheriv, randomBytes } from "node:crypto";
import { checksum, discard, downloadTrusted } from "../../src/contract/helpers/index.ts";
import { type AdapterContext, type Attachment, PlatformError, statusError } from "../../src/contract/index.ts";
import { type Api, textOf, trusted, trusts } from "./api.ts";
import type { Settings } from "./definition.ts";

/** A media part's reference, as JSON. */
export interface Reference {
  url?: string;
  param?: string;
  /** In hex. Empty for an image that is not encrypted, and absent if WeChat gave no usable key. */
  key?: string;
}

const CIPHER = "aes-128-ecb";
const BLOCK = 16;
const MOST_REDIRECTS = 3;
const CDN = "WeChat's media server";
// Uploads number the kinds differently from items.
const UPLOAD_TYPES = { image: 1, video: 2, file: 3 };

/** The media server failed, though the API works. */
export class UploadFault extends PlatformError {}

function through(cipher: Cipheriv | Decipheriv): TransformStream<Uint8Array, Uint8Array> {
  return new TransformStream({
    transform: (chunk, output) => output.enqueue(cipher.update(chunk)),
    flush(output) {
      try {
        output.enqueue(cipher.final());
      } catch {
        throw new PlatformError("fatal", "the file could not be decrypted with the key that WeChat gave");
      }
    },
  });
}

/** WeChat accepts what it cannot show, such as voice, and then drops it. All of that goes as a file. */
function kindOf({ type, mimeType }: Attachment): keyof typeof UPLOAD_TYPES {
  if (type === "image" && /^image\/(jpeg|png|gif|webp)$/.test(mimeType)) return "image";
  return type === "video" && mimeType === "video/mp4" ? "video" : "file";
}

/** Files on WeChat's media server, each under a key of its own. Neither direction holds a whole file in memory. */
export class Media {
  constructor(
    private readonly settings: Settings,
    private readonly api: Api,
    private readonly context: AdapterContext,
  ) {}

  async download(reference: string, signal: AbortSignal): Promise<ReadableStream<Uint8Array>> {
    const { url = "", param, key } = JSON.parse(reference) as Reference;
    if (key === undefined || !(url || param))
      throw new PlatformError("fatal", "WeChat gave no address or no usable key for this file");
    const address =
      param && !trusts(this.settings, url) ? this.#onCdn("download", { encrypted_query_param: param }) : url;
    const server = { name: CDN, trusted: (to: string) => trusted(this.settings, to), redirects: MOST_REDIRECTS };
    const body = await downloadTrusted(this.context, address, server, signal);
    return key ? body.pipeThrough(through(createDecipheriv(CIPHER, Buffer.from(key, "hex"), null))) : body;
  }

  /** Gives the item that shows the file. */
  async upload(user: string, attachment: Attachment, signal: AbortSignal): Promise<object> {
    const { content, name } = attachment;
    const kind = kindOf(attachment);
    const key = randomBytes(BLOCK);
    const [aeskey, filekey] = [key.toString("hex"), randomBytes(16).toString("hex")];
    const filesize = (Math.floor(content.size / BLOCK) + 1) * BLOCK;
    const sizes = { rawsize: content.size, rawfilemd5: await checksum("md5", content, signal), filesize };
    const request = { filekey, media_type: UPLOAD_TYPES[kind], to_user_id: user, no_need_thumb: true, aeskey };
    const place = await this.api.call("getuploadurl", { ...request, ...sizes }, signal);

    const [url, param] = [textOf(place.upload_full_url).trim(), textOf(place.upload_param)];
    if (!url && !param) throw new UploadFault("retry", "WeChat gave no address for the upload");
    const address =
      param && !trusts(this.settings, url) ? this.#onCdn("upload", { encrypted_query_param: param, filekey }) : url;
    const ciphertext = content.stream().pipeThrough(through(createCipheriv(CIPHER, key, null)));
    const receipt = await this.#post(trusted(this.settings, address), ciphertext, filesize, signal);

    const media = { encrypt_query_param: receipt, aes_key: btoa(aeskey), encrypt_type: 1 };
    if (kind === "image") return { type: 2, image_item: { media, mid_size: filesize } };
    if (kind === "video") return { type: 5, video_item: { media, video_size: filesize } };
    return { type: 4, file_item: { media, file_name: name, len: String(content.size) } };
  }

  #onCdn(path: string, query: Record<string, string>): string {
    return `${this.settings.cdn_url}/${path}?${new URLSearchParams(query)}`;
  }

  async #post(address: string, body: ReadableStream<Uint8Array>, size: number, signal: AbortSignal): Promise<string> {
    const headers = { "Content-Type": "application/octet-stream", "Content-Length": String(size) };
    const response = await this.context
      .fetch(address, { method: "POST", headers, body, signal, redirect: "manual" })
      .catch((error: PlatformError) => {
        signal.throwIfAborted();
        throw new UploadFault("retry", error.message, error.details);
      });
    await discard(response);
    const receipt = response.headers.get("x-encrypted-param");
    if (response.ok && receipt) return receipt;
    if (response.ok) throw new UploadFault("retry", `${CDN} did not confirm the upload`);
    const { next, message, details } = statusError(response, CDN, this.context.clock.now());
    throw new UploadFault(next, message, details);
  }
}
