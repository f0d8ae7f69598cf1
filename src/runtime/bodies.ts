/** The body as text, piece by piece. A broken connection only ends it: the content says whether it was whole. */
export async function* textOf(response: Response): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  try {
    for await (const bytes of response.body ?? []) yield decoder.decode(bytes, { stream: true });
  } catch {
    return;
  }
}

/** Stops reading once it has more than `limit` characters. */
export async function readUpTo(response: Response, limit: number): Promise<string> {
  let text = "";
  for await (const piece of textOf(response)) {
    text += piece;
    if (text.length > limit) break;
  }
  return text;
}
