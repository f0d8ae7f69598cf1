// Writes dist/turnpike. Splitting keeps code that is never imported out of memory.
import { join } from "node:path";

const root = join(import.meta.dir, "..");
await Bun.build({
  entrypoints: [join(root, "src/main.ts")],
  // An executable that read .env or ran bunfig.toml preloads would obey whatever folder it is started in.
  compile: { outfile: join(root, "dist/turnpike"), autoloadDotenv: false, autoloadBunfig: false },
  minify: true,
  bytecode: true,
  format: "esm",
  splitting: true,
  sourcemap: "linked",
});
console.log("Built dist/turnpike");
