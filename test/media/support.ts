import { onTestFinished } from "bun:test";
import { existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { schemas } from "../../src/config/schema.ts";
import { touchConversation } from "../../src/inbox/conversations.ts";
import { insertMessage } from "../../src/inbox/messages.ts";
import { Attachments } from "../../src/media/attachments.ts";
import { Redactor } from "../../src/runtime/redactor.ts";
import { openStore } from "../../src/store/open.ts";
import { fakeClock } from "../support/clock.ts";

export const inline = (content, fields = {}) => ({
  type: "file",
  source: { kind: "data", uri: `data:;base64,${Buffer.from(content).toBase64()}` },
  ...fields,
});
export const reference = (reference, fields = {}) => ({
  type: "file",
  source: { kind: "reference", reference },
  ...fields,
});

/** Attachments on a real store and folder. `download` stands for the adapter's, and by default echoes the reference. */
export function mediaRig({ settings = {}, download = (text) => new Blob([text]).stream(), fetcher } = {}) {
  const folder = mkdtempSync(join(tmpdir(), "turnpike-"));
  const clock = fakeClock();
  const store = openStore(folder, { clock });
  const config = schemas.sections.parse({ ...settings, server: { data_dir: folder } });
  const logs = [];
  const log = { info: (line) => logs.push(line), warn: (line) => logs.push(line) };
  const services = { store, clock, log, redactor: new Redactor(), config: () => config };
  const downloads = [];
  const adapter = {
    async download(reference, signal) {
      downloads.push(reference);
      return download(reference, signal);
    },
  };
  const start = () => new Attachments(services, async () => fetcher);
  const mediaFolder = join(folder, "media");

  const rig = {
    ...services,
    logs,
    downloads,
    folder,
    mediaFolder,
    channel: { adapter, log },
    media: start(),
    files: () => (existsSync(mediaFolder) ? readdirSync(mediaFolder) : []),
    rows: () => store.all("SELECT * FROM attachments ORDER BY id"),
    /** Stores a message that is waiting for its turn. */
    arrive: (parts, { chat = "mira", quote } = {}) =>
      store.note(() => {
        const event = { id: crypto.randomUUID(), conversation: { chat, kind: "private" }, sender: { id: chat }, parts };
        const conversation = touchConversation(services, "chat", event.conversation, event.sender);
        const stored = { route: "agent", receivedAt: clock.now(), event: { ...event, quote } };
        return { id: insertMessage(store, "bot", conversation, stored), conversation, event: stored.event };
      }),
    read: (message, signal = new AbortController().signal) => rig.media.read(rig.channel, message, signal),
    readings: async (...parts) => (await rig.read(await rig.arrive(parts))).map(({ reading }) => reading),
    sql: (sql, ...values) => store.note(() => store.run(sql, ...values)),
    async restart() {
      await rig.media.close();
      rig.media = start();
    },
  };
  onTestFinished(async () => {
    await rig.media.close();
    store.close();
    rmSync(folder, { recursive: true, force: true });
  });
  return rig;
}
