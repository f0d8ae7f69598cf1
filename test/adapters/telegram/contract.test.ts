import { telegram as definition } from "../../../adapters/telegram/definition.ts";
import { adapterContract } from "../../../kit/index.ts";
import harnesses from "./harness.ts";

for (const harness of harnesses) adapterContract(harness.name, { ...harness, definition });
