import assert from "node:assert/strict";
import { test } from "node:test";

import { listedCuts } from "../../assets/js/views/listed_cuts.js";

const KNOBS = ["top_k", "top_p", "min_p"];
const token = (step, ...limits) => ({
  step,
  thresholds: limits.map(([surely, maybe, setting], place) => ({ knob: KNOBS[place], surely, maybe, setting })),
});
const steps = [
  token(0, [2, 2, 2], [0.7, 0.8, 0.7], [0.2, 0.2, 0.201]),
  token(1, [2, 2, 2], [0.6, 0.75, 0.6], [0.201, 0.201, 0.202]),
  token(2, [1, 5, 1], [0.9, 0.9, 0.9], [0.1, 0.1, 0.101]),
];
const told = (request) => listedCuts(request, steps, 0).map(({ knob, also, doubtful }) => [knob, also, doubtful]);

test("another token goes only if it surely does, and is in doubt if it may", () => {
  assert.deepEqual(told({ temperature: 1.2 }), [
    ["top_k", [1], 1],
    ["top_p", [2], 1],
    ["min_p", [2], 0],
  ]);
});

test("only top-k is suggested until the temperature is known, or known to come after the cuts", () => {
  for (const request of [{}, { temperature: null, temperature_first: true }]) assert.equal(told(request).length, 1);
  assert.equal(told({ temperature: null, temperature_first: false }).length, 3);
});
