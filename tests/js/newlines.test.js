import assert from "node:assert/strict";
import { test } from "node:test";

import { asSeen, withSpacesShown } from "../../assets/js/page/newlines.js";

test("a pasted answer loses what nobody can see", () => {
  for (const line of ["New York ", "New York\t", "New\u00a0York\u00a0", "\ufeffNew Yo\u00adrk \u200b"])
    assert.equal(asSeen(line), "New York");
  assert.deepEqual([asSeen(" Yes "), asSeen(" Yes ", true)], [" Yes", "Yes"]);
});

test("the spaces that a run really had are shown, and come back", () => {
  const answers = ["Yes  ", " No", "a b"];
  assert.equal(withSpacesShown(answers.join("\n")), "Yes␣␣\n No\na b");
  for (const opens of [false, true]) {
    const lines = withSpacesShown(answers.join("\n"), opens).split("\n");
    assert.deepEqual(
      lines.map((line) => asSeen(line, opens)),
      answers,
    );
  }
});
