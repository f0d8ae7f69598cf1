import type { ComponentChildren, VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useWords } from "../context.ts";
import { Button, type ButtonProps, RequestButton } from "./controls.tsx";
import { Icon } from "./icons.tsx";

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
