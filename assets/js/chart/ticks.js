// @ts-check
// The round numbers along an axis, and how they are written.

/** @import { Axis } from "./types.js" */
/** @typedef {{ value: number, label: string }} Tick */

const MOST = 10;
const DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 12 });

/** @type {(value: number) => number} Three times 0.1 should be 0.3. */
const tidy = (value) => Number(value.toPrecision(12));

/** @type {(first: number, last: number) => number[]} The whole numbers between two numbers. */
function between(first, last) {
  const start = Math.ceil(first - 1e-9);
  return Array.from({ length: Math.floor(last + 1e-9) - start + 1 }, (_, index) => start + index);
}

/** @type {(low: number, high: number, room: number, unit?: number) => number[]} Steps of 1, 2 or 5, times a power of 10. */
function evenly(low, high, room, unit) {
  const least = (high - low) / Math.min(room, MOST);
  const power = unit
    ? unit * 10 ** Math.max(0, Math.floor(Math.log10(least / unit)))
    : 10 ** Math.floor(Math.log10(least));
  const steps = [1, 2, 5, 10].map((times) => times * power);
  const at = steps.findIndex((step) => step >= least * (1 - 1e-9));
  /** @param {number} step */
  const multiples = (step) => between(low / step, high / step).map((times) => tidy(times * step));
  // One tick alone gives no scale, so two a little too close are better.
  return at > 0 && multiples(steps[at]).length < 2 ? multiples(steps[at - 1]) : multiples(steps[at]);
}

/** @type {(low: number, high: number, room: number, unit?: number) => number[]} */
function byPowers(low, high, room, unit) {
  const [first, last] = [Math.log10(low), Math.log10(high)];
  const least = (last - first) / room;
  const powers = evenly(first, last, room, 1);
  if (least > Math.log10(2) && powers.length > 1) return powers.map((power) => tidy(10 ** power));
  const values = between(first - 1, last)
    .flatMap((power) => [1, 2, 5].map((digit) => tidy(digit * 10 ** power)))
    .filter((value) => value >= Math.max(low, unit ?? 0) && value <= high);
  return values.length >= 3 || high > 10 * low ? values : evenly(low, high, Math.max(2, room / 1.5), unit);
}

/** @type {(axis: Axis, value: number) => string} */
function written({ percent, suffix = "" }, value) {
  const shown = tidy(percent ? 100 * value : value);
  const extreme = shown !== 0 && (Math.abs(shown) < 1e-6 || Math.abs(shown) >= 1e9);
  const digits = extreme ? shown.toExponential() : DIGITS.format(shown);
  return digits.replaceAll("-", "−") + (percent ? "%" : suffix);
}

/** @type {(axis: Axis, range: number[], room: number) => Tick[]} `room` is how many labels fit along the axis. */
export function ticks(axis, range, room) {
  const [low, high] = range.toSorted((a, b) => a - b);
  if (!(low < high)) return [];
  if (axis.labels) {
    const every = Math.ceil(axis.labels.length / Math.max(1, room));
    return axis.labels.map((label, value) => ({ value, label })).filter(({ value }) => value % every === 0);
  }
  const values = (axis.log ? byPowers : evenly)(low, high, Math.max(2, room), axis.unit);
  const possible = values.filter((value) => !axis.percent || value <= 1);
  return possible.map((value) => ({ value, label: written(axis, value) }));
}
