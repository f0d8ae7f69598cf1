// Runs an operator's TypeScript file in this process. It is bundled and given to the VM rather than imported, since the
// module loader never forgets a file, remembers a syntax error after it is mended, and cannot end an endless loop.
import { statSync } from "node:fs";
import { createRequire, SourceMap } from "node:module";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type Module, SourceTextModule, SyntheticModule } from "node:vm";
import type { BunPlugin } from "bun";
import type { Clock } from "../contract/index.ts";
import { SECOND } from "../runtime/clock.ts";
import { codeOf, messageOf } from "../runtime/errors.ts";
import { finishesWithin } from "../runtime/signals.ts";
import { oneLine, shorten } from "../runtime/text.ts";

export type Exports = Record<string, unknown>;

/** The packages that a file gets from us, whether or not it has a node_modules. */
export type Provided = Record<string, () => Promise<object>>;

export const PROVIDED: Provided = {
  turnpike: async () => (await import("./external-packages.ts")).turnpike,
  "turnpike/helpers": () => import("../contract/helpers/index.ts"),
  zod: async () => (await import("./external-packages.ts")).zod,
};

const IMPORT_LIMIT_MS = 5 * SECOND;
/** What stack traces call the compiled file. */
const BUNDLE = "turnpike-bundle";

/** The message completes "the file ...". */
export class ModuleFault extends Error {
  constructor(
    message: string,
    readonly cure: string,
    readonly hung = false,
  ) {
    super(oneLine(shorten(message, 600)));
  }
}

export class ExternalModule {
  /** The operator's own files that it is made of, and those that it asks for in vain. */
  readonly files: Set<string>;
  /** Differs whenever one of its files does. */
  revision = "";
  #code = "";
  #map = "";

  constructor(
    readonly file: string,
    private readonly provided: Provided = PROVIDED,
  ) {
    this.files = new Set([file]);
  }

  /** Runs nothing. Throws only ModuleFault. */
  async compile(): Promise<void> {
    this.#checkIsFile();
    const noteFiles: BunPlugin = {
      name: "note files",
      setup: (build) => {
        build.onLoad({ filter: /./ }, ({ path }) => void (isOperators(path) && this.files.add(path)));
        build.onResolve({ filter: /^\..*\.\w+$/ }, ({ path, importer }) => {
          if (isOperators(importer)) this.files.add(resolve(dirname(importer), path));
          return undefined;
        });
        // `external` alone would also claim every path below a package's name.
        build.onResolve({ filter: /^(turnpike|zod)/ }, ({ path }) =>
          Object.hasOwn(this.provided, path) ? { path, external: true } : undefined,
        );
      },
    };
    const options = { target: "bun", sourcemap: "external", throw: false } as const;
    const { outputs, logs } = await Bun.build({ ...options, plugins: [noteFiles], entrypoints: [this.file] });
    const error = logs.find(({ level }) => level === "error");
    const bundle = outputs.find(({ kind }) => kind === "entry-point");
    if (error || !bundle) {
      const place = error?.position?.file ? ` at ${error.position.file}:${error.position.line}` : "";
      const cause = error?.message.replace(/\. Maybe you need to.*/, "");
      const cure = "Mend it. If it imports a package, install that beside it and restart Turnpike.";
      throw new ModuleFault(`does not compile${place}: ${cause}`, cure);
    }
    this.#code = await bundle.text();
    this.#map = (await bundle.sourcemap?.text()) ?? "";
    this.revision = Bun.CryptoHasher.hash("sha256", this.#code + this.#map, "hex");
  }

  /** Runs the compiled file and then `use`, which share the time limit. Throws only ModuleFault. */
  async run<T>(use: (exports: Exports) => T | Promise<T>, clock: Clock, limitMs = IMPORT_LIMIT_MS): Promise<T> {
    const cure = "Leave slow work to the adapter's own methods, such as listen.";
    const hang = new ModuleFault(`did not finish loading within ${limitMs / SECOND} s`, cure, true);
    const work = this.#evaluate(limitMs).then(use);
    if (!(await finishesWithin(clock, limitMs, work))) throw hang;
    return work.catch((error) => {
      if (error instanceof ModuleFault) throw error;
      if (codeOf(error) === "ERR_SCRIPT_EXECUTION_TIMEOUT") throw hang;
      throw new ModuleFault(`threw while loading${this.placeOf(error)}: ${messageOf(error)}`, "Mend it.");
    });
  }

  /** " at file:line" for the operator's code nearest to where an error was made, or nothing. */
  placeOf(error: unknown): string {
    const frames = String((error as Error | undefined)?.stack).split(`${BUNDLE}:`);
    const map = frames.length > 1 ? new SourceMap(JSON.parse(this.#map)) : undefined;
    for (const frame of frames.slice(1)) {
      const [line = 1, column = 1] = frame.split(":", 2).map((digits) => Number.parseInt(digits, 10) || 1);
      const entry = map?.findEntry(line - 1, column - 1);
      if (entry && "originalSource" in entry && isOperators(entry.originalSource))
        return ` at ${resolve(entry.originalSource)}:${entry.originalLine + 1}`;
    }
    return "";
  }

  #checkIsFile(): void {
    try {
      if (statSync(this.file).isFile()) return;
    } catch (error) {
      const cause = /^ENO(ENT|TDIR)$/.test(codeOf(error)) ? "does not exist" : `cannot be read (${codeOf(error)})`;
      throw new ModuleFault(cause, "Check the path.");
    }
    throw new ModuleFault("is not a regular file", "Name the adapter's TypeScript file.");
  }

  async #evaluate(limitMs: number): Promise<Exports> {
    const { file } = this;
    const link = async (name: string): Promise<Module> => asModule(await (this.provided[name]?.() ?? import(name)));
    const meta = { url: pathToFileURL(file).href, path: file, dir: dirname(file), env: process.env, main: false };
    const module = new SourceTextModule(`${this.#code}\n//# sourceURL=${BUNDLE}`, {
      initializeImportMeta: (target) =>
        Object.assign(target, meta, { dirname: meta.dir, filename: file, require: createRequire(file) }),
      importModuleDynamically: link,
    });
    await module.link(link);
    await module.evaluate({ timeout: limitMs });
    return module.namespace as Exports;
  }
}

function isOperators(path: string): boolean {
  return !/(^|[/\\])node_modules[/\\]/.test(path);
}

async function asModule(exports: object): Promise<Module> {
  const module = new SyntheticModule(Object.keys(exports), () => {
    for (const [name, value] of Object.entries(exports)) module.setExport(name, value);
  });
  await module.link(() => module);
  await module.evaluate();
  return module;
}
