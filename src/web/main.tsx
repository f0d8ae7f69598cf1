import { render, type VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type ApiError, api, asApiError, ask } from "./api.ts";
import { WordsContext } from "./context.ts";
import { Switches, usePreferences } from "./preferences.tsx";
import { codeIn } from "./route.ts";
import { Shell } from "./shell.tsx";
import { SignIn } from "./sign-in.tsx";

type Session = { state: "redeeming" } | { state: "in" | "out"; linkError?: ApiError };

function App(): VNode {
  const preferences = usePreferences();
  const [session, setSession] = useState<Session>({ state: codeIn(location.hash) ? "redeeming" : "in" });

  useEffect(() => {
    async function redeem(): Promise<void> {
      const code = codeIn(location.hash);
      if (!code) return;
      history.replaceState(null, "", location.pathname);
      setSession({ state: "redeeming" });
      const linkError = await ask(api["sign-in"].$post({ json: { code } })).then(() => undefined, asApiError);
      // A used link is no obstacle to a browser that is signed in already, and the shell finds out which it is.
      setSession({ state: "in", linkError });
    }
    redeem();
    addEventListener("hashchange", redeem);
    return () => removeEventListener("hashchange", redeem);
  }, []);

  const switches = <Switches {...preferences} />;
  return (
    <WordsContext.Provider value={preferences.words}>
      {session.state === "in" && (
        <Shell switches={switches} onSignedOut={() => setSession({ ...session, state: "out" })} />
      )}
      {session.state === "out" && (
        <SignIn switches={switches} linkError={session.linkError} onSignedIn={() => setSession({ state: "in" })} />
      )}
    </WordsContext.Provider>
  );
}

render(<App />, document.getElementById("app") as HTMLElement);
