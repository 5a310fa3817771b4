import assert from "node:assert/strict";
import { test } from "node:test";
import { textsFrom, typedTexts } from "../../assets/js/page/denoise/texts.js";

test("weights are read as people type them", () => {
  for (const typed of [
    "New York: 0.7\nSan Diego: 0.3",
    "\ufeffNew  York :  70%\r\n\r\nSan Diego: 30 %\r\n",
    "New York 0.7\nSan Diego .3",
    "New York\t0,7\nSan Diego\t3/10",
    "New York,0.7\nSan Diego,0.3",
    "New York;0,7\nSan Diego;0,3",
    "New York:0.7\nSan Diego=0.3",
    "New York: 0.35\nSan Diego: 0.3\nNew York: 0.35",
  ])
    assert.deepEqual(textsFrom(typed), { "New York": 0.7, "San Diego": 0.3 }, typed);
});

test("a whole number with no colon is a word", () => {
  assert.deepEqual(textsFrom("3 plus 4 is 7\nat 10:30\n1 2: 5"), { "3 plus 4 is 7": 1, "at 10:30": 1, "1 2": 5 });
});

test("texts come back from the box as they went in", () => {
  for (const texts of [
    { "1 2": 1, "2 1": 1 },
    { "pi is 3.14": 1 },
    { "a: 5": 1, "b: 6": 2.5e-9 },
    { ["__proto__"]: 2 },
  ])
    assert.deepEqual(textsFrom(typedTexts(texts)), texts);
});

test("a bad line is named", () => {
  assert.throws(() => textsFrom("a: 1\n\nb: 0"), /line 3: the weight must be over 0/);
  assert.throws(() => textsFrom("a: 1,000"), /line 1: write 1,000 as 1000 or 1\./);
  assert.throws(() => textsFrom(" \n"), /the box is empty/);
});
