import { expect, onTestFinished, test } from "bun:test";
import { loopback } from "../simulators/loopback.ts";
import { until } from "../support/clock.ts";
import { inline, mediaRig, reference } from "./support.ts";

const OGG = Buffer.concat([Buffer.from("OggS"), Buffer.alloc(24), Buffer.from("OpusHead"), Buffer.alloc(200)]);
const voice = inline(OGG, { type: "audio", name: "mislabelled.mp3" });
const unheard = (detail) => [{ as: "nothing", failure: "not-heard", detail: expect.stringContaining(detail) }];

/** Takes what OpenAI's endpoint takes: a multipart form with a model and a file of a known extension. */
function transcriber(settings = {}, path = "/v1") {
  const heard = { requests: [], answer: { status: 200, body: '{"text":" 你好 "}' }, fault: undefined };
  const server = loopback(async ({ url, headers, body, answer }) => {
    if (url.pathname !== "/v1/audio/transcriptions") return answer({ status: 404 });
    if (!headers["content-length"]) return answer({ status: 411 });
    const form = Object.fromEntries(await new Response(body, { headers }).formData());
    if (!form.model || !/\.(flac|mp3|mp4|mpeg|mpga|m4a|ogg|wav|webm)$/.test(form.file.name))
      return answer({ status: 400 });
    heard.requests.push({ ...form, file: Buffer.from(await form.file.bytes()), name: form.file.name, headers });
    answer(heard.answer, heard.fault);
  });
  onTestFinished(server.down);
  const rig = mediaRig({ settings: { transcription: { base_url: server.url + path, ...settings } } });
  return { rig, heard, server };
}

test("F4: the platform's transcript needs no download, and without one or a transcriber the cause is given", async () => {
  const rig = mediaRig();
  expect(
    await rig.readings(reference("a", { type: "audio", transcript: "hi" }), { ...voice, transcript: " " }),
  ).toMatchObject([
    { as: "speech", text: "hi" },
    { as: "nothing", failure: "no-transcriber" },
  ]);
  expect(rig.downloads).toEqual([]);
});

test("F4: a keyless local transcriber gets the recording under its true extension, once", async () => {
  const { rig, heard } = transcriber({}, "");
  const message = await rig.arrive([voice]);
  expect(await rig.read(message)).toMatchObject([{ kind: "audio", reading: { as: "speech", text: "你好" } }]);
  await rig.restart();
  expect(await rig.read(message)).toMatchObject([{ reading: { text: "你好" } }]);
  expect(heard.requests).toMatchObject([{ model: "whisper-1", name: "voice.ogg", file: OGG }]);
  expect(heard.requests[0].headers.authorization).toBeUndefined();
  expect(rig.logs).toEqual(["media: audio 236 B"]);
});

test("F4: the key and the language are sent, and an unresolved key sends nothing", async () => {
  const { rig, heard } = transcriber({ api_key: "sesame", language: "zh" });
  await rig.readings(voice);
  rig.config().transcription.fault = { file: "config.toml", key: "transcription.api_key", message: "is not set" };
  expect(await rig.readings(voice)).toEqual(unheard("transcription.api_key is not set"));
  expect(heard.requests).toMatchObject([{ language: "zh", headers: { authorization: "Bearer sesame" } }]);
});

test.each([
  [200, '{"text":" "}', "heard no words"],
  [200, "<html>", "did not answer with JSON"],
  [401, "wrong key", "HTTP 401"],
])("F4: the answer %d %s is not heard", async (status, body, detail) => {
  const { rig, heard } = transcriber();
  heard.answer = { status, body };
  expect(await rig.readings(voice)).toEqual(unheard(detail));
});

test("F4: a transcriber that hangs or is down is not heard", async () => {
  const { rig, heard, server } = transcriber();
  heard.fault = "hang";
  const reading = rig.readings(voice);
  await until(() => heard.requests.length);
  await rig.clock.advance(300_000);
  expect(await reading).toEqual(unheard("transcription.timeout_seconds"));
  heard.fault = "reset";
  expect(await rig.readings(voice)).toEqual(unheard(`${new URL(server.url).host} cannot be reached`));
});
