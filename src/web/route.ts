import { useEffect, useState } from "preact/hooks";

export interface Route {
  page: string;
  query: URLSearchParams;
}

export function parseRoute(hash: string): Route {
  const [, page = "", query] = /^#\/([^?]*)\??(.*)$/.exec(hash) ?? [];
  return { page, query: new URLSearchParams(query) };
}

export function hrefOf(page: string, query: Record<string, string | undefined> = {}): string {
  const given = Object.entries(query).flatMap(([key, value]) => (value ? [[key, value]] : []));
  return `#/${page}${given.length > 0 ? `?${new URLSearchParams(given)}` : ""}`;
}

/** The sign-in code in a link, or in the fragment of one. */
export function codeIn(link: string): string | undefined {
  return /#code=([^&\s]*)/.exec(link)?.[1];
}

export function useRoute(): Route {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return parseRoute(hash);
}
