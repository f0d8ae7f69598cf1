import { Api, type ApiClientOptions, HttpError, InputFile, type RawApi } from "grammy/web";
import type { Attachment, Fetch } from "../../src/contract/index.ts";

/** grammY writes the name into a multipart header as it stands. */
export function fileOf({ name, content }: Attachment): InputFile {
  return new InputFile(content.stream(), name.replace(/[\p{Cc}";\\/]/gu, "_"));
}

/** Streams a call that holds a file, and gives Telegram's whole answer, a refusal too. It fails as `fetch` does. */
export async function upload(
  { token, apiRoot, fetch }: { token: string; apiRoot: string; fetch: Fetch },
  method: keyof RawApi,
  params: object,
  signal: AbortSignal,
): Promise<unknown> {
  // grammY's declarations name Node's polyfills for fetch and signals, though its web build takes the standard ones.
  const api = new Api(token, { apiRoot, fetch: fetch as ApiClientOptions["fetch"] });
  api.config.use(async (request, ...call) => ({ ok: true, result: (await request(...call)) as never }));
  const raw = api.raw as unknown as Record<keyof RawApi, (...args: unknown[]) => Promise<unknown>>;
  try {
    return await raw[method](params, signal);
  } catch (error) {
    throw error instanceof HttpError ? error.error : error;
  }
}
