import { native as definition } from "../../../adapters/native/definition.ts";
import { adapterContract } from "../../../kit/index.ts";
import harnesses from "./harness.ts";

for (const harness of harnesses) adapterContract(harness.name, { ...harness, definition });
