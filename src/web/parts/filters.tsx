import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { useServer, useWords } from "../context.ts";
import { hrefOf } from "../route.ts";
import { Button } from "./controls.tsx";
import { type Labels, type Option, SelectField, TextField } from "./fields.tsx";
import { Icon } from "./icons.tsx";

const TYPING_MS = 300;

interface Bound {
  value: string;
  onValue(value: string): void;
}

/** A page's filter, which lives in the address. `bind` gives a control its value and its handler. */
export function filterIn<Key extends string>(
  page: string,
  query: URLSearchParams,
  keys: Key[],
): { filter: Partial<Record<Key, string>>; bind(key: Key): Bound } {
  const given = keys.flatMap((key) => (query.get(key) ? [[key, query.get(key)]] : []));
  const filter = Object.fromEntries(given);
  return {
    filter,
    bind: (key) => ({
      value: filter[key] ?? "",
      onValue: (value) => location.replace(hrefOf(page, { ...filter, [key]: value })),
    }),
  };
}

/** Passes on what is typed once the typing pauses. */
export function SearchField({ value, onValue, ...labels }: Bound & Labels & { placeholder?: string }): VNode {
  const [typed, setTyped] = useState<string>();
  useEffect(() => setTyped((text) => (text?.trim() === value ? text : undefined)), [value]);
  useEffect(() => {
    if (typed === undefined || typed.trim() === value) return;
    const timer = setTimeout(() => onValue(typed.trim()), TYPING_MS);
    return () => clearTimeout(timer);
  });
  return <TextField {...labels} value={typed ?? value} onValue={setTyped} />;
}

export function useChannelOptions(): Option[] {
  const { builtIn } = useWords();
  return [...useServer().status.channels.map(({ name }): Option => [name, name]), ...Object.entries(builtIn)];
}

export function ChannelFilter(bound: Bound): VNode {
  const t = useWords();
  const options: Option[] = [["", t.activity.allChannels], ...useChannelOptions()];
  return <SelectField {...bound} label={t.activity.channel} options={options} />;
}

export function ChoiceFilter({ choices, ...rest }: Bound & { label: string; choices: Record<string, string> }): VNode {
  const t = useWords();
  return <SelectField {...rest} options={[["", t.listing.any], ...Object.entries(choices)]} />;
}

/** For a filter that a link from another page has set. */
export function FilterChip({ value, onValue, name }: Bound & { name(value: string): string }): VNode | null {
  const t = useWords();
  if (!value) return null;
  return (
    <span class="chip">
      {name(value)}
      <Button kind="quiet" label={t.listing.showAll} onClick={() => onValue("")}>
        <Icon name="cross" />
      </Button>
    </span>
  );
}
