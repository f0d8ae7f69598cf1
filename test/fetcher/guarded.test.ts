import { expect, test } from "bun:test";
import { isPublicAddress } from "../../src/fetcher/addresses.ts";
import { GuardedFetcher } from "../../src/fetcher/guarded.ts";
import { fakeClock, until } from "../support/clock.ts";
import { never, site, stalled } from "./support.ts";

const limits = { maxBytes: 1000, timeoutMs: 15_000, maxRedirects: 2, signal: never };
const redirect = (location) => new Response(null, { status: 302, headers: { location } });
const read = async (fetcher, url, more = {}) => (await fetcher.fetch(url, { ...limits, ...more })).body.text();
const failure = (work) => work.then(() => "no failure").catch((error) => error.message);

/** The real address check, over a transport that only records: nothing here can open a connection. */
function offline(resolve = () => ["93.184.216.34"], respond = () => new Response("ok")) {
  const calls = [];
  const transport = async (url, init) => {
    calls.push({ url: url.href, ...init });
    return respond(url);
  };
  const clock = fakeClock();
  return { calls, clock, fetcher: new GuardedFetcher({ clock, resolve: async (name) => resolve(name), transport }) };
}

test("only public unicast addresses pass, also inside IPv6", () => {
  const refused = `0.0.0.0 0.1.2.3 127.0.0.1 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 198.18.0.1 192.0.2.1
    224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 2001:db8::1 2001::1 ::7f00:1
    ::ffff:127.0.0.1 ::ffff:a00:1 ::ffff:0:a00:1 64:ff9b::a00:1 64:ff9b:1::1 2002:c0a8:101::1 0x7f.1 nonsense`;
  const passed = "93.184.216.34 172.32.0.1 2606:4700::1111 ::ffff:93.184.216.34 64:ff9b::5db8:d822 2002:5db8:d822::1";
  expect(refused.split(/\s+/).filter(isPublicAddress)).toEqual([]);
  expect(passed.split(" ").filter(isPublicAddress)).toEqual(passed.split(" "));
});

test.each(["127.1", "2130706433", "0x7f000001", "0177.0.0.1", "１２７。０。０。１", "0", "[::1]", "[::ffff:10.0.0.1]"])(
  "the spelling %s is refused before any request",
  async (host) => {
    const { fetcher, calls } = offline();
    expect(await failure(read(fetcher, `http://${host}/`))).toEndWith("is not a public address");
    expect(calls).toEqual([]);
  },
);

test.each([
  ["file:///note.txt", "the address is not an http:// or https:// URL"],
  ["data:,hi", "the address is not an http:// or https:// URL"],
  ["site.test", "the address is not an http:// or https:// URL"],
  ["https://mira:sesame@site.test/", "the address holds a user name or password"],
  ["http://10.0.0.1/a?token=sesame", "10.0.0.1 is not a public address"],
])("%s is refused, at once and as a redirect", async (url, message) => {
  const { fetcher, calls } = offline(undefined, () => redirect(url.replace(/^site/, "ftp://site")));
  expect(await failure(read(fetcher, url))).toBe(message);
  expect(await failure(read(fetcher, "http://site.test/"))).toEndWith(message.replace("the address", ""));
  expect(calls.map(({ url }) => url)).toEqual(["http://93.184.216.34/"]);
});

test("one private address among a name's refuses it", async () => {
  const { fetcher, calls } = offline(() => ["93.184.216.34", "10.0.0.1"]);
  expect(await failure(read(fetcher, "https://site.test/"))).toBe("site.test is not a public address");
  expect(calls).toEqual([]);
});

test("the checked address is pinned, and a redirect to the same name is checked again", async () => {
  const answers = [["2606:4700::1111"], ["10.0.0.1"]];
  const { fetcher, calls } = offline(
    () => answers.shift(),
    () => redirect("/next"),
  );
  expect(await failure(read(fetcher, "https://site.test:8443//a?b#c"))).toBe("site.test:8443 is not a public address");
  expect(calls).toMatchObject([
    {
      url: "https://[2606:4700::1111]:8443//a?b",
      headers: { host: "site.test:8443" },
      tls: { serverName: "site.test" },
      proxy: false,
      redirect: "manual",
    },
  ]);
});

test("each address is tried, IPv4 first, and the error keeps the URL to itself", async () => {
  const { fetcher, calls, clock } = offline(
    () => ["2606:4700::1111", "93.184.216.34"],
    (url) => Promise.reject(Object.assign(new Error(url.href), { code: "ECONNREFUSED" })),
  );
  expect(await failure(read(fetcher, "http://site.test/sesame"))).toBe("cannot reach site.test (ECONNREFUSED)");
  expect(calls.map(({ url }) => new URL(url).host)).toEqual(["93.184.216.34", "[2606:4700::1111]"]);
  expect(clock.pending()).toEqual([]);
});

test("a page arrives under its own host name, through redirects, and leaves no timer", async () => {
  const { url, fetcher, requests, clock } = site((path) =>
    path === "/old" ? redirect("new") : new Response("hello", { headers: { "content-type": "text/plain" } }),
  );
  const page = await fetcher.fetch(`${url}/old`, limits);
  expect([page.url, page.contentType, await page.body.text()]).toEqual([`${url}/new`, "text/plain", "hello"]);
  expect(requests[1].host).toBe(new URL(url).host);
  expect(clock.pending()).toEqual([]);
});

test("redirects, statuses, types and unknown names fail with their cause", async () => {
  const { url, fetcher, requests } = site((path) => {
    if (path === "/loop") return redirect("/loop");
    return new Response("x", { status: path === "/gone" ? 404 : 200, headers: { "content-type": "image/png" } });
  });
  expect(await failure(read(fetcher, `${url}/loop`))).toEndWith("redirects more than 2 times");
  expect(requests).toHaveLength(3);
  expect(await failure(read(fetcher, `${url}/gone`))).toEndWith("answered with HTTP 404");
  expect(await failure(read(fetcher, url, { accept: () => false }))).toEndWith("sent image/png, which is not read");
  expect(await failure(read(fetcher, "http://other.test/"))).toBe("the name other.test was not found");
});

test("F2: size is capped as declared, while reading and after decompression", async () => {
  const { url, fetcher } = site((path) => {
    if (path === "/endless") return new Response(stalled("x".repeat(1001)));
    if (path !== "/packed") return new Response("x".repeat(Number(path.slice(1))));
    return new Response(Bun.gzipSync("x".repeat(200_000)), { headers: { "content-encoding": "gzip" } });
  });
  expect(await read(fetcher, `${url}/1000`)).toHaveLength(1000);
  expect(await failure(fetcher.fetch(`${url}/1001`, limits))).toEndWith("sends more than 1000 bytes");
  for (const path of ["/endless", "/packed"]) {
    expect(await failure(read(fetcher, url + path))).toEndWith("sends more than 1000 bytes");
    expect(await read(fetcher, url + path, { cut: true })).toHaveLength(1000);
  }
});

test("the deadline covers the look-up and the body, and closes the connection", async () => {
  const silent = offline(() => new Promise(() => {}));
  const lookingUp = failure(read(silent.fetcher, "http://site.test/"));
  await silent.clock.advance(15_000);
  expect(await lookingUp).toBe("site.test took longer than 15 s");

  let closed = false;
  const { url, fetcher, clock } = site(() => new Response(stalled("x", () => (closed = true))));
  const reading = failure((await fetcher.fetch(url, limits)).body.text());
  await clock.advance(15_000);
  expect(await reading).toEndWith("took longer than 15 s");
  await until(() => closed);
});

test("the caller's signal ends a fetch with its own reason", async () => {
  const { url, fetcher, requests, clock } = site(() => new Promise(() => {}));
  const stop = new AbortController();
  const reading = failure(read(fetcher, url, { signal: stop.signal }));
  await until(() => requests.length);
  stop.abort(new Error("stopped"));
  expect(await reading).toBe("stopped");
  expect(clock.pending()).toEqual([]);
});
