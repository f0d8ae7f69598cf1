// Writes the executable to the given path, or to dist/turnpike. Splitting keeps code that is never imported out of memory.
import { join, relative, resolve } from "node:path";

const root = join(import.meta.dir, "..");
const outfile = resolve(process.argv[2] ?? join(root, "dist/turnpike"));
await Bun.build({
  entrypoints: ["src/main.ts", "src/hooks/worker.ts"].map((path) => join(root, path)),
  compile: {
    outfile,
    // An executable that read .env or ran bunfig.toml preloads would obey whatever folder it is started in.
    autoloadDotenv: false,
    autoloadBunfig: false,
    // Code must be ten times as hot before it is compiled. Otherwise starting alone pages in the optimising compiler.
    jitPolicy: 10,
  },
  minify: true,
  bytecode: true,
  format: "esm",
  splitting: true,
  sourcemap: "linked",
});
console.log(`Built ${process.argv[2] ?? relative(".", outfile)}`);
