// @ts-check
// Makes room for the labels around the plot, and draws them with the grid.

import { rangeOf, scale } from "./scales.js";
import { LINE_HEIGHT, svg, text, widest } from "./svg.js";
import { ticks } from "./ticks.js";

/** @import { Tick } from "./ticks.js" */
/** @import { Axis, Box, Series, Spec } from "./types.js" */

const GAP = 6;
const SLANT = 60; // degrees, for words that do not fit side by side
const PIXELS_A_TICK = { across: 50, up: 22, slanted: 14 };

/** @type {(all: Tick[]) => number} */
const widthOf = (all) => widest(all.map(({ label }) => label));
/** @type {(axis: Axis) => number} */
const titleRoom = ({ title }) => (title ? LINE_HEIGHT : 0);
/** @type {(d: string, value: number) => SVGElement} */
const rule = (d, value) => svg("path", { class: value === 0 ? "rule zero" : "rule", d });

/**
 * @param {Spec} spec
 * @param {Box} outer
 */
export function axes({ data, guides = [], ...spec }, outer) {
  const words = spec.x.labels ?? [];
  const slanted = (widest(words) + GAP) * words.length > outer.right - outer.left - 80;
  const below = slanted ? widest(words) * Math.sin((SLANT * Math.PI) / 180) + 2 * GAP : LINE_HEIGHT + 2;
  const [top, bottom] = [outer.top + 8, outer.bottom - below - titleRoom(spec.x)];

  /** @type {(axis: Axis, own: Series[]) => { at: import("./types.js").Scale, ticks: Tick[] }} */
  const upward = (axis, own) => {
    const values = own.flatMap(({ y, base }) =>
      y.map((value, at) => (value == null ? null : value + (base?.[at] ?? 0))),
    );
    const range = rangeOf(axis, values);
    return { at: scale(axis, range, bottom, top), ticks: ticks(axis, range, (bottom - top) / PIXELS_A_TICK.up) };
  };
  const y = upward(
    spec.y,
    data.filter((series) => !series.right),
  );
  const y2 =
    spec.right &&
    upward(
      spec.right,
      data.filter((series) => series.right),
    );
  const left = outer.left + titleRoom(spec.y) + widthOf(y.ticks) + GAP + 2;
  const right = outer.right - (y2 ? widthOf(y2.ticks) + GAP + 2 : 12);

  const range = rangeOf(spec.x, [...data.flatMap((series) => series.x), ...guides.map((guide) => guide.x)]);
  const x = scale(spec.x, range, left, right);
  const room = slanted ? (right - left) / PIXELS_A_TICK.slanted : words.length || (right - left) / PIXELS_A_TICK.across;
  const across = ticks(spec.x, range, room);
  /** @param {Tick} tick */
  const under = ({ value, label }) =>
    slanted
      ? text(label, x(value), bottom + GAP, "end", -SLANT)
      : text(label, Math.min(x(value), outer.right - widest([label]) / 2), bottom + 11, "middle");

  const nodes = [
    spec.x.grid !== false && across.map(({ value }) => rule(`M${x(value)} ${top}V${bottom}`, value)),
    spec.y.grid !== false && y.ticks.map(({ value }) => rule(`M${left} ${y.at(value)}H${right}`, value)),
    svg("g", { class: "x-ticks" }, across.map(under)),
    y.ticks.map(({ value, label }) => text(label, left - GAP, y.at(value), "end")),
    y2?.ticks.map(({ value, label }) => text(label, right + GAP, y2.at(value), "start")),
    spec.x.title && text(spec.x.title, (left + right) / 2, outer.bottom - 9, "middle"),
    spec.y.title && text(spec.y.title, outer.left + 8, (top + bottom) / 2, "middle", -90),
  ];
  const placed = data.map((series) => ({ series, x, y: (series.right && y2 ? y2 : y).at }));
  return { nodes, placed, x, box: { left, right, top, bottom } };
}
