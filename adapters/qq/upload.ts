import * as z from "zod";
import { checksum, discard, repeatable } from "../../src/contract/helpers/index.ts";
import { type AdapterContext, type Attachment, type Conversation, PlatformError } from "../../src/contract/index.ts";
import { type Api, chatPath, numeric } from "./api.ts";
import { isRefusal } from "./refusals.ts";

const FILE = 4;
/** What QQ shows in the chat itself. Anything else goes as a file. */
const INLINE = [
  { kind: "image", fileType: 1, mimeTypes: /^image\/(jpeg|png|gif|webp|bmp)$/, largest: 20_000_000 },
  { kind: "video", fileType: 2, mimeTypes: /^video\/mp4$/, largest: 30_000_000 },
  { kind: "audio", fileType: 3, mimeTypes: /^audio\/(silk|mpeg|wav|ogg)\b/, largest: 20_000_000 },
];
const HEAD_BYTES = 10_002_432;
const PART_POLL_MS = 1000;
const MOST_PART_POLLS = 20;

const plan = z.object({
  upload_id: z.string(),
  block_size: numeric,
  parts: z.array(z.object({ index: numeric, presigned_url: z.string(), block_size: numeric.optional() })),
});
const uploaded = z.object({ file_info: z.string().min(1) });

/** Uploads in parts, which is the only documented way for a file with no public address. */
export class Uploads {
  constructor(
    private readonly api: Api,
    private readonly context: AdapterContext,
  ) {}

  /** Gives the `file_info` that a message can then carry. It shows nothing, and uses no reply. */
  async upload(conversation: Conversation, attachment: Attachment, signal: AbortSignal): Promise<string> {
    const { type, mimeType, content } = attachment;
    const inline = INLINE.find(
      (way) => way.kind === type && way.mimeTypes.test(mimeType) && content.size <= way.largest,
    );
    try {
      return await this.#uploadAs(inline?.fileType ?? FILE, chatPath(conversation), attachment, signal);
    } catch (error) {
      if (!inline || !isRefusal(error, "format")) throw error;
      return this.#uploadAs(FILE, chatPath(conversation), attachment, signal);
    }
  }

  async #uploadAs(fileType: number, base: string, { name, content }: Attachment, signal: AbortSignal): Promise<string> {
    const step = <Answer>(path: string, body: object, answer: z.ZodType<Answer>): Promise<Answer> =>
      this.api.call({ to: "take a file", path: `${base}/${path}`, body, answer }, signal);
    const file = {
      file_type: fileType,
      file_name: name.toWellFormed(),
      file_size: String(content.size),
      md5: await checksum("md5", content),
      sha1: await checksum("sha1", content),
      md5_10m: await checksum("md5", content.slice(0, HEAD_BYTES)),
    };
    const { upload_id, block_size, parts } = await step("upload_prepare", file, plan);

    // Indexes start at 0 or at 1, so they give only the order.
    let offset = 0;
    for (const part of parts.toSorted((a, b) => a.index - b.index)) {
      const bytes = await content.slice(offset, offset + (part.block_size || block_size)).bytes();
      offset += bytes.length;
      await this.#put(part.presigned_url, bytes, signal);
      const md5 = Bun.CryptoHasher.hash("md5", bytes, "hex");
      const report = { upload_id, part_index: part.index, block_size: String(bytes.length), md5 };
      await this.#onceStored(() => step("upload_part_finish", report, z.unknown()), signal);
    }
    return (await step("files", { upload_id }, uploaded)).file_info;
  }

  async #put(address: string, body: Uint8Array, signal: AbortSignal): Promise<void> {
    const request = { method: "PUT", body, redirect: "manual", signal } as const;
    const response = await this.context.fetch(this.api.vouchedFor(address), request).catch(repeatable);
    await discard(response);
    // The next try gets new addresses, which mends an expired one too.
    if (!response.ok) throw new PlatformError("retry", `QQ's file store answered HTTP ${response.status}`);
  }

  async #onceStored(report: () => Promise<unknown>, signal: AbortSignal): Promise<unknown> {
    for (let polls = 1; ; polls++) {
      try {
        return await report();
      } catch (error) {
        if (!isRefusal(error, "partPending") || polls === MOST_PART_POLLS) throw error;
        await this.context.clock.sleep(PART_POLL_MS, signal);
      }
    }
  }
}
