import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { isGuess } from "../../src/memory/guesses.ts";
import { indexable, matchOf } from "../../src/memory/words.ts";

const TEXTS = [
  "周五下午去杭州看牙医",
  "牙刷在医院",
  "我养了一只猫",
  "Running at the Café",
  "用ＶＰＮ连接",
  "서울에서 만나요",
  "To be",
];

test("the best match is the text that was meant, and nothing typed is syntax", () => {
  using db = new Database(":memory:");
  db.run("CREATE VIRTUAL TABLE t USING fts5 (words, tokenize = 'porter unicode61')");
  for (const [id, text] of TEXTS.entries()) db.run("INSERT INTO t (rowid, words) VALUES (?, ?)", [id, indexable(text)]);
  const best = (query) => db.query("SELECT rowid FROM t WHERE t MATCH ? ORDER BY rank").get(matchOf(query))?.rowid;
  const queries = [
    "牙医",
    "我哪天看牙医",
    "我的猫叫什么",
    "who runs?",
    "CAFE",
    "vpn",
    "서울",
    "to be",
    '"cafe* NEAR(x) -y:',
    "the zoo",
  ];
  expect(queries.map(best)).toEqual([0, 0, 2, 3, 3, 4, 5, 6, 3, undefined]);
  expect(matchOf(' "*() ')).toBeUndefined();
});

test.each([
  ["remember my locker code is 4417", "Mira's locker code is 4417", false],
  ["I own two cats", "The user owns a cat", false],
  ["记住我周五要去看牙医", "用户周五看牙医", false],
  ["what do I own?", "Mira owns a boat", true],
  ["my code is 4417", "The code is 44171", true],
  ["我有什么东西", "用户有一条船", true],
])("after %p, %p is a guess: %p", (said, saved, guess) => {
  const turn = { actor: { id: "1", name: "Mira" }, messages: [{ event: { parts: [{ type: "text", text: said }] } }] };
  expect(isGuess(saved, turn)).toBe(guess);
});
