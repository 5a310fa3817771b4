import assert from "node:assert/strict";
import { test } from "node:test";

import { rangeOf, scale } from "../../assets/js/chart/scales.js";
import { ticks } from "../../assets/js/chart/ticks.js";

const labels = (axis, range, room) =>
  ticks(axis, range, room)
    .map(({ label }) => label)
    .join(" ");

test("ticks are round, and are written without a float's dust", () => {
  assert.equal(labels({}, [0, 0.42], 5), "0 0.1 0.2 0.3 0.4");
  assert.equal(labels({}, [-3100, 1200], 3), "−2,000 0");
  assert.equal(labels({ percent: true }, [0, 0.075], 8), "0% 1% 2% 3% 4% 5% 6% 7%");
  assert.equal(labels({ suffix: " bits" }, [0, 4.4], 3), "0 bits 2 bits 4 bits");
});

test("an axis of steps ticks only whole steps, whichever way it runs", () => {
  assert.equal(labels({ unit: 1 }, [0.5, 1.5], 20), "1");
  assert.equal(labels({ unit: 1 }, [3.5, 0.5], 20), "1 2 3");
  assert.equal(labels({ unit: 1 }, [0.5, 1000.5], 5), "200 400 600 800 1,000");
});

test("a log axis thins its ticks as it grows, and writes each in full", () => {
  assert.equal(labels({ log: true }, [11, 14.5], 8), "11 12 13 14");
  assert.equal(labels({ log: true }, [8, 120], 8), "10 20 50 100");
  assert.equal(labels({ log: true }, [0.6, 49152], 6), "1 10 100 1,000 10,000");
  assert.equal(labels({ log: true, unit: 1 }, [0.4, 3.2], 16), "1 2 3");
  assert.equal(labels({ log: true, percent: true }, [1e-11, 1], 3), "1e−8% 0.001% 100%");
  assert.equal(labels({ log: true, percent: true }, [0.15, 6], 8), "20% 50% 100%");
});

test("words that do not all fit keep their own places", () => {
  const kept = ticks({ labels: [..."abcde"] }, [-0.6, 4.6], 3);
  assert.deepEqual(
    kept.map(({ value, label }) => value + label),
    ["0a", "2c", "4e"],
  );
});

test("at any size of data, two or more different labels lie inside the range", () => {
  for (const log of [false, true])
    for (let power = -12; power <= 12; power++)
      for (const times of [1, 1.001, 1.3, 2, 7, 11, 19, 40, 1e3, 1e9])
        for (const room of [0, 2.5, 4, 20]) {
          const range = rangeOf({ log }, [3 * 10 ** power, 3 * times * 10 ** power]);
          const all = ticks({ log }, range, room);
          const said = JSON.stringify({ log, range, room, all });
          assert.ok(all.length >= 2 && all.length <= 2 * Math.max(3, room), said);
          assert.equal(new Set(all.map(({ label }) => label)).size, all.length, said);
          const hair = 1e-6 * (range[1] - range[0]);
          assert.ok(
            all.every(({ value }) => value >= range[0] - hair && value <= range[1] + hair),
            said,
          );
        }
});

test("a range fits the values that have a place, with a margin", () => {
  assert.deepEqual(rangeOf({}, [10, null, 30, NaN, -Infinity]), [9, 31]);
  assert.deepEqual(rangeOf({ zero: true }, [10, 20]), [0, 21]);
  assert.deepEqual(rangeOf({ zero: true }, []), [0, 1]);
  assert.deepEqual(rangeOf({}, [5, 5]), [4, 6]);
  assert.deepEqual(
    rangeOf({ log: true }, [0, 1, 1e20]).map((end) => Math.round(Math.log10(end))),
    [-1, 21],
  );
});

test("a scale gives pixels, and none for a gap or for 0 on a log axis", () => {
  assert.deepEqual([0, 2.5, 10, null].map(scale({}, [0, 10], 200, 0)), [200, 150, 0, NaN]);
  assert.deepEqual([1, 10, 100, 0].map(scale({ log: true }, [1, 100], 0, 80)), [0, 40, 80, NaN]);
});
