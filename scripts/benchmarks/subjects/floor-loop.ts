// The least that a Bun program can do to answer Telegram from a model. It stores nothing and retries no send.
const { BOT_URL, MODEL_URL } = process.env;

const post = (url, body) =>
  fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });

async function answer({ chat, text }) {
  const request = { model: "tiny", stream: true, messages: [{ role: "user", content: text }] };
  const events = await (await post(`${MODEL_URL}/chat/completions`, request)).text();
  const deltas = events
    .split("\n")
    .filter((line) => line.startsWith("data: {"))
    .map((line) => JSON.parse(line.slice("data: ".length)).choices[0].delta.content ?? "");
  await (await post(`${BOT_URL}/sendMessage`, { chat_id: chat.id, text: deltas.join("") })).text();
}

for (let offset = 0; ;) {
  const { result } = await (await post(`${BOT_URL}/getUpdates`, { offset, timeout: 30 })).json();
  for (const { update_id, message } of result) {
    offset = update_id + 1;
    answer(message).catch(console.error);
  }
}
