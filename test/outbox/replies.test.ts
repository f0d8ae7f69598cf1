import { expect, test } from "bun:test";
import { asSendable } from "../../src/outbox/replies.ts";

const image = { type: "image", name: "a.png", mimeType: "image/png", content: new Blob(["0123456789"]) };

test.each([
  [{ image: 10, file: 100 }, "image"],
  [{ image: 9, file: 100 }, "file"],
  [{ file: 100 }, "file"],
  [{ image: 9 }, "image"],
])("F2: where the limits are %j, an image of 10 bytes goes as %p", (media, type) => {
  expect(asSendable(image, media).type).toBe(type);
});
