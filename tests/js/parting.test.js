import assert from "node:assert/strict";
import { test } from "node:test";

import { parting } from "../../assets/js/views/parting.js";

const parted = (first, tokens, first_difference) =>
  parting({ label: "mine", tokens: first }, { label: "greedy", tokens, first_difference });

test("the first text's frame is on the token with the first character that differs, however it is split", () => {
  const { inFirst, sentence } = parted([" It", " is", " To", "ronto"], [" It is", " Tokyo"], 1);
  assert.equal(inFirst, 3);
  assert.equal(sentence, "They part ways at the framed tokens: “mine” wrote “ronto”, and “greedy” wrote “·Tokyo”.");
});

test("a text that only ends sooner is not said to have a frame", () => {
  assert.deepEqual(parted(["a", "b"], ["a"], 1), { inFirst: 1, sentence: "They agree until “greedy” ends its text." });
  assert.deepEqual(parted(["a"], ["a", "b"], 1), { inFirst: null, sentence: "They agree until “mine” ends its text." });
});
