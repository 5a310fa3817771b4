import assert from "node:assert/strict";
import { test } from "node:test";

import { validAndDistinct } from "../../assets/js/views/validity.js";

test("under a constraint, valid texts come first and each is listed once", () => {
  const [cut, green, red] = [
    { text: "gr", valid: false },
    { text: "green", valid: true },
    { text: "red", valid: true },
  ];
  assert.deepEqual(validAndDistinct([cut, green, red, { ...green, total: -9 }]), [green, red, cut]);
});

test("with no constraint, the order and the repeats stay", () => {
  const texts = [{ text: "b" }, { text: "a", valid: null }, { text: "b" }];
  assert.deepEqual(validAndDistinct(texts), texts);
});
