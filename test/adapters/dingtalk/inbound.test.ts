import { expect, test } from "bun:test";
import { failure, never, stoppedAfterEach } from "../../../kit/index.ts";
import { dingtalkRig, GROUP, MIRA } from "./rig.ts";

const keep = stoppedAfterEach();

test("A1: a staff id from another organisation is not taken for ours", async () => {
  const { hear } = await dingtalkRig(keep);
  const { event } = await hear({ group: GROUP, text: "hi", senderStaffId: MIRA, senderCorpId: "dingother" });
  expect(event.sender.id).toBe(`guest:$:LWCP_v1:$${MIRA}`);
});

test("a chat of an unknown type counts as a group", async () => {
  const { hear } = await dingtalkRig(keep);
  expect((await hear({ text: "hi", conversationType: "7" })).event.conversation.kind).toBe("group");
});

test.each([false, true])("G3: a quote names the earlier message by its event's id (group: %p)", async (inGroup) => {
  const { hear } = await dingtalkRig(keep);
  const group = inGroup ? GROUP : undefined;
  const first = await hear({ group, text: "7:40" });
  const replyTo = { isReplyMsg: true, repliedMsg: { msgId: first.message.msgId } };
  expect((await hear({ group, text: "right?", replyTo })).event.quote).toEqual({ id: first.event.id, parts: [] });
});

test.each(["1234", "plain words", '{"text":"plain words"}'])(
  "a quote whose content is %s keeps its words",
  async (content) => {
    const { hear } = await dingtalkRig(keep);
    const { event } = await hear({ text: "so?", replyTo: { repliedMsg: { msgType: "text", content } } });
    expect(event.quote.parts).toEqual([{ type: "text", text: content === "1234" ? content : "plain words" }]);
  },
);

test("a file is downloaded under the robot code that its message named", async () => {
  const { dt, adapter, hear } = await dingtalkRig(keep, {}, { robotCode: "dingrobot" });
  const { event } = await hear({ msgtype: "file", content: { downloadCode: dt.addFile("%PDF"), fileName: "a.pdf" } });
  expect(await new Response(await adapter.download(event.parts[0].source.reference, never)).text()).toBe("%PDF");
  expect(await failure(adapter.download("expired", never))).toMatchObject({ next: "fatal" });
});

test("a file is fetched only from DingTalk's storage, and by HTTPS", async () => {
  const fetched = [];
  const { dt, adapter } = await dingtalkRig(keep, {}, {}, (url) => {
    fetched.push(url);
    return new Response("bytes");
  });
  const download = (downloadUrl) => {
    dt.fail("download", { answer: { downloadUrl } });
    return adapter.download("code", never);
  };
  await download("http://files.oss.aliyuncs.com/a%2Fb?Signature=x");
  const error = await failure(download("https://aliyuncs.com.example.test/a?Signature=x"));
  expect(fetched).toEqual(["https://files.oss.aliyuncs.com/a%2Fb?Signature=x"]);
  expect(error).toMatchObject({ next: "fatal", message: "DingTalk keeps a file on aliyuncs.com.example.test" });
});

const folder = new URL("../../../fixtures/dingtalk/", import.meta.url);
test.each([...new Bun.Glob("*.json").scanSync(Bun.fileURLToPath(folder))])(
  "the fixture %s is translated",
  async (name) => {
    const { payload, events } = await Bun.file(new URL(name, folder)).json();
    expect((await dingtalkRig(keep)).adapter.translate(payload)).toStrictEqual(events);
  },
);
