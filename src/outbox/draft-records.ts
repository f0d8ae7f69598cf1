import type { Store } from "../store/store.ts";
import type { OpenDraft } from "./deliveries.ts";

/** A draft as it is stored. Without a handle, the platform may or may not have shown it. */
export interface DraftRecord {
  mode: OpenDraft["mode"];
  handle: string | null;
}

export function storedDraft(store: Store, turn: number): DraftRecord | undefined {
  return store.get<DraftRecord>("SELECT mode, handle FROM drafts WHERE turn = ?", turn);
}

export function forgetDraft(store: Store, turn: number): void {
  store.run("DELETE FROM drafts WHERE turn = ?", turn);
}
