import { expect, onTestFinished, test } from "bun:test";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { constants, deflateRawSync } from "node:zlib";
import { Extractor } from "../../../src/media/extract/extractor.ts";
import { fakeClock, until } from "../../support/clock.ts";
import { docx, jobs, latin1, paragraph, pdf, png, sheet, shown, workbook } from "./samples.ts";

const MIB = 1024 * 1024;
const SLOW_MACHINE_MS = 60_000;
const job = jobs();
const never = new AbortController().signal;
const onLinux = test.if(process.platform === "linux");

function start() {
  const clock = fakeClock();
  const extractor = new Extractor(clock);
  onTestFinished(() => extractor.close());
  return { clock, extractor };
}

/** A page that inflates to two gibibytes, in one synchronous loop. */
const block = deflateRawSync(Buffer.alloc(MIB, " "), { finishFlush: constants.Z_FULL_FLUSH });
const bomb = pdf([Buffer.concat([latin1("\x78\x9c"), ...Array(2048).fill(block), latin1("\x03\0")])]);

/** A job that never ends, since nobody reads the pipe that its output is. */
function stuck() {
  const given = job("Hello");
  Bun.spawnSync(["mkfifo", given.output]);
  return given;
}

const proc = (pid, file) => {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return "";
  }
};
const isRunning = (pid) => proc(pid, "cmdline") !== "";
/** Waits until the child of `parent` has its job. */
const childOf = (parent) =>
  until(() =>
    readdirSync("/proc").find(
      (pid) =>
        proc(pid, "status").includes(`\nPPid:\t${parent}\n`) &&
        proc(pid, "cmdline").endsWith("\0extract\0") &&
        proc(pid, "stat").split(" ")[18] === "10",
    ),
  );

test(
  "endless expansion is stopped by the memory limit, and the next job works",
  async () => {
    const { extractor, clock } = start();
    const first = job(bomb, "a.pdf", { extract_memory_bytes: 160 * MIB });
    const second = job(pdf([shown("(Hello)")]));
    const [refused, read] = await Promise.all([extractor.run(first, never), extractor.run(second, never)]);
    expect(refused).toEqual({
      kind: "file",
      mimeType: "application/pdf",
      reading: { as: "nothing", failure: "too-complex", detail: expect.stringContaining("extract_memory_bytes") },
    });
    expect(existsSync(first.output)).toBe(false);
    expect(read).toMatchObject({ reading: { as: "document" }, outputType: "text/plain" });
    expect(readFileSync(second.output, "utf8")).toBe("[Page 1 of 1]\nHello\n");
    expect(clock.pending()).toEqual([]);
  },
  SLOW_MACHINE_MS,
);

test(
  "the time limit ends a job, and waiting does not count towards it",
  async () => {
    const { extractor, clock } = start();
    const first = extractor.run(stuck(), never);
    const second = extractor.run(job("Hello", "a.txt", { extract_seconds: 5 }), never);
    expect(clock.pending()).toEqual([30_000]);
    await clock.advance(30_000);
    expect((await first).reading).toMatchObject({
      failure: "too-complex",
      detail: expect.stringContaining("extract_seconds"),
    });
    expect((await second).reading).toEqual({ as: "document", textBytes: 5 });
  },
  SLOW_MACHINE_MS,
);

test(
  "a waiting job and a running one both end with their signal's reason",
  async () => {
    const { extractor, clock } = start();
    const [running, waiting] = [new AbortController(), new AbortController()];
    const outcomes = [running, waiting].map(({ signal }) => extractor.run(stuck(), signal).catch((reason) => reason));
    const last = extractor.run(job("Hello", "a.txt", { extract_seconds: 5 }), never);
    waiting.abort("no longer wanted");
    expect(await outcomes[1]).toBe("no longer wanted");
    expect(clock.pending()).toEqual([30_000]);
    running.abort("stopped");
    expect(await outcomes[0]).toBe("stopped");
    expect((await last).reading.as).toBe("document");
  },
  SLOW_MACHINE_MS,
);

onLinux(
  "the child has a low priority and none of the environment, and closing ends it",
  async () => {
    const { extractor } = start();
    const outcomes = [stuck(), stuck()].map((given) => extractor.run(given, never).catch((error) => error.name));
    const child = await childOf(process.pid);
    expect(
      proc(child, "environ")
        .match(/\w+(?==)/g)
        .sort(),
    ).toEqual(["BUN_JSC_forceRAMSize", "DO_NOT_TRACK"]);
    extractor.close();
    expect(await Promise.all(outcomes)).toEqual(["AbortError", "AbortError"]);
    expect(isRunning(child)).toBe(false);
  },
  SLOW_MACHINE_MS,
);

onLinux(
  "a blocked child does not outlive a parent that is killed",
  async () => {
    const source = join(import.meta.dir, "../../../src");
    const script = `
    import { Extractor } from ${JSON.stringify(join(source, "media/extract/extractor.ts"))};
    import { systemClock } from ${JSON.stringify(join(source, "runtime/clock.ts"))};
    await new Extractor(systemClock).run(${JSON.stringify(stuck())}, new AbortController().signal);`;
    const parent = Bun.spawn([process.execPath, "-e", script]);
    const child = await childOf(parent.pid).finally(() => parent.kill("SIGKILL"));
    await until(() => !isRunning(child));
    expect(isRunning(child)).toBe(false);
  },
  SLOW_MACHINE_MS,
);

test("the server's side loads no parser", async () => {
  const entry = join(import.meta.dir, "../../../src/media/extract/extractor.ts");
  const { metafile } = await Bun.build({ entrypoints: [entry], target: "bun", metafile: true });
  const inputs = Object.keys(metafile.inputs);
  expect(inputs).toContainEqual(expect.stringContaining("job.ts"));
  expect(inputs.filter((path) => path.includes("node_modules"))).toEqual([]);
});

test(
  "every parser works bundled, with no package to be found on disk",
  async () => {
    const samples = [
      pdf([shown("(Hello)")]),
      docx(paragraph("Hello")),
      workbook({ S: sheet([[1]]) }),
      png(1, 1, () => [0, 0, 0, 255]),
    ];
    const given = samples.map((content) => job(content));
    const outdir = `${given[0].input}-bundle`;
    const entry = join(import.meta.dir, "../../../src/media/extract/read.ts");
    await Bun.$`${process.execPath} build ${entry} --target=bun --splitting --outdir=${outdir}`.quiet();
    const script = `const { read } = await import("./read.js");
    for (const job of ${JSON.stringify(given)}) console.log((await read(job)).reading.as);`;
    const printed = await Bun.$`${process.execPath} --no-install -e ${script}`.cwd(outdir).text();
    expect(printed).toBe("document\ndocument\ndocument\nimage\n");
  },
  SLOW_MACHINE_MS,
);
