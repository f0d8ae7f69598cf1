import type { Gateway } from "../gateway.ts";
import type { Turn } from "../turn/turn.ts";

/** Runs in the commit that ends any turn, once its row and its history are written. */
export function auditMemory(_gateway: Gateway, _turn: Turn): void {}
