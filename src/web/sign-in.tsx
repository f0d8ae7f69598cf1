import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type ApiError, api, ask } from "./api.ts";
import { useWords } from "./context.ts";
import { useAction } from "./hooks.ts";
import { Button, Form } from "./parts/controls.tsx";
import { TextField } from "./parts/fields.tsx";
import { Brand } from "./parts/icons.tsx";
import { explain } from "./parts/notices.tsx";
import { codeIn } from "./route.ts";

interface Props {
  switches: VNode;
  /** Why the link that opened the page did not work. */
  linkError?: ApiError;
  onSignedIn(): void;
}

export function SignIn({ switches, linkError, onSignedIn }: Props): VNode {
  const t = useWords();
  const [typed, setTyped] = useState("");
  const action = useAction();
  const error = action.error ?? linkError;
  const known: Record<number, string> = { 401: t.signIn.wrong, 429: t.signIn.tooMany };
  const submit = async (): Promise<void> => {
    await ask(api["sign-in"].$post({ json: { code: codeIn(typed) ?? typed } }));
    onSignedIn();
  };
  return (
    <main class="gate">
      <Brand />
      <div class="card stack">
        <h1>{t.signIn.title}</h1>
        <p>{t.signIn.how}</p>
        <pre>turnpike login</pre>
        <Form action={action} submit={submit}>
          <TextField
            label={t.signIn.field}
            value={typed}
            onValue={setTyped}
            error={error && (known[error.status] ?? explain(t, error))}
            required
          />
          <Button submit kind="primary" busy={action.busy}>
            {t.signIn.title}
          </Button>
        </Form>
      </div>
      {switches}
    </main>
  );
}
