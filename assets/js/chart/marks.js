// @ts-check
// Lines, markers, bars, bands, cells and guides. A series is a path or two, however many points it has.

import { LINE_HEIGHT, svg, text, widest } from "./svg.js";

/** @import { Child } from "../dom.js" */
/** @import { Box, Guide, Line, Marker, Placed, Scale } from "./types.js" */

const TINTS = 32;
/** @type {Record<string, string>} */
const DASHES = { dash: "8 6", dot: "2 4", dashdot: "8 4 2 4" };
/** @type {(r: number) => string} */
const circle = (r) => `m${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
/** @type {Record<string, (r: number) => string>} Paths that start from the point itself. */
const SOLID = {
  circle,
  square: (r) => `m${-r} ${-r}h${2 * r}v${2 * r}h${-2 * r}z`,
  diamond: (r) => `m0 ${-1.3 * r}l${1.3 * r} ${1.3 * r} ${-1.3 * r} ${1.3 * r} ${-1.3 * r} ${-1.3 * r}z`,
  triangle: (r) => `m0 ${-r}l${r} ${1.7 * r}h${-2 * r}z`,
};
/** @type {Record<string, (r: number) => string>} */
const OUTLINED = {
  ring: circle,
  x: (r) => `m${-r} ${-r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`,
  level: (r) => `m${-r} 0h${2 * r}`,
};

/** @type {(d: string, line: Line) => SVGElement} */
const stroked = (d, { color, width = 2, dash = "" }) =>
  svg("path", { d, fill: "none", "stroke-width": width, "stroke-dasharray": DASHES[dash], style: { stroke: color } });
/** @type {(d: string, marker: Marker) => SVGElement} */
const filled = (d, { color, opacity }) => svg("path", { d, opacity, style: { fill: color } });
/** @type {(left: number, right: number, top: number, bottom: number) => string} */
const rectangle = (left, right, top, bottom) => `M${left} ${top}H${right}V${bottom}H${left}z`;

/** @type {(z: number) => string} */
export const tint = (z) => `color-mix(in srgb, var(--high) ${100 * z}%, var(--low))`;

/** @type {(placed: Placed) => { x: number, y: number, foot: number, at: number }[]} In pixels, less the gaps. */
export const pointsOf = ({ series, x, y }) =>
  series.y.flatMap((value, at) => {
    const base = series.base?.[at] ?? 0;
    const point = { x: x(series.x[at]), y: y(value == null ? null : base + value), foot: y(base), at };
    return Number.isNaN(point.x + point.y) ? [] : point;
  });

/** @param {Placed} placed */
function line(placed) {
  const moves = pointsOf(placed).map(
    ({ x, y, at }, index, all) => `${all[index - 1]?.at === at - 1 ? "L" : "M"}${x} ${y}`,
  );
  return stroked(moves.join(""), placed.series.line ?? {});
}

/** @param {Placed} placed */
function markers(placed) {
  const { color = placed.series.line?.color, size = 6, symbol = "circle" } = placed.series.marker ?? {};
  const shape = (SOLID[symbol] ?? OUTLINED[symbol])(size / 2);
  const d = pointsOf(placed)
    .map(({ x, y }) => `M${x} ${y}${shape}`)
    .join("");
  return symbol in SOLID ? filled(d, { color }) : stroked(d, { color, width: Math.min(3, size / 4) });
}

let patterns = 0;

/** @param {Placed} placed */
function bars(placed) {
  const half = Math.max(0.5, 0.4 * (placed.x(1) - placed.x(0)));
  const d = pointsOf(placed)
    .map(({ x, y, foot }) => rectangle(x - half, x + half, y, foot))
    .join("");
  const { marker = {} } = placed.series;
  if (!marker.hatched) return filled(d, marker);
  const id = `hatch-${patterns++}`;
  const tile = { id, width: 6, height: 6, patternUnits: "userSpaceOnUse", patternTransform: "rotate(45)" };
  const stripes = svg("pattern", tile, filled(rectangle(0, 2, 0, 6), { color: "var(--card)" }));
  return [stripes, filled(d, marker), svg("path", { d, fill: `url(#${id})` })];
}

/** @param {Placed} placed */
function band(placed) {
  const points = pointsOf(placed);
  const edge = [...points.map(({ x, y }) => `${x} ${y}`), ...points.map(({ x, foot }) => `${x} ${foot}`).reverse()];
  return points.length > 0 && filled(`M${edge.join("L")}z`, placed.series.marker ?? {});
}

/** @param {Placed} placed */
function cells(placed) {
  const sides = [placed.x, placed.y].map((scale) => Math.abs(scale(1) - scale(0)));
  const [across, up] = sides.map((side) => (side > 5 ? side - 1 : side) / 2);
  const paths = Array(TINTS + 1).fill("");
  for (const { x, y, at } of pointsOf(placed))
    paths[Math.round(TINTS * (placed.series.z?.[at] ?? 0))] += rectangle(x - across, x + across, y - up, y + up);
  const tinted = paths.map((d, level) => d && filled(d, { color: tint(level / TINTS) }));
  return svg("g", { "shape-rendering": "crispEdges" }, tinted);
}

/** @type {(placed: Placed) => Child} */
export function marks(placed) {
  const painters = {
    lines: [line],
    markers: [markers],
    "lines+markers": [line, markers],
    bars: [bars],
    band: [band],
    cells: [cells],
  };
  return painters[placed.series.mode].map((paint) => paint(placed));
}

/** @type {(guides: Guide[], x: Scale, box: Box) => Child} */
export const guideMarks = (guides, x, { right, top, bottom }) =>
  guides.map(({ x: from, to, line, label }, index) => {
    if (to != null) return filled(rectangle(x(from), x(to), top, bottom), { color: line.color, opacity: 0.18 });
    const height = bottom - LINE_HEIGHT * (index + 0.6);
    const flipped = label && x(from) + widest([label]) > right;
    const words = label && text(label, x(from) + (flipped ? -4 : 4), height, flipped ? "end" : "start");
    return [stroked(`M${x(from)} ${top}V${bottom}`, line), words && svg("g", { class: "guide" }, words)];
  });
