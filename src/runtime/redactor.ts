export const MASK = "********";

// Servers that need no key document these as stand-ins. Masking them would garble ordinary words.
const STAND_INS = new Set(["none", "empty", "ollama", "lm-studio"]);
const SHORTEST_SECRET = 4;

/** Remembers every secret that the process has seen, and masks them in text that is about to be shown or stored. */
export class Redactor {
  #spellings: string[] = [];

  add(secret: string): void {
    if (secret.length < SHORTEST_SECRET || STAND_INS.has(secret.toLowerCase())) return;
    const spellings = [secret, encodeURIComponent(secret.toWellFormed()), JSON.stringify(secret).slice(1, -1)];
    // Longest first, or a secret inside another would leave the rest of that one showing.
    this.#spellings = [...new Set([...this.#spellings, ...spellings])].sort((a, b) => b.length - a.length);
  }

  redact(text: string): string {
    return this.#spellings.reduce((masked, spelling) => masked.replaceAll(spelling, MASK), text);
  }
}
