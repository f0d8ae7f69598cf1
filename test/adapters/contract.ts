export { adapterContract, httpFaults } from "../../kit/index.ts";
