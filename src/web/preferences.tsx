import type { VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import type { Words } from "./words/en.ts";
import { languages, pickLanguage } from "./words/index.ts";

type Choice = [value: string, choose: (value: string) => void];

interface Preferences {
  words: Words;
  language: Choice;
  theme: Choice;
}

/** A browser that blocks storage throws at any use of it. The choice then lasts as long as the page. */
function withStorage<Result>(use: (storage: Storage) => Result): Result | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

function useRemembered(key: string, fallback: string): Choice {
  const [value, setValue] = useState(() => withStorage((storage) => storage.getItem(key)) ?? fallback);
  const choose = (next: string): void => {
    withStorage((storage) => storage.setItem(key, next));
    setValue(next);
  };
  return [value, choose];
}

export function usePreferences(): Preferences {
  const [chosen, chooseLanguage] = useRemembered("language", "");
  const theme = useRemembered("theme", "system");
  const words = pickLanguage([chosen, ...navigator.languages]);
  useLayoutEffect(() => {
    document.documentElement.lang = words.locale;
    document.documentElement.dataset.theme = theme[0];
  }, [words, theme[0]]);
  return { words, language: [words.locale, chooseLanguage], theme };
}

export function Switches({ words: t, language, theme }: Preferences): VNode {
  const select = (label: string, [value, choose]: Choice, options: string[][]): VNode => (
    <select aria-label={label} value={value} onChange={({ currentTarget }) => choose(currentTarget.value)}>
      {options.map(([option, name]) => (
        <option key={option} value={option}>
          {name}
        </option>
      ))}
    </select>
  );
  const names = languages.map(({ locale, name }) => [locale, name]);
  return (
    <div class="switches">
      {select(t.shell.language, language, names)}
      {select(t.shell.theme, theme, Object.entries(t.shell.themes))}
    </div>
  );
}
