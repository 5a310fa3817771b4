import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { chancesAfter } from "../../assets/js/embed/chances.js";
import { percent } from "../../assets/js/format.js";

const cases = JSON.parse(readFileSync(new URL("../embed_cases.json", import.meta.url), "utf8"));

for (const [rule, probs, knobs, shown] of cases)
  test(`as on the server, ${rule}`, () => {
    const stages = Object.entries(knobs).map(([name, value]) => ({ name, label: name, value }));
    const bars = probs.map((_, place) => ({ place }));
    const { fates } = chancesAfter(Float32Array.from(probs, Math.log), stages, bars);
    assert.deepEqual(
      fates.map(({ final, removedBy }) => removedBy?.replace(" 0", "") ?? percent(final)),
      shown,
    );
  });
