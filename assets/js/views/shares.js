// @ts-check
// A few distributions over the same tokens, side by side and on one scale.

import { h, wide } from "../dom.js";
import { percent } from "../format.js";

/** @import { Child } from "../dom.js" */

/**
 * @param {string} label
 * @param {{ title: string, looks: "model" | "other" | "final" }[]} columns
 * @param {{ name: Child, shares: (number | number[] | null)[], marked?: boolean }[]} rows A share of null is a removed
 *   token's, and a pair is bounds.
 * @param {string} subject What the rows are.
 * @returns {HTMLElement}
 */
export function sideBySide(label, columns, rows, subject = "Token") {
  const longest = Math.max(...rows.flatMap(({ shares }) => shares.flat().map((p) => p ?? 0))) || 1;
  /** @type {(p: number | number[] | null, column: number) => HTMLElement} */
  const cell = (p, column) => {
    if (p == null) return h("td", h("span.gone", "removed"));
    const [low, high = low] = [p].flat();
    const bar = h(`span.${columns[column].looks}`, wide(low / longest));
    const doubt = high > low && h(`span.doubt.${columns[column].looks}`, wide((high - low) / longest));
    const number = [...new Set([low, high].map(percent))].join(" to ");
    return h("td", h(".share", h("span.number", number), h("span.lane", bar, doubt)));
  };
  const headings = columns.map(({ title }) => h("th", { scope: "col" }, title));
  const head = h("thead", h("tr", h("th", { scope: "col" }, subject), headings));
  const body = rows.map(({ name, shares, marked }) =>
    h("tr", { class: [marked && "marked"] }, h("th", { scope: "row" }, name), shares.map(cell)),
  );
  return h("table.side-by-side", { "aria-label": label }, head, h("tbody", body));
}
