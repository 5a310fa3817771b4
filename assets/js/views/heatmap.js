// @ts-check
// The step × position heat map: each mask's candidate and confidence, until the step that commits it.

import { ORANGE, stepAxis, upright } from "../chart.js";
import { h, keepInView, markOnly, pickable, refill, roving, scroller, tabStop, within } from "../dom.js";
import { percent, quoted, sum, visible } from "../format.js";
import { marked, tint } from "./tokens.js";

/** @import { Cell, Remasked } from "#trace" */
/** @import { Spec } from "../chart/types.js" */
/** @import { DenoiseTrace, Spot } from "./cell.js" */
/** @typedef {(index: number, position: number) => void} OnCell */

export const BAND = matchMedia("(max-width: 560px)").matches ? 4 : 12;

/** @type {(trace: DenoiseTrace) => number | undefined} */
export const blockSizeOf = ({ request }) => (request.kind === "continue" ? request.block_size : undefined);

/**
 * Long texts wrap into bands of positions, as a score wraps its bars, and a block always starts a new one.
 * @param {number} size
 * @param {number} blockSize
 * @param {number} widest
 */
function bands(size, blockSize, widest) {
  const all = [];
  for (let block = 0; block < size; block += blockSize) {
    const length = Math.min(blockSize, size - block);
    const width = Math.ceil(length / Math.ceil(length / widest));
    for (let first = 0; first < length; first += width) {
      all.push(Array.from({ length: Math.min(width, length - first) }, (_, index) => block + first + index));
    }
  }
  return all;
}

export class HeatMap {
  #whole = roving(h(".whole.bands"));
  #built = -1;
  node = scroller("Heat map of steps and positions", this.#whole);

  /**
   * @param {DenoiseTrace} trace
   * @param {OnCell} onCell
   */
  constructor(trace, onCell) {
    this.trace = trace;
    this.onCell = onCell;
  }

  /**
   * @param {number} shown How many steps are on show.
   * @param {Spot | null} selected
   */
  draw(shown, selected) {
    if (this.#built !== this.trace.steps.length) this.#build();
    for (const row of within(this.#whole, "tbody tr")) {
      row.classList.toggle("future", Number(row.dataset.step) >= shown);
      row.classList.toggle("present", Number(row.dataset.step) === shown - 1);
    }
    markOnly(this.#whole, "selected", [selected && this.#cellAt(selected)]);
    tabStop(this.#whole);
  }

  /**
   * Scroll the map, and not the page.
   * @param {Spot} spot
   */
  bringIntoView(spot) {
    keepInView(this.node, this.#cellAt(spot));
  }

  /** @param {Spot} spot */
  #cellAt({ index, position }) {
    return this.#whole.querySelector(`[data-key="${index}.${position}"]`);
  }

  #build() {
    const { steps, details } = this.trace;
    const [size, blockSize] = [sum(details.gaps), blockSizeOf(this.trace)];
    const rows = steps.map((step, index) => ({
      index,
      cells: new Map([...step.cells, ...(step.remasked ?? [])].map((cell) => [cell.position, cell])),
    }));
    const gapStarts = new Set(details.gaps.map((_, gap) => sum(details.gaps.slice(0, gap))));
    /** @param {number[]} positions */
    const band = (positions) => {
      const present = rows.filter(({ cells }) => positions.some((position) => cells.has(position)));
      /** @param {number} position */
      const edge = (position) => [position > 0 && gapStarts.has(position) && "edge"];
      /** @param {number} position */
      const heading = (position) =>
        h("th", { class: edge(position), scope: "col" }, details.pins[position] ? `${position + 1} ⚑` : position + 1);
      /** @param {{ index: number, cells: Map<number, Cell | Remasked> }} step */
      const row = ({ index, cells }) =>
        h(
          "tr",
          { "data-step": index },
          h("th", { scope: "row" }, index + 1),
          positions.map((position) => h("td", { class: edge(position) }, this.#cell(index, cells.get(position)))),
        );
      const block = blockSize && h("caption", `Block ${Math.floor(positions[0] / blockSize) + 1}`);
      const head = h("thead", h("tr", h("th", "step↓"), positions.map(heading)));
      return present.length > 0 && h("table.heat", block, head, h("tbody", present.map(row)));
    };
    refill(this.#whole, bands(size, blockSize ?? size, details.columns ? BAND + 4 : BAND).map(band));
    this.#built = steps.length;
  }

  /**
   * @param {number} index
   * @param {Cell | Remasked} [cell]
   */
  #cell(index, cell) {
    if (!cell) return null;
    const fate =
      "confidence" in cell ? percent(cell.confidence) + (cell.committed ? ", committed" : "") : "masked again";
    const title = `Step ${index + 1}, position ${cell.position + 1}: ${quoted(cell.text)}, ${fate}`;
    const attributes = pickable(`${index}.${cell.position}`, () => this.onCell(index, cell.position), title);
    const word = h("span.word", marked(this.trace.details.columns ? cell.text.trim() : cell.text));
    if (!("confidence" in cell)) return h(".cell.pick.remasked", attributes, word, h("small", "✕"));
    const looks = tint(cell.confidence, cell.committed && "committed", cell.recheck?.clash && "clash");
    const confidence = Math.min(99, Math.round(100 * cell.confidence)) || "<1";
    return h(
      ".cell.pick",
      { ...attributes, ...looks },
      word,
      h("small", cell.confidence === 1 ? 100 : cell.confidence > 0.995 ? ">99" : confidence),
    );
  }
}

/**
 * The same map without its words, so that a long text fits in one picture.
 * @param {DenoiseTrace} trace
 * @returns {Spec}
 */
export function overviewSpec(trace) {
  const { steps, details } = trace;
  const size = sum(details.gaps);
  const blockSize = blockSizeOf(trace) ?? size;
  const cells = steps.flatMap(({ cells }, index) => cells.map((cell) => ({ ...cell, index })));
  const remasks = steps.flatMap(({ remasked = [] }, index) => remasked.map(({ position }) => ({ position, index })));
  /** @param {Spot[]} spots */
  const places = (spots) => ({ x: spots.map(({ position }) => position + 1), y: spots.map(({ index }) => index + 1) });
  /** @param {number} at */
  const tip = (at) => `${visible(cells[at].text)}: ${percent(cells[at].confidence)}`;
  const blocks = Array.from({ length: Math.ceil(size / blockSize) - 1 }, (_, block) => (block + 1) * blockSize + 0.5);
  return {
    data: [
      { ...places(cells), mode: "cells", z: cells.map(({ confidence }) => confidence), tip },
      { ...places(cells.filter((cell) => cell.committed)), mode: "markers", marker: { color: "var(--ink)" } },
      { ...places(remasks), mode: "markers", marker: { color: ORANGE, size: 8, symbol: "x" } },
    ],
    x: { ...stepAxis(size, "position"), grid: false },
    y: { ...stepAxis(steps.length), range: [steps.length + 0.5, 0.5], grid: false },
    guides: blocks.map((x) => upright(x)),
  };
}
