import type { RefObject } from "preact";
import { useEffect } from "preact/hooks";

const HOLDERS = "li, form, article, section, dialog";

/**
 * A browser drops the focus when its control is removed, and a screen reader then starts over at the top. This moves
 * it to the nearest part of the page that is left, or else to `fallback`.
 */
export function useFocusKeeper(fallback: RefObject<HTMLElement | null>): void {
  useEffect(() => {
    let path: HTMLElement[] = [];
    const life = new AbortController();
    const options = { signal: life.signal };
    const remember = (event: Event): void => {
      path = event.composedPath().filter((node) => node instanceof HTMLElement);
    };
    // Whoever clicks on nothing has given the focus up.
    const forget = (): void => {
      path = [];
    };
    document.addEventListener("focusin", remember, options);
    document.addEventListener("pointerdown", forget, options);

    const observer = new MutationObserver(() => {
      if (path[0]?.isConnected !== false || document.activeElement !== document.body) return;
      const holder = path.find((element) => element.isConnected && element.matches(HOLDERS));
      if (holder) holder.tabIndex = -1;
      (holder ?? fallback.current)?.focus({ preventScroll: true });
    });
    observer.observe(document.body, { childList: true, subtree: true });
    return () => {
      life.abort();
      observer.disconnect();
    };
  }, []);
}
