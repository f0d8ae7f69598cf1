import type { ComponentChildren, VNode } from "preact";
import { useId } from "preact/hooks";

export interface Labels {
  label: string;
  /** Shown beside the label, and not part of the control's name. */
  aside?: ComponentChildren;
  help?: string;
  error?: string;
  required?: boolean;
}

interface ControlProps {
  id: string;
  required?: boolean;
  "aria-invalid"?: true;
  "aria-describedby": string;
}

function Labelled(props: Labels & { children(control: ControlProps): VNode }): VNode {
  const { label, aside, help, error, required, children } = props;
  const id = useId();
  return (
    <div class="field">
      <div class="caption">
        <label for={id}>{label}</label>
        {aside}
      </div>
      {children({ id, required, "aria-invalid": error ? true : undefined, "aria-describedby": `${id}-notes` })}
      <div id={`${id}-notes`} class="notes">
        {error && (
          <p class="error" role="alert">
            {error}
          </p>
        )}
        {help && <p class="help">{help}</p>}
      </div>
    </div>
  );
}

interface ValueProps extends Labels {
  value: string;
  disabled?: boolean;
  onValue(value: string): void;
}

interface TextProps extends ValueProps {
  kind?: "text" | "number" | "secret" | "lines";
  placeholder?: string;
  readOnly?: boolean;
}

export function TextField({ kind, value, placeholder, disabled, readOnly, onValue, ...labels }: TextProps): VNode {
  const shared = {
    value,
    placeholder,
    disabled,
    readOnly,
    spellcheck: false,
    autocapitalize: "none" as const,
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) => onValue(currentTarget.value),
  };
  return (
    <Labelled {...labels}>
      {(control) => {
        if (kind === "lines") return <textarea {...control} {...shared} rows={2} />;
        if (kind === "secret") return <input {...control} {...shared} type="password" autocomplete="new-password" />;
        return <input {...control} {...shared} autocomplete="off" inputMode={kind === "number" ? "decimal" : "text"} />;
      }}
    </Labelled>
  );
}

export type Option = readonly [value: string, text: string];

export function SelectField({
  value,
  options,
  disabled,
  onValue,
  ...labels
}: ValueProps & { options: Option[] }): VNode {
  // A value from the file or the address that is not on offer must not pass for another.
  const all = options.some(([option]) => option === value) ? options : [...options, [value, value]];
  return (
    <Labelled {...labels}>
      {(control) => (
        <select {...control} value={value} disabled={disabled} onChange={(event) => onValue(event.currentTarget.value)}>
          {all.map(([option, text]) => (
            <option key={option} value={option}>
              {text}
            </option>
          ))}
        </select>
      )}
    </Labelled>
  );
}

interface CheckProps extends Labels {
  checked: boolean;
  disabled?: boolean;
  onValue(checked: boolean): void;
}

export function CheckField({ checked, disabled, onValue, ...labels }: CheckProps): VNode {
  return (
    <Labelled {...labels}>
      {(control) => (
        <input
          {...control}
          type="checkbox"
          checked={checked}
          disabled={disabled}
          onChange={({ currentTarget }) => onValue(currentTarget.checked)}
        />
      )}
    </Labelled>
  );
}
