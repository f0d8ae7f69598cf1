import { OperatorError } from "../runtime/errors.ts";
import { callServer, findDataDir } from "./control.ts";
import { printJson } from "./print.ts";

export async function printSignInLink({
  config,
  revoke,
  json,
}: {
  config: string;
  revoke?: boolean;
  json?: boolean;
}): Promise<void> {
  const response = await callServer(findDataDir(config), "/sign-in-link", {
    method: "POST",
    body: JSON.stringify({ revoke }),
  });
  if (!response) throw new OperatorError("Turnpike is not running as a server. Start it with `turnpike run`.");
  if (!response.ok) throw new OperatorError(await response.text());
  const { link, lines, revoked } = (await response.json()) as { link?: string; lines: string[]; revoked?: number };
  if (json) printJson({ link, revoked });
  else console.log([...(revoked === undefined ? [] : [`Browsers signed out: ${revoked}.`]), ...lines].join("\n"));
}
