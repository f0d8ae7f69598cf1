/** The JSON of each server-sent event, however the text was cut on its way. */
export async function* eventsOf<Event>(reader: ReadableStreamDefaultReader<string>): AsyncGenerator<Event> {
  let rest = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = read.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
  }
}
