import assert from "node:assert/strict";
import { test } from "node:test";

import { measuredSpeedup } from "../../assets/js/views/speedup.js";

test("the chart never shows a run as faster than its counts allow", () => {
  const [tokens, checks, plain_ms] = [8, 4, 80];
  const speedups = [10, 30, 39, 40, 60, 200].map((speculative_ms) =>
    measuredSpeedup({ plain_ms, speculative_ms, check_cost: speculative_ms / checks / (plain_ms / tokens) }),
  );
  assert.deepEqual(speedups, [null, null, null, tokens / checks, 80 / 60, 0.4]);
  assert.equal(measuredSpeedup(null), null);
});
