import { describeProblem } from "../config/config.ts";
import { isLocal } from "../runtime/addresses.ts";
import { readUpTo } from "../runtime/bodies.ts";
import { SECOND } from "../runtime/clock.ts";
import type { Services } from "../runtime/services.ts";
import { deadlineIn } from "../runtime/signals.ts";
import { chunksOf } from "./chunks.ts";
import { causeOf, MediaError } from "./errors.ts";

export interface Recording {
  content: Blob;
  /** As sniffed. */
  mimeType: string;
}

const LONGEST_ANSWER = 1024 * 1024;

/** Servers go by the file's extension. These are the subtypes that are not spelled like theirs. */
const EXTENSIONS: Record<string, string> = { mpeg: "mp3", mp4: "m4a", opus: "ogg", wave: "wav", matroska: "mka" };

/** The words of a recording, never empty. Fails with a `MediaError`, or with the signal's reason. */
export async function transcribe(services: Services, recording: Recording, signal: AbortSignal): Promise<string> {
  const { base_url, api_key, model, language, timeout_seconds, fault } = services.config().transcription;
  if (!base_url) throw new MediaError("no-transcriber", "transcription.base_url is not set");
  if (fault) throw new MediaError("not-heard", describeProblem(fault));
  const url = endpointOf(base_url);
  const unheard = (problem: string): MediaError =>
    new MediaError("not-heard", `the transcriber at ${url.host} ${problem}`);

  const late = (): Error => unheard(`took longer than transcription.timeout_seconds (${timeout_seconds} s)`);
  using deadline = deadlineIn(services.clock, timeout_seconds * SECOND, signal, late);
  const within = deadline.signal;
  try {
    const { headers, body } = multipart({ model, ...(language && { language }) }, recording, within);
    const response = await fetch(url, {
      method: "POST",
      headers: { ...headers, ...(api_key && { authorization: `Bearer ${api_key}` }) },
      body,
      signal: within,
      // Neither the key nor the recording goes anywhere but to the configured address.
      redirect: "manual",
      timeout: false,
      ...(isLocal(url) && { proxy: false }),
    });
    if (!response.ok) throw unheard(`answered with HTTP ${response.status}`);
    const text = textIn(await readUpTo(response, LONGEST_ANSWER));
    if (text === undefined) throw unheard('did not answer with JSON that has a "text"');
    if (!text) throw unheard("heard no words");
    return text;
  } catch (error) {
    within.throwIfAborted();
    throw error instanceof MediaError ? error : unheard(`cannot be reached (${causeOf(error)})`);
  }
}

function endpointOf(baseUrl: string): URL {
  const url = new URL(baseUrl);
  const path = url.pathname.replace(/\/+$/, "").replace(/\/audio\/transcriptions$/, "");
  url.pathname = `${path || "/v1"}/audio/transcriptions`;
  return url;
}

/** Written here because the runtime's FormData holds the whole file in memory, twice. */
function multipart(
  fields: Record<string, string>,
  { content, mimeType }: Recording,
  signal: AbortSignal,
): { headers: Record<string, string>; body: AsyncIterable<Uint8Array> } {
  const boundary = crypto.randomUUID();
  const opening = (name: string): string => `--${boundary}\r\nContent-Disposition: form-data; name="${name}"`;
  const type = /^[\w.+-]+\/[\w.+-]+/.exec(mimeType)?.[0] ?? "application/octet-stream";
  const subtype = type.replace(/^.*\/(x-|vnd\.)?/, "");
  const head = Buffer.from(
    Object.entries(fields)
      .map(([name, value]) => `${opening(name)}\r\n\r\n${value}\r\n`)
      .join("")
      .concat(
        `${opening("file")}; filename="voice.${EXTENSIONS[subtype] ?? subtype}"\r\nContent-Type: ${type}\r\n\r\n`,
      ),
  );
  const tail = Buffer.from(`\r\n--${boundary}--\r\n`);
  async function* pieces(): AsyncGenerator<Uint8Array> {
    yield head;
    yield* chunksOf(content.stream(), signal);
    yield tail;
  }
  const length = head.length + content.size + tail.length;
  return {
    headers: { "content-type": `multipart/form-data; boundary=${boundary}`, "content-length": String(length) },
    body: pieces(),
  };
}

function textIn(answer: string): string | undefined {
  try {
    const { text } = JSON.parse(answer);
    return typeof text === "string" ? text.toWellFormed().trim() : undefined;
  } catch {
    return undefined;
  }
}
