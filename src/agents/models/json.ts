/** What a server sent in place of a `T`: any field may be missing or null. */
export type Loose<T> = T extends (infer Item)[]
  ? (Loose<Item> | null)[]
  : T extends object
    ? { [Key in keyof T]?: Loose<T[Key]> | null }
    : T;

/** Undefined unless `text` is a JSON object or array. */
export function parseJson<T>(text: string): Loose<T> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return value && typeof value === "object" ? (value as Loose<T>) : undefined;
  } catch {
    return undefined;
  }
}

export const asText = (value: unknown): string => (typeof value === "string" ? value : "");

export const asCount = (value: unknown): number | undefined =>
  Number.isSafeInteger(value) && (value as number) > 0 ? (value as number) : undefined;

export const asFlag = (value: unknown): boolean | undefined => (typeof value === "boolean" ? value : undefined);

export const asList = <T>(value: T[] | null | undefined): T[] => (Array.isArray(value) ? value : []);

export const asTable = (value: unknown): Record<string, unknown> =>
  value && typeof value === "object" && !Array.isArray(value) ? (value as Record<string, unknown>) : {};
