// @ts-check
// The key above a chart: a sample of each named series, in as many rows as it takes, and the tints of cells.

import { marks, tint } from "./marks.js";
import { svg, text, widest } from "./svg.js";

/** @import { Series } from "./types.js" */

const ROW = 22;
const SAMPLE = 26;

/** @param {Series} series */
function sample(series) {
  const marker = { ...series.marker, size: Math.min(12, series.marker?.size ?? 6) };
  /** @type {(mode: Series["mode"], x: number[], y: number[]) => import("../dom.js").Child} */
  const draw = (mode, x, y) =>
    marks({
      series: { mode, x, y, marker, line: series.line },
      x: (value) => (SAMPLE / 2) * (1 + Number(value)),
      y: (value) => 6 - Number(value),
    });
  if (series.mode === "bars") return draw("bars", [0], [12]);
  return [
    series.mode.includes("lines") && draw("lines", [-1, 1], [6, 6]),
    series.mode.includes("markers") && draw("markers", [0], [6]),
  ];
}

function tints() {
  const steps = Array.from({ length: 21 }, (_, at) =>
    svg("rect", { x: 26 + 5 * at, y: -5, width: 6, height: 10, style: { fill: tint(at / 20) } }),
  );
  return svg(
    "g",
    { transform: `translate(8 ${ROW / 2})` },
    text("0%", 22, 0, "end"),
    steps,
    text("100%", 136, 0, "start"),
  );
}

/** @type {(data: Series[], hidden: Set<string | undefined>, width: number) => { nodes: SVGElement[], height: number }} */
export function legend(data, hidden, width) {
  if (data.some(({ mode }) => mode === "cells")) return { nodes: [tints()], height: ROW };
  let [left, rows] = [Infinity, 0];
  const nodes = data.flatMap((series) => {
    const { name } = series;
    if (name == null || !series.x.length) return [];
    const size = SAMPLE + 5 + widest([name]);
    if (left + size > width) [left, rows] = [4, rows + 1];
    const place = { class: "entry", "data-name": name, transform: `translate(${left} ${(rows - 0.5) * ROW})` };
    const target = svg("rect", { y: -ROW / 2, width: size, height: ROW, fill: "transparent" });
    left += size + 14;
    return svg(
      "g",
      { ...place, opacity: hidden.has(name) ? 0.4 : 1 },
      target,
      sample(series),
      text(name, SAMPLE + 5, 0, "start"),
    );
  });
  return { nodes, height: rows * ROW };
}
