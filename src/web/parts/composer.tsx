import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useWords } from "../context.ts";
import { useAction } from "../hooks.ts";
import { Button } from "./controls.tsx";
import { Icon } from "./icons.tsx";
import { Failure } from "./notices.tsx";

// Safari ends a composition before the Enter that confirms it, and marks that key only with this code.
const COMPOSING = 229;

interface Props {
  /** Resolves once the message is stored. */
  send(text: string, files: File[]): Promise<void>;
  /** Further buttons. */
  children?: ComponentChildren;
  textOnly?: boolean;
}

export function Composer({ send, children, textOnly }: Props): VNode {
  const t = useWords();
  const [text, setText] = useState("");
  const [files, setFiles] = useState<File[]>([]);
  const action = useAction();
  const box = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);

  const attach = (chosen: FileList | null | undefined): boolean => {
    const added = textOnly ? [] : [...(chosen ?? [])];
    setFiles((earlier) => [...earlier, ...added]);
    return added.length > 0;
  };

  // The whole window takes a drop, since a near miss would open the file in place of the page.
  useEffect(() => {
    const listening = new AbortController();
    const take = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      if (event.type === "drop") attach(event.dataTransfer.files);
    };
    for (const type of ["dragover", "drop"] as const) addEventListener(type, take, { signal: listening.signal });
    return () => listening.abort();
  }, []);

  function submit(event: Event): void {
    event.preventDefault();
    box.current?.focus();
    if (!text.trim() && files.length === 0) return;
    action.run(async () => {
      setText("");
      setFiles([]);
      await send(text, files).catch((error) => {
        setText((since) => text + since);
        setFiles((since) => [...files, ...since]);
        throw error;
      });
    });
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== COMPOSING) submit(event);
  }

  return (
    <form class="composer" onSubmit={submit}>
      <Failure error={action.error} />
      <ul class="chips" aria-label={t.chat.attachments}>
        {files.map((file, index) => (
          <li key={index} class="chip">
            {file.name}
            <Button kind="quiet" label={t.form.removeIt(file.name)} onClick={() => setFiles(files.toSpliced(index, 1))}>
              <Icon name="cross" />
            </Button>
          </li>
        ))}
      </ul>
      <div class="writing">
        {!textOnly && (
          <Button kind="quiet" label={t.chat.attach} onClick={() => picker.current?.click()}>
            <Icon name="clip" />
          </Button>
        )}
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            attach(currentTarget.files);
            currentTarget.value = "";
          }}
        />
        <textarea
          ref={box}
          rows={1}
          aria-label={t.chat.message}
          placeholder={t.chat.placeholder}
          enterkeyhint="send"
          value={text}
          onInput={({ currentTarget }) => setText(currentTarget.value)}
          onKeyDown={onKeyDown}
          onPaste={(event) => {
            // A spreadsheet copies its cells as text and as a picture, and the text is what is meant.
            if (!event.clipboardData?.types.includes("text/plain") && attach(event.clipboardData?.files))
              event.preventDefault();
          }}
        />
        {children}
        <Button submit kind="primary" busy={action.busy}>
          {t.chat.send}
        </Button>
      </div>
    </form>
  );
}
