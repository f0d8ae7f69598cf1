import type { Entry } from "../../config/entries.ts";
import type { Field, LoginForm, PlatformForm } from "../../config/forms.ts";
import { textOf } from "./draft.ts";

/** The logins that have all the settings they begin from. */
export function usableLogins({ logins, fields }: PlatformForm, entry: Entry | undefined): LoginForm[] {
  const isMet = (field: Field): boolean =>
    field.kind === "secret" ? entry?.secrets[field.key]?.set === true : Boolean(textOf(field, entry) || field.default);
  return logins.filter(({ requires }) => fields.filter(({ key }) => requires.includes(key)).every(isMet));
}

/** The secrets that the channel needs and has. A reference counts even while its variable or file is missing. */
export function credentialsIn({ fields }: PlatformForm, entry: Entry | undefined): string[] {
  const isGiven = (secret?: Entry["secrets"][string]): boolean => Boolean(secret && (secret.set || !secret.changeable));
  return fields.filter(({ key, required }) => required && isGiven(entry?.secrets[key])).map(({ key }) => key);
}

/** The credentials that a scan would put others in the place of. */
export function replacedBy({ requires }: LoginForm, platform: PlatformForm, entry: Entry | undefined): string[] {
  return credentialsIn(platform, entry).filter((key) => !requires.includes(key));
}
