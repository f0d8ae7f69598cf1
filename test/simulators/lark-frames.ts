// The long connection's proto2 `Frame`, written out so that it shares nothing with the SDK's codec.

function varint(value) {
  const bytes = [];
  let rest = value;
  for (; rest > 127; rest = Math.floor(rest / 128)) bytes.push((rest % 128) | 128);
  return Buffer.from([...bytes, rest]);
}

const numberField = (number, value) => Buffer.concat([varint(number << 3), varint(value)]);

function bytesField(number, value) {
  const bytes = Buffer.from(value);
  return Buffer.concat([varint((number << 3) | 2), varint(bytes.length), bytes]);
}

function fieldsOf(bytes) {
  let at = 0;
  function readVarint() {
    let value = 0;
    for (let weight = 1; ; weight *= 128) {
      if (at >= bytes.length) throw new Error("The frame is cut off");
      value += (bytes[at] & 127) * weight;
      if (bytes[at++] < 128) return value;
    }
  }
  const fields = [];
  while (at < bytes.length) {
    const tag = readVarint();
    const value = readVarint();
    fields.push([tag >> 3, (tag & 7) === 2 ? bytes.subarray(at, at + value) : value]);
    if ((tag & 7) === 2) at += value;
  }
  return fields;
}

export function encodeFrame({ seq = 0, log = 0, service, method, headers, payload }) {
  const header = ([key, value]) => bytesField(5, Buffer.concat([bytesField(1, key), bytesField(2, String(value))]));
  return Buffer.concat([
    ...[seq, log, service, method].map((value, index) => numberField(index + 1, value)),
    ...Object.entries(headers).map(header),
    bytesField(8, payload),
  ]);
}

export function decodeFrame(bytes) {
  const fields = fieldsOf(bytes);
  const byNumber = new Map(fields);
  if (![1, 2, 3, 4].every((number) => byNumber.has(number))) throw new Error("A required field is missing");
  const headers = fields
    .filter(([number]) => number === 5)
    .map(([, pair]) => fieldsOf(pair).map(([, part]) => `${part}`));
  return {
    seq: byNumber.get(1),
    service: byNumber.get(3),
    method: byNumber.get(4),
    headers: Object.fromEntries(headers),
    payload: String(byNumber.get(8) ?? ""),
  };
}
