/** What adapters have in common. Whatever index.ts exports is loaded at every start, so these load on request. */
export function loadHelpers(): Promise<typeof import("./helpers/index.ts")> {
  return import("./helpers/index.ts");
}
