/** Stands for a value in a report: equal values give equal fingerprints, within one kind and under one key. */
export type Fingerprint = (kind: string, value: unknown) => string;

const HEX_DIGITS = 16;

export function randomKey(): string {
  return crypto.getRandomValues(new Uint8Array(32)).toBase64();
}

/** Keyed, since a plain hash of a short id or a common answer is undone by trying them all. */
export function fingerprintsUnder(key: string): Fingerprint {
  return (kind, value) =>
    new Bun.CryptoHasher("sha256", key)
      .update(JSON.stringify([kind, value]))
      .digest("hex")
      .slice(0, HEX_DIGITS);
}
