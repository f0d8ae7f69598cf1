import type { HistoryEntry } from "../agents/agent.ts";
import type { MessageEvent, Part } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { slicesOf } from "../store/slices.ts";
import type { Store } from "../store/store.ts";
import { accountIds, type Member, ownSessions } from "./directory.ts";

export interface ExportOptions {
  /** With the bytes of the files that they sent. */
  files: boolean;
  /** With what only the agent saw: tools' results, and the context that Turnpike gave it. */
  unseen: boolean;
}

type Rows = AsyncIterable<object> | Iterable<object>;

const CHUNK_LENGTH = 64 * 1024;
const PLACE = "c.channel, c.chat, nullif(c.thread, '') AS thread";
const THEIRS = "(c.channel, m.sender) IN (SELECT value ->> 'channel', value ->> 'sender' FROM json_each(?3))";
const THEIR_CHAT = "(c.channel, c.peer) IN (SELECT value ->> 'channel', value ->> 'sender' FROM json_each(?3))";
const time = (column: string): string => `strftime('%Y-%m-%dT%H:%M:%SZ', ${column} / 1000, 'unixepoch') AS at`;

/** One JSON document of all that is stored about a person, a record a line. It is never whole in memory. */
async function* exportPerson(gateway: Gateway, members: Member[], options: ExportOptions): AsyncGenerator<string> {
  yield `{"exportedAt":${JSON.stringify(new Date(gateway.clock.now()))}`;
  for (const [name, rows] of Object.entries(sectionsOf(gateway, members, options))) {
    yield `,\n"${name}":[`;
    let separator = "\n";
    for await (const row of rows) {
      yield separator + JSON.stringify(row);
      separator = ",\n";
    }
    yield "]";
  }
  yield "}\n";
}

function sectionsOf(gateway: Gateway, members: Member[], { files, unseen }: ExportOptions): Record<string, Rows> {
  const { store, media, memories, reminders, credentials } = gateway;
  const who = JSON.stringify(members);
  const accounts = accountIds(members);
  const each = (sql: string): object[] => members.flatMap(({ channel, sender }) => store.all(sql, channel, sender));
  return {
    accounts: members.map(({ channel, sender, name, timezone }) => ({ channel, id: sender, name, timezone })),
    messages: scan<{ event: string }>(
      store,
      "messages",
      `SELECT ${PLACE}, c.kind, ${time("received_at")}, event FROM messages m CROSS JOIN conversations c ON c.id = m.conversation
       WHERE m.id > ?1 AND m.id <= ?2 AND ${THEIRS}`,
      who,
      ({ event, ...row }) => ({ ...row, parts: (JSON.parse(event) as MessageEvent).parts.map(withoutSource) }),
    ),
    replies: scan(
      store,
      "deliveries",
      `SELECT ${PLACE}, ${time("created_at")}, state, plain AS text FROM deliveries d
       CROSS JOIN conversations c ON c.id = d.conversation LEFT JOIN messages m ON m.id = d.turn
       WHERE d.id > ?1 AND d.id <= ?2 AND (${THEIRS} OR ${THEIR_CHAT})`,
      who,
    ),
    history: scan<{ entry: string }>(
      store,
      "history",
      `SELECT session, ${time("written_at")}, entry FROM history
       WHERE id > ?1 AND id <= ?2 AND +session IN (SELECT value FROM json_each(?3))`,
      JSON.stringify(members.flatMap((member) => ownSessions(store, member))),
      ({ entry, ...row }) => ({ ...row, ...(unseen ? JSON.parse(entry) : seenOf(JSON.parse(entry))) }),
    ),
    summaries: members
      .flatMap((member) => ownSessions(store, member))
      .flatMap((id) => store.all("SELECT id AS session, summary FROM sessions WHERE id = ? AND summary NOT NULL", id)),
    overheard: scan(
      store,
      "heard",
      `SELECT ${PLACE}, ${time("received_at")}, text FROM heard m CROSS JOIN conversations c ON c.id = m.conversation
       WHERE m.id > ?1 AND m.id <= ?2 AND ${THEIRS}`,
      who,
    ),
    roomTalk: scan<{ attachments: string }>(
      store,
      "room_talk",
      `SELECT ${PLACE}, ${time("received_at")}, text, attachments FROM room_talk m
       CROSS JOIN conversations c ON c.id = m.conversation WHERE m.id > ?1 AND m.id <= ?2 AND ${THEIRS}`,
      who,
      (row) => ({ ...row, attachments: JSON.parse(row.attachments) }),
    ),
    toolCalls: scan<{ call: string; result: string | null }>(
      store,
      "tool_calls",
      `SELECT ${PLACE}, ${time("started_at")}, tool, state, call, result FROM tool_calls t
       CROSS JOIN messages m ON m.id = t.turn CROSS JOIN conversations c ON c.id = m.conversation
       WHERE t.id > ?1 AND t.id <= ?2 AND ${THEIRS}`,
      who,
      ({ call, result, ...row }) => ({ ...row, ...(unseen && { input: JSON.parse(call).input, result }) }),
    ),
    attachments: scan<{ id: number; conversation: number; sent: number }>(
      store,
      "attachments",
      `SELECT a.id, a.conversation, ${PLACE}, ${time("created_at")}, name, mime_type AS type, bytes, a.message NOT NULL AS sent
       FROM attachments a CROSS JOIN conversations c ON c.id = a.conversation LEFT JOIN messages m ON m.id = a.message
       WHERE a.id > ?1 AND a.id <= ?2 AND (${THEIRS} OR ${THEIR_CHAT})`,
      who,
      async ({ id, conversation, sent, ...row }) => {
        // What Turnpike made includes earlier exports, which would double each time.
        const content = files && sent ? media.open(conversation, id)?.content : undefined;
        return { ...row, base64: (await content?.bytes().catch(() => undefined))?.toBase64() };
      },
    ),
    usage: each(
      `SELECT channel, agent, day, prompt_tokens AS promptTokens, completion_tokens AS completionTokens, cost
       FROM usage WHERE channel = ? AND sender = ?`,
    ),
    refusals: each(
      `SELECT channel, chat, verdict, ${time("received_at")} FROM refusals WHERE channel = ? AND sender = ?`,
    ),
    memories: memories.exportOf(accounts) as object[],
    reminders: reminders.exportOf(accounts) as object[],
    credentials: credentials.exportOf(accounts) as object[],
  };
}

async function* scan<Row extends object>(
  store: Store,
  table: string,
  sql: string,
  value: string,
  shape: (row: Row) => object | Promise<object> = (row) => row,
): AsyncGenerator<object> {
  for await (const slice of slicesOf(store, table))
    for (const row of store.all<Row>(sql, ...slice, value)) yield shape(row);
}

/** A file's address may hold the bot's credential. */
function withoutSource(part: Part): object {
  return { ...part, source: undefined };
}

function seenOf(entry: HistoryEntry): object {
  if (entry.role === "tool") return { role: entry.role, name: entry.name };
  if (entry.role === "assistant") return { role: entry.role, text: entry.text };
  return { role: entry.role, parts: entry.parts.filter(({ tag }) => tag === "said") };
}

/** The export as a file of at most `maxBytes`. What they sent is left out if only that makes it fit. */
export async function exportFile(
  gateway: Gateway,
  members: Member[],
  maxBytes: number,
): Promise<{ content: Blob; files: boolean } | undefined> {
  for (const files of [true, false]) {
    const chunks: string[] = [];
    let bytes = 0;
    for await (const chunk of exportPerson(gateway, members, { files, unseen: false })) {
      bytes += Buffer.byteLength(chunk);
      if (bytes > maxBytes) break;
      chunks.push(chunk);
    }
    if (bytes <= maxBytes) return { content: new Blob(chunks, { type: "application/json" }), files };
  }
  return undefined;
}

/** The whole export, for the operator. */
export function exportStream(gateway: Gateway, members: Member[]): ReadableStream<Uint8Array> {
  const chunks = exportPerson(gateway, members, { files: true, unseen: true });
  return new ReadableStream({
    async pull(output) {
      let text = "";
      let done: boolean | undefined;
      while (!done && text.length < CHUNK_LENGTH) {
        const next = await chunks.next();
        done = next.done;
        text += next.value ?? "";
      }
      output.enqueue(Buffer.from(text));
      if (done) output.close();
    },
  });
}
