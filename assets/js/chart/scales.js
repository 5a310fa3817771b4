// @ts-check
// From values to pixels.

/** @import { Axis, Scale } from "./types.js" */

const MARGIN = 0.05; // of the data's span, so that no marker is cut by the edge

/** @type {(axis: Axis, value: number | null) => number} */
const straightened = ({ log }, value) => (value == null ? NaN : log ? Math.log10(value) : value);

/** @type {(axis: Axis, values: (number | null)[]) => number[]} The values at an axis's two ends. */
export function rangeOf(axis, values) {
  if (axis.range) return axis.range;
  if (axis.labels) return [-0.6, axis.labels.length - 0.4];
  const places = [...values, axis.zero ? 0 : null].map((value) => straightened(axis, value)).filter(Number.isFinite);
  const low = places.reduce((a, b) => Math.min(a, b), places[0] ?? 0);
  const high = places.reduce((a, b) => Math.max(a, b), low);
  const margin = high - low > 1e-9 ? MARGIN * (high - low) : axis.log ? 0.75 : Math.max(1, MARGIN * Math.abs(high));
  const ends = [axis.zero && low === 0 ? 0 : low - margin, high + margin];
  return axis.log ? ends.map((end) => 10 ** end) : ends;
}

/** @type {(axis: Axis, range: number[], from: number, to: number) => Scale} */
export function scale(axis, range, from, to) {
  const [start, end] = range.map((value) => straightened(axis, value));
  return (value) => {
    const pixel = from + ((straightened(axis, value) - start) / (end - start)) * (to - from);
    return Number.isFinite(pixel) ? Math.round(100 * pixel) / 100 : NaN;
  };
}
