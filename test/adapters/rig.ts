export { adapterRig, failure, never, outgoing, stoppedAfterEach } from "../../kit/index.ts";
