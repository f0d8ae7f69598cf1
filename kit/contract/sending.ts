import assert from "node:assert/strict";
import type { Adapter, Attachment, Dialect, MediaKind, PlatformError, TextLimit } from "../../src/contract/index.ts";
import type { Construct } from "../harness.ts";
import { never, outgoing } from "../rig.ts";
import { KINDS, type Rule, required, type Talk } from "./scene.ts";

const HOSTILE = `a <b>x</b> </code></pre> &amp; &#60; "q" **y** _z_ ~~s~~ \`c\` \`\`\` [l](https://e.test) <@all> \\ 茶👋 z`;
const FILLER = { utf16: "<👋", codepoints: "<👋", bytes: "<茶" };
const SIZE_OF: Record<TextLimit["unit"], (text: string) => number> = {
  utf16: (text) => text.length,
  codepoints: (text) => [...text].length,
  bytes: (text) => Buffer.byteLength(text),
};
const ONE_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==";
/** How far a simulator's count may be above the allowance that the adapter declares. */
const ALLOWANCE_SLACK = 10;

const CONSTRUCTS: Record<Construct, (dialect: Dialect, inner: string) => string[]> = {
  bold: (dialect, inner) => [dialect.bold(inner)],
  italic: (dialect, inner) => [dialect.italic(inner)],
  strike: (dialect, inner) => [dialect.strike(inner)],
  heading: (dialect, inner) => [dialect.heading(inner, 2)],
  quote: (dialect, inner) => [dialect.quote(inner)],
  list: (dialect, inner) => [dialect.listMarker("- ") + inner],
  link: (dialect, inner) => [dialect.link(inner, 'https://e.test/?a="><b>&c=(1)')],
  code: (dialect) => [dialect.code(HOSTILE)],
  codeBlock: (dialect) => [dialect.codeBlock(HOSTILE, ""), dialect.codeBlock(HOSTILE, "c++")],
};

async function staysText(talk: Talk, written: string[]): Promise<void> {
  for (const text of written) await talk.send(text);
  const seen = talk.shown().map((text) => (text.includes(HOSTILE) ? HOSTILE : text));
  assert.deepEqual(seen, Array(written.length).fill(HOSTILE));
}

function attachmentOf(type: MediaKind): Attachment {
  return type === "image"
    ? { type, name: "a.png", mimeType: "image/png", content: new Blob([Uint8Array.fromBase64(ONE_PIXEL)]) }
    : { type, name: "a.bin", mimeType: "application/octet-stream", content: new Blob(["bytes"]) };
}

async function signs({ typing, react }: Adapter, talk: Talk): Promise<void> {
  await typing?.set(typing.usesAllowance ? await talk.spend() : talk.to, true, never);
  await typing?.set(talk.to, false, never);
  const { conversation, inReplyTo } = talk.to;
  for (const on of [true, false]) await react?.(conversation, required(inReplyTo, "inReplyTo").id, on, never);
}

async function sendsAndEdits(adapter: Adapter, talk: Talk): Promise<void> {
  const { buttons, idempotentForMs, allowance, streaming } = talk.capabilities;
  const to = await talk.spend();
  const message = outgoing("first", { buttons: buttons ? [{ label: "Yes", value: "v".repeat(64) }] : undefined });
  const { id } = await adapter.send(to, message, never);
  if (idempotentForMs || allowance?.idempotent) await adapter.send(to, { ...message, possibleRepeat: true }, never);
  assert.equal(talk.shown().length, 1, "one message, or its idempotent repeat, did not show exactly once");
  assert.match(talk.shown().join(), /^first/);
  if (streaming !== "edit" && !adapter.edit) return;
  const edit = required(adapter.edit, "edit").bind(adapter, talk.to, required(id, "the id of the message to edit"));
  await edit(outgoing("second"), never);
  await edit(outgoing("second"), never);
  assert.deepEqual(talk.shown(), ["second"]);
}

async function drafts(adapter: Adapter, talk: Talk): Promise<void> {
  if (talk.capabilities.streaming !== "native") return;
  const draft = required(adapter.draft, "draft");
  const before = talk.shown();
  const first = await talk.spend();
  const to = talk.to;
  const update = { id: 1, format: "markup" } as const;
  const opened = await draft.update(first, { ...update, text: "so", handle: undefined }, never);
  const handle = (await draft.update(to, { ...update, text: "so far", handle: opened }, never)) ?? opened;
  assert.equal(Boolean(handle), Boolean(draft.finish), "a draft has a handle if, and only if, it can be finished");
  if (!handle) return;
  const final = outgoing("so far so good");
  await draft.finish?.(to, handle, final, never);
  await draft.finish?.(to, handle, final, never);
  assert.deepEqual(talk.shown(), [...before, final.text]);
}

async function attaches(talk: Talk): Promise<void> {
  for (const type of Object.keys(talk.capabilities.media ?? {}) as MediaKind[]) {
    const before = talk.shown().length;
    await talk.send("", { attachment: attachmentOf(type) });
    assert.equal(talk.shown().length, before + 1, `an attachment of the kind ${type} did not show once`);
  }
}

async function holdsPastAllowance(adapter: Adapter, talk: Talk): Promise<void> {
  const { allowance } = talk.capabilities;
  if (!allowance) return;
  await talk.renew();
  for (let sequence = 1; sequence <= allowance.sends + ALLOWANCE_SLACK; sequence++) {
    try {
      await adapter.send({ ...talk.to, sequence }, outgoing(`part ${sequence}`), never);
    } catch (error) {
      if (sequence <= allowance.sends) throw error;
      return assert.equal((error as PlatformError).next, "hold", "a send past the allowance must say hold");
    }
  }
  assert.fail("the platform never refused a send past the declared allowance");
}

export const sendingRules: Rule[] = [
  {
    name: "a send gives the new message's id",
    needs: ["sentIds"],
    async run(scene) {
      const talk = await scene.converse();
      const [first, second] = [await talk.send("one"), await talk.send("two")];
      assert.match(first.id ?? "", /./, "the send gave no id");
      assert.notEqual(first.id, second.id);
    },
  },
  {
    name: "hostile text stays text",
    async run(scene) {
      const talk = await scene.converse();
      await staysText(talk, [talk.capabilities.dialect.text(HOSTILE)]);
    },
  },
  ...(Object.keys(CONSTRUCTS) as Construct[]).map(
    (construct): Rule => ({
      name: `hostile text stays text in ${construct}`,
      needs: [construct],
      async run(scene) {
        const talk = await scene.converse();
        const { dialect } = talk.capabilities;
        await staysText(talk, CONSTRUCTS[construct](dialect, dialect.text(HOSTILE)));
      },
    }),
  ),
  {
    name: "S2: a message at the declared limit is accepted",
    async run(scene) {
      const talk = await scene.converse();
      const { dialect, textLimit } = talk.capabilities;
      const sizeOf = (text: string): number =>
        SIZE_OF[textLimit.unit](textLimit.countsMarkup ? dialect.text(text) : text);
      const filler = FILLER[textLimit.unit];
      const most = filler.repeat(Math.min(1000, Math.floor(textLimit.size / sizeOf(filler))));
      const text = most + "a".repeat(textLimit.size - sizeOf(most));
      await talk.send(dialect.text(text));
      await talk.send(Array.from({ length: textLimit.styles ?? 1 }, () => dialect.bold("b")).join(" "));
      const [whole, styled] = talk.shown();
      assert.ok(whole === text, `${text.length} characters were sent, and ${whole?.length} others shown`);
      assert.match(styled ?? "", /^b( b)*$/);
    },
  },
  ...KINDS.map(
    ([kind, trait]): Rule => ({
      name: `what it declares for a ${kind} chat works`,
      needs: [trait],
      async run(scene) {
        const talk = await scene.converse(kind);
        await signs(scene.adapter, talk);
        await sendsAndEdits(scene.adapter, talk);
        await drafts(scene.adapter, talk);
        await attaches(talk);
        await holdsPastAllowance(scene.adapter, talk);
      },
    }),
  ),
];
