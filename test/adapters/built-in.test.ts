import { describe, expect, test } from "bun:test";
import { definitions } from "../../adapters/index.ts";
import { checkManifest } from "../../src/verify/definition.ts";
import { builtInSubject } from "../../src/verify/subject.ts";

describe.each(definitions.map((definition) => [definition.type, definition]))("%s", (type, definition) => {
  test("its manifest holds, with any SDK installed within its range", () => {
    expect(checkManifest(builtInSubject(definition))).toMatchObject([{ status: "ok" }]);
  });

  test("its page in the docs lists every setting with its default", async () => {
    const page = await Bun.file(new URL(`../../docs/channels/${type}.md`, import.meta.url)).text();
    const missing = Object.entries(definition.settings.shape).flatMap(([key, setting]) => {
      const value = setting.safeParse(undefined).data ?? "";
      const rows = [String(value), JSON.stringify(value), JSON.stringify(value).replaceAll(",", ", ")].map(
        (fallback) => `| \`${key}\` |${fallback && ` \`${fallback}\` |`}`,
      );
      return setting.description && rows.some((row) => page.replace(/ +/g, " ").includes(row)) ? [] : [rows[0]];
    });
    expect(missing).toEqual([]);
  });
});
