// No look-alikes, and as many as divide a byte evenly.
const ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789";

/** A code for people to type: five bits a character. */
export function randomCode(length: number): string {
  return Array.from(crypto.getRandomValues(new Uint8Array(length)), (byte) => ALPHABET[byte % ALPHABET.length]).join(
    "",
  );
}
