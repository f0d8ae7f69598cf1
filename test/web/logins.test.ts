import { expect, test } from "bun:test";
import { definitions } from "../../adapters/index.ts";
import { platformForm } from "../../src/config/forms.ts";
import { credentialsIn, replacedBy, usableLogins } from "../../src/web/settings/logins.ts";

const platforms = Object.fromEntries(definitions.map((definition) => [definition.type, platformForm(definition)]));
const entryWith = (values, secrets) => ({ name: "a", revision: "r", values, secrets });
const STORED = { set: true, changeable: true };
const UNSET = { set: false, changeable: true };
const MISSING_VARIABLE = { set: false, changeable: false };

test.each([
  [{}, UNSET, ["create"]],
  [{ app_id: "cli_1" }, MISSING_VARIABLE, ["create"]],
  [{ app_id: "" }, STORED, ["create"]],
  [{ app_id: "cli_1" }, STORED, ["permissions", "create"]],
])("with %j and a secret that is %j, the logins on offer are %j", (values, app_secret, ids) => {
  expect(usableLogins(platforms.lark, entryWith(values, { app_secret })).map(({ id }) => id)).toEqual(ids);
});

test("a scan replaces the credentials that are there, unless it begins from them", () => {
  const { lark } = platforms;
  const replaced = (app_secret) => lark.logins.map((login) => replacedBy(login, lark, entryWith({}, { app_secret })));
  expect([STORED, MISSING_VARIABLE, UNSET].map(replaced)).toEqual([
    [[], ["app_secret"]],
    [[], ["app_secret"]],
    [[], []],
  ]);
});

test("every platform with a login has a credential to warn of, and its proxy is none", () => {
  for (const platform of Object.values(platforms).filter(({ logins }) => logins.length > 0)) {
    const secrets = Object.fromEntries(
      platform.fields.flatMap(({ key, kind }) => (kind === "secret" ? [[key, STORED]] : [])),
    );
    expect(credentialsIn(platform, entryWith({}, secrets))).toHaveLength(1);
    expect(credentialsIn(platform, entryWith({}, { proxy: STORED }))).toEqual([]);
  }
});

test("an admin is offered only where the platform says who scanned", () => {
  const yields = (type) => platforms[type].logins.map(({ yieldsAccount }) => yieldsAccount);
  expect(["dingtalk", "lark", "weixin"].map(yields)).toEqual([[false], [true, true], [true]]);
});
