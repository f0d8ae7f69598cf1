import type { ComponentChildren, VNode } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useWords } from "../context.ts";
import { type Action, useAction } from "../hooks.ts";
import { Icon } from "./icons.tsx";
import { explain } from "./notices.tsx";

interface ButtonProps {
  children: ComponentChildren;
  kind?: "primary" | "danger" | "quiet";
  /** The accessible name, where the text alone does not say what is acted on. */
  label?: string;
  submit?: boolean;
  /** Unlike a disabled button, a busy one keeps the focus. */
  busy?: boolean;
  disabled?: boolean;
  onClick?(): void;
}

export function Button({ children, kind, label, submit, busy, disabled, onClick }: ButtonProps): VNode {
  return (
    <button
      type={submit ? "submit" : "button"}
      class={kind}
      aria-label={label}
      aria-busy={busy || undefined}
      disabled={disabled}
      onClick={onClick}
    >
      {children}
    </button>
  );
}

/** A button that makes a request, and shows its failure beside it. */
export function RequestButton({ work, ...button }: ButtonProps & { work(): Promise<unknown> }): VNode {
  const t = useWords();
  const { busy, error, run } = useAction();
  return (
    <>
      <Button {...button} busy={busy} onClick={() => run(work)} />
      {error && (
        <p class="error" role="alert">
          {explain(t, error)}
        </p>
      )}
    </>
  );
}

interface FormProps {
  action: Action;
  submit(): Promise<unknown>;
  children: ComponentChildren;
}

/** After a refusal, it unfolds the first wrong field and moves the focus there. */
export function Form({ action, submit, children }: FormProps): VNode {
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    const wrong = action.error && form.current?.querySelector<HTMLElement>("[aria-invalid=true]");
    wrong?.closest("details")?.setAttribute("open", "");
    wrong?.focus();
  }, [action.error]);
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    action.run(submit);
  };
  return (
    <form ref={form} class="stack" noValidate onSubmit={onSubmit}>
      {children}
    </form>
  );
}

export interface Labels {
  label: string;
  /** Shown beside the label, and not part of the control's name. */
  aside?: ComponentChildren;
  help?: string;
  error?: string;
  required?: boolean;
}

export interface ControlProps {
  id: string;
  required?: boolean;
  "aria-invalid"?: true;
  "aria-describedby": string;
}

export function Labelled(props: Labels & { children(control: ControlProps): VNode }): VNode {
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

interface DialogProps {
  title: string;
  onClose(): void;
  children: ComponentChildren;
}

/** Open for as long as it is mounted. */
export function Dialog({ title, onClose, children }: DialogProps): VNode {
  const t = useWords();
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing is what gives the focus back.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-labelledby={id} onClose={({ currentTarget }) => currentTarget.isConnected && onClose()}>
      <h2 id={id}>{title}</h2>
      <div class="stack">{children}</div>
      <Button kind="quiet" label={t.common.close} onClick={onClose}>
        <Icon name="cross" />
      </Button>
    </dialog>
  );
}

interface OpenerProps extends Pick<ButtonProps, "kind" | "disabled"> {
  /** The dialog's, and the accessible name of its button. */
  title: string;
  text: ComponentChildren;
  children(close: () => void): ComponentChildren;
}

export function DialogButton({ title, text, children, ...button }: OpenerProps): VNode {
  const [open, setOpen] = useState(false);
  const close = (): void => setOpen(false);
  return (
    <>
      <Button {...button} label={title} onClick={() => setOpen(true)}>
        {text}
      </Button>
      {open && (
        <Dialog title={title} onClose={close}>
          {children(close)}
        </Dialog>
      )}
    </>
  );
}

interface ConfirmProps extends Omit<OpenerProps, "children"> {
  /** What will happen. */
  children: ComponentChildren;
  work(): Promise<unknown>;
}

/** Asks first. The way back comes before the deed, so that it has the focus. */
export function ConfirmButton({ children, work, ...opener }: ConfirmProps): VNode {
  const t = useWords();
  return (
    <DialogButton {...opener}>
      {(close) => (
        <>
          {children}
          <div class="row">
            <Button onClick={close}>{t.common.back}</Button>
            <RequestButton kind="danger" work={() => work().then(close)}>
              {opener.text}
            </RequestButton>
          </div>
        </>
      )}
    </DialogButton>
  );
}

export function Copyable({ text, label }: { text: string; label: string }): VNode {
  const t = useWords();
  const code = useRef<HTMLElement>(null);
  const [copied, setCopied] = useState<string>();
  const copy = (): void => {
    getSelection()?.selectAllChildren(code.current as HTMLElement);
    // The Clipboard API is withheld from plain HTTP, which is how a home network reaches this page.
    if (document.execCommand("copy")) setCopied(text);
  };
  return (
    <div class="copyable">
      <code ref={code}>{text}</code>
      <Button label={`${copied === text ? t.common.copied : t.common.copy}: ${label}`} onClick={copy}>
        {copied === text ? t.common.copied : t.common.copy}
      </Button>
    </div>
  );
}

export function OutsideLink({ href, children }: { href?: string; children: ComponentChildren }): VNode | null {
  if (!href || !/^https?:\/\//i.test(href)) return null;
  return (
    <a class="outside" href={href} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}
