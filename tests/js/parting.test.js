import assert from "node:assert/strict";
import { test } from "node:test";

import { parting } from "../../assets/js/views/parting.js";

const parted = (first, tokens, first_difference) => parting({ tokens: first }, { tokens, first_difference });

test("the first text's frame is on the token with the first character that differs, however it is split", () => {
  const { inFirst, sentence } = parted([" It", " is", " To", "ronto"], [" It is", " Tokyo"], 1);
  assert.equal(inFirst, 3);
  assert.match(sentence, /token 2 of the second text/);
});

test("a text that only ends sooner is not said to have a frame", () => {
  assert.deepEqual(parted(["a", "b"], ["a"], 1), { inFirst: 1, sentence: "They agree until the second text ends." });
  assert.deepEqual(parted(["a"], ["a", "b"], 1), { inFirst: null, sentence: "They agree until the first text ends." });
});
