import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useWords } from "../context.ts";
import { type Action, useAction } from "../hooks.ts";
import { explain } from "./notices.tsx";

export interface ButtonProps {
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
