import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Right } from "../../rooms/room.ts";
import { ApiError } from "../api.ts";
import { useWords } from "../context.ts";
import { useAction } from "../hooks.ts";
import { Button, Form } from "../parts/controls.tsx";
import { ConfirmButton } from "../parts/dialogs.tsx";
import { CheckField, TextField } from "../parts/fields.tsx";
import { explain, Failure } from "../parts/notices.tsx";
import type { Visit } from "./room.tsx";

const ACCOUNT = /^[a-z0-9][a-z0-9._-]{0,63}$/;
const BEYOND_VIEW = ["send", "approve", "manage"] as const;

interface Props extends Visit {
  /** The owner's own name on the relay. */
  owner?: string;
  locked?: boolean;
}

/** The access list, for the owner and for guests who may manage it. */
export function Guests({ view: { access = {} }, rule, owner, locked }: Props): VNode {
  const t = useWords();
  const [typed, setTyped] = useState("");
  const action = useAction();
  const setRights = (account: string, rights: Right[]): Promise<void> => rule({ kind: "set-rights", account, rights });

  async function add(): Promise<void> {
    const account = typed.trim().toLowerCase();
    if (!ACCOUNT.test(account)) throw new ApiError(400, t.sharing.badAccount);
    if (account === owner) throw new ApiError(400, t.sharing.ownAccount);
    if (Object.hasOwn(access, account)) throw new ApiError(400, t.sharing.listed);
    await setRights(account, ["view"]);
    setTyped("");
  }

  const accounts = Object.keys(access).sort();
  return (
    <>
      <ul class="list" aria-label={t.sharing.guests}>
        {accounts.map((account) => (
          <Guest
            key={account}
            {...{ account, locked }}
            rights={access[account] ?? []}
            set={(rights) => setRights(account, rights)}
          />
        ))}
      </ul>
      <p class={accounts.length > 0 ? "help" : "empty"}>
        {accounts.length > 0 ? t.sharing.rightsHelp : t.sharing.noGuests}
      </p>
      <Form action={action} submit={add}>
        <div class="adder">
          <TextField
            label={t.sharing.account}
            help={t.sharing.accountHelp}
            error={action.error && explain(t, action.error)}
            value={typed}
            onValue={setTyped}
          />
          <Button submit busy={action.busy} disabled={locked}>
            {t.common.add}
          </Button>
        </div>
      </Form>
    </>
  );
}

interface GuestProps {
  account: string;
  rights: Right[];
  locked?: boolean;
  set(rights: Right[]): Promise<void>;
}

function Guest({ account, rights, locked, set }: GuestProps): VNode {
  const t = useWords();
  const action = useAction();
  const [wanted, setWanted] = useState(rights);
  const shown = action.busy ? wanted : rights;
  const toggle = (right: Right, on: boolean): void => {
    const next: Right[] = ["view", ...BEYOND_VIEW.filter((each) => (each === right ? on : rights.includes(each)))];
    // A box that is ticked during a save springs back.
    setWanted(action.busy ? [...wanted] : next);
    action.run(() => set(next));
  };
  return (
    <li class="stack tight" aria-label={account} aria-busy={action.busy}>
      <div class="row spread">
        <strong>{account}</strong>
        <ConfirmButton
          kind="quiet"
          title={t.sharing.revokeIt(account)}
          text={t.sharing.revoke}
          disabled={locked}
          work={() => set([])}
        >
          <p>{t.sharing.revokeWarning}</p>
        </ConfirmButton>
      </div>
      <div class="row links">
        <CheckField label={t.sharing.rights.view} checked disabled onValue={() => {}} />
        {BEYOND_VIEW.map((right) => (
          <CheckField
            key={right}
            label={t.sharing.rights[right]}
            checked={shown.includes(right)}
            disabled={locked}
            onValue={(on) => toggle(right, on)}
          />
        ))}
      </div>
      <Failure error={action.error} />
    </li>
  );
}
