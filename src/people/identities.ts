import type { Gateway } from "../gateway.ts";

export class Identities {
  constructor(readonly gateway: () => Gateway) {}

  async sweep(): Promise<void> {}
}
