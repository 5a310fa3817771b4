// @ts-check
// Which point the pointer means.

import { pointsOf } from "./marks.js";

/** @import { Placed } from "./types.js" */

const REACH = 24; // pixels
const UPRIGHT = 1 / 4; // A miss above or below a point counts for less than a miss to its side.
const BAR = 6; // pixels; a marker this near wins over the bar that lies behind it

/** @type {(all: Placed[], left: number, top: number) => { placed: Placed, at: number, x: number, y: number } | null} */
export function nearest(all, left, top) {
  let [found, least] = [/** @type {ReturnType<typeof nearest>} */ (null), REACH];
  for (const placed of all.filter(({ series }) => series.tip)) {
    const { mode } = placed.series;
    const [across, up] = [placed.x, placed.y].map((scale) => Math.abs(scale(1) - scale(0)) / 2);
    for (const { x, y, foot, at } of pointsOf(placed)) {
      const [dx, dy] = [Math.abs(left - x), Math.abs(top - y)];
      let distance = Math.hypot(dx, UPRIGHT * dy);
      if (mode === "cells") distance = dx <= across && dy <= up ? 0 : Infinity;
      if (mode === "bars" && dx <= across)
        distance = Math.min(REACH - 1, Math.hypot(dx, UPRIGHT * BAR) + UPRIGHT * Math.max(0, y - top, top - foot));
      if (distance < least) [found, least] = [{ placed, at, x, y }, distance];
    }
  }
  return found;
}
