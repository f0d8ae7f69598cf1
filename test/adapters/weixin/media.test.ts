import { expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { failure, never, outgoing } from "../../../kit/index.ts";
import { MIRA } from "../../simulators/weixin.ts";
import { answering, weixinRigs } from "./rig.ts";

const { build, connected, simulate } = weixinRigs();
const KEY = "00112233445566778899aabbccddeeff";
const CIPHERTEXT = Uint8Array.fromHex("a83712a18d4711874aa2982be4ba36e1");
const ALWAYS = { times: Number.POSITIVE_INFINITY };
const file = (media) => ({ type: 4, file_item: { media } });
const attached = (bytes, type = "file", mimeType = "application/pdf") =>
  outgoing("", { attachment: { type, mimeType, name: "报告.bin", content: new Blob([bytes]) } });

function open(adapter, item) {
  const [{ parts }] = adapter.translate({ from_user_id: MIRA, item_list: [item] });
  return adapter.download(parts[0].source.reference, never);
}
const fetched = async (adapter, item) => Buffer.from(await new Response(await open(adapter, item)).bytes());

test.each([
  [file({ encrypt_query_param: "p", aes_key: "ABEiM0RVZneImaq7zN3u/w==" })],
  [file({ encrypt_query_param: "p", aes_key: "MDAxMTIyMzM0NDU1NjY3Nzg4OTlhYWJiY2NkZGVlZmY=" })],
  [{ type: 2, image_item: { aeskey: KEY, media: { encrypt_query_param: "p", aes_key: btoa("another 16 bytes") } } }],
])("the test vector is decrypted with each form of key: %#", async (item) => {
  const { adapter } = await build({ fetch: async () => new Response(CIPHERTEXT) });
  expect(String(await fetched(adapter, item))).toBe("hello turnpike");
});

test("a download yields its first bytes before its last have come", async () => {
  const body = new ReadableStream({ start: (input) => input.enqueue(Buffer.concat([CIPHERTEXT, CIPHERTEXT])) });
  const { adapter } = await build({ fetch: async () => new Response(body) });
  const reader = (await open(adapter, file({ encrypt_query_param: "p", aes_key: btoa(KEY) }))).getReader();
  expect(String((await reader.read()).value)).toStartWith("hello turnpike");
  await reader.cancel();
});

test.each([true, false])("files of any length go both ways, with full URLs: %p", async (fullUrls) => {
  const { wx, adapter, hear } = await connected({ switches: { fullUrls } });
  const to = answering(await hear());
  for (const size of [0, 1, 15, 16, 17, 1_000_003]) {
    const bytes = randomBytes(size);
    expect((await fetched(adapter, file(wx.cdn.keep(bytes)))).equals(bytes)).toBe(true);
    await adapter.send(to, attached(bytes), never);
    expect(wx.messages().at(-1).bytes.equals(bytes)).toBe(true);
  }
  expect(wx.messages()[0].name).toBe("报告.bin");
  expect(new Set(wx.callsTo("getuploadurl").map(({ aeskey }) => aeskey)).size).toBe(6);
});

test("what WeChat would not show as itself goes as a file", async () => {
  const { wx, adapter, hear } = await connected();
  const to = answering(await hear());
  for (const mimeType of ["image/png", "image/svg+xml", "video/mp4", "video/webm", "audio/mpeg"])
    await adapter.send(to, attached("bytes", mimeType.split("/")[0], mimeType), never);
  expect(wx.messages().map(({ kind }) => kind)).toEqual(["image", "file", "video", "file", "file"]);
});

test("F2: only an image may come without a key, and a bad key or a lost file is final", async () => {
  const { wx, adapter } = await build();
  const plain = wx.cdn.keep(Buffer.from("pixels"), { keyAs: "none" });
  expect(String(await fetched(adapter, { type: 2, image_item: { media: plain } }))).toBe("pixels");
  const media = wx.cdn.keep(Buffer.from("words"), { key: Buffer.alloc(16) });
  const broken = [
    file(plain),
    file(undefined),
    { type: 2, image_item: { media: { ...media, aes_key: btoa("short") } } },
    file({ ...media, aes_key: btoa(KEY) }),
    file({ aes_key: media.aes_key, encrypt_query_param: "gone" }),
  ];
  for (const item of broken) expect(await failure(fetched(adapter, item))).toMatchObject({ next: "fatal" });
  for (const fault of [{ status: 503 }, "reset"]) {
    const mend = wx.cdn.fail("download", fault, ALWAYS);
    expect(await failure(fetched(adapter, file(media)))).toMatchObject({ next: "retry" });
    mend();
  }
});

test("no request goes to a server that is not trusted, whoever names it", async () => {
  const { wx, adapter, hear } = await connected();
  const stranger = simulate().cdn;
  const media = wx.cdn.keep(Buffer.from("words"));
  const full_url = `${stranger.url}/download`;
  const refused = { next: "fatal", message: expect.stringContaining("not trusted") };

  expect(String(await fetched(adapter, file({ ...media, full_url })))).toBe("words");
  expect(await failure(fetched(adapter, file({ aes_key: media.aes_key, full_url })))).toMatchObject(refused);
  wx.cdn.fail("download", { status: 302, headers: { location: full_url } });
  expect(await failure(fetched(adapter, file(media)))).toMatchObject(refused);
  wx.fail("getuploadurl", { json: { upload_full_url: `${stranger.url}/upload` } });
  expect(await failure(adapter.send(answering(await hear()), attached("x"), never))).toMatchObject(refused);
  expect(stranger.requests).toEqual([]);
});

test("a trusted redirect is followed, but not in a circle", async () => {
  const { wx, adapter } = await build();
  const media = wx.cdn.keep(Buffer.from("words"));
  const redirect = { status: 302, headers: { location: media.full_url } };
  wx.cdn.fail("download", redirect);
  expect(String(await fetched(adapter, file(media)))).toBe("words");
  wx.cdn.fail("download", redirect, ALWAYS);
  expect(await failure(fetched(adapter, file(media)))).toMatchObject({ next: "fatal" });
});

test.each([
  [{ status: 500 }, ["retry", "retry", "fatal"]],
  [{ status: 200 }, ["retry", "retry", "fatal"]],
  ["reset", ["retry", "retry", "fatal"]],
  [{ status: 413 }, ["fatal"]],
])("an upload that gets %j says %j, and nothing is sent", async (fault, expected) => {
  const { wx, adapter, hear } = await connected();
  const [to, message] = [answering(await hear()), attached("bytes")];
  wx.cdn.fail("upload", fault, ALWAYS);
  for (const next of expected) expect(await failure(adapter.send(to, message, never))).toMatchObject({ next });
  expect(wx.callsTo("sendmessage")).toEqual([]);
});
