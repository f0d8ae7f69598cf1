import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Way } from "../../rooms/room.ts";
import { api, ask } from "../api.ts";
import { useServer, useWords } from "../context.ts";
import { useLoad } from "../hooks.ts";
import { DialogForm, type Errors } from "../parts/dialog-form.tsx";
import { type Option, SelectField } from "../parts/fields.tsx";
import { ConfigNotice, Failure } from "../parts/notices.tsx";

type Table = "platforms" | "channels";
type Typed = { prefer?: Way } & Record<Table, Record<string, Way | null>>;

export function NavigationForm({ close }: { close(): void }): VNode | null {
  const t = useWords();
  const { status, forms, locked, refresh } = useServer();
  const { data, error } = useLoad(() => ask(api.navigation.$get()), []);
  const [typed, setTyped] = useState<Typed>({ platforms: {}, channels: {} });
  if (!data) return <Failure error={error} />;

  const ways = Object.entries(t.navigation.ways);
  const isUsed = (type: string): boolean =>
    Object.hasOwn(data.platforms, type) || status.channels.some((channel) => channel.type === type);
  const named: Record<Table, Option[]> = {
    platforms: forms.platforms.filter(({ type }) => isUsed(type)).map(({ type, name }) => [type, name]),
    channels: status.channels.map(({ name }) => [name, name]),
  };
  const overrides = (table: Table, errors: Errors): VNode | false => {
    const values = new Map(Object.entries({ ...data[table], ...typed[table] }));
    return (
      named[table].length > 0 && (
        <fieldset>
          <legend>{t.navigation[table]}</legend>
          <div class="columns">
            {named[table].map(([key, label]) => (
              <SelectField
                key={key}
                label={label}
                value={values.get(key) ?? ""}
                options={[["", t.navigation.inherit], ...ways]}
                error={errors[`${table}.${key}`]}
                onValue={(way) => setTyped({ ...typed, [table]: { ...typed[table], [key]: way || null } })}
              />
            ))}
          </div>
        </fieldset>
      )
    );
  };
  const submit = (): Promise<unknown> => ask(api.navigation.$patch({ json: typed }));
  return (
    <DialogForm
      verb={t.common.save}
      done={t.form.saved}
      disabled={locked}
      submit={submit}
      close={close}
      onChange={refresh}
    >
      {(errors) => (
        <>
          <ConfigNotice />
          <SelectField
            label={t.navigation.prefer}
            help={t.navigation.lead}
            value={typed.prefer ?? data.prefer}
            options={ways}
            onValue={(way) => setTyped({ ...typed, prefer: way as Way })}
          />
          {overrides("platforms", errors)}
          {overrides("channels", errors)}
        </>
      )}
    </DialogForm>
  );
}
