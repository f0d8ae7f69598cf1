// Writes the executable to the given path, or to dist/turnpike, just as a release would.
import { join, relative, resolve } from "node:path";
import { compile } from "./releases/compile.ts";

const outfile = resolve(process.argv[2] ?? join(import.meta.dir, "../dist/turnpike"));
await compile(outfile);
console.log(`Built ${process.argv[2] ?? relative(".", outfile)}`);
