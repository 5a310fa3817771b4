// @ts-check
// A tree that grows downwards, with a row for each token. Each box is as wide as its prefix's probability.

import { fill, h } from "../dom.js";
import { percent, quoted } from "../format.js";
import { childSpans, pathTo, spanOf } from "./prefixes.js";
import { marked } from "./tokens.js";

/** @import { Prefix, Span } from "./prefixes.js" */
/** @typedef {{ prefix: Prefix, label: string, looks: string }} Mark Where a decoder lands. */
/**
 * @typedef {object} Picture
 * @property {Prefix} top The prefix that fills the width.
 * @property {number} step The last step to show. Infinity also shows the final texts.
 * @property {Prefix | null} selected
 * @property {Mark[]} marks
 * @property {boolean} searched Whether nothing at all is left to search.
 */

export const ROWS = 8;
const THINNEST = 0.001;
const THINNEST_LABELLED = 0.03;

export class WidthTree {
  #boxes = h(".boxes");
  #marks = h(".landings");
  node = h(".widths", { role: "group", "aria-label": "The tree of texts" }, this.#boxes, this.#marks);
  /** @type {Map<string, HTMLElement>} A box that is kept from one picture to the next slides to its new width. */
  #kept = new Map();

  /** @param {(prefix: Prefix) => void} onPick */
  constructor(onPick) {
    this.onPick = onPick;
  }

  /** @param {Picture} picture */
  draw({ top, step, selected, marks, searched }) {
    const wanted = new Set([...marks.map((it) => it.prefix), selected].flatMap((it) => (it ? pathTo(it) : [])));
    const spans = spansUnder({ prefix: top, left: 0, width: 1 }, wanted, ROWS);
    const rows = Math.max(1, ...spans.map(({ prefix }) => prefix.depth - top.depth));
    const bold = new Set(marks.length ? pathTo(marks[0].prefix) : []);
    const earlier = this.#kept;
    this.#kept = new Map();
    /** @type {(key: string, tag: string, span: Span, row: number, height: number) => HTMLElement} */
    const place = (key, tag, { left, width }, row, height) => {
      const box = earlier.get(key) ?? this.#boxes.appendChild(h(tag));
      box.style.cssText = `left: ${100 * left}%; width: ${100 * width}%; --row: ${row}; --rows: ${height}`;
      this.#kept.set(key, box);
      return box;
    };
    for (const span of [{ prefix: top, left: 0, width: 1 }, ...spans].filter((it) => it.prefix.seen <= step)) {
      const { prefix, width } = span;
      const [key, row] = [String(pathTo(prefix).map((it) => it.edge.id)), prefix.depth - top.depth];
      const asked = prefix.asked != null && prefix.asked <= step;
      if (prefix.settled && (asked || prefix.edge.ends) && row < rows)
        place(`${key} under`, ".under", span, row, rows - row);
      if (prefix === top) continue;
      const box = place(key, "button", span, row - 1, 1);
      const looks = [
        prefix.edge.ends ? "ends" : asked && "opened",
        bold.has(prefix) && "bold",
        prefix === selected && "chosen",
      ];
      const title = `${quoted(prefix.edge.text)}: ${percent(prefix.edge.p)} after the tokens above it`;
      const labelled = width >= THINNEST_LABELLED;
      Object.assign(box, {
        className: looks.filter(Boolean).join(" "),
        title,
        ariaLabel: title,
        tabIndex: labelled ? 0 : -1,
      });
      box.onclick = () => this.onPick(prefix);
      fill(box, labelled && h("span", marked(prefix.edge.text)));
    }
    for (const [key, box] of earlier) if (!this.#kept.has(key)) box.remove();
    this.#boxes.style.setProperty("--rows", String(rows));
    this.#boxes.classList.toggle("hatched", !searched);
    fill(
      this.#marks,
      marks.map((mark) => this.#mark(mark, top)),
    );
  }

  /** @param {Mark} mark @param {Prefix} top */
  #mark({ prefix, label, looks }, top) {
    const span = spanOf(prefix, top);
    if (!span) return null;
    const middle = span.left + span.width / 2;
    const [side, share] = middle > 0.5 ? ["from-right", 1 - middle] : ["from-left", middle];
    const attributes = { type: "button", class: [looks, side], style: { "--at": `${100 * share}%` } };
    return h("button.landing", { ...attributes, onclick: () => this.onPick(prefix) }, label);
  }
}

/** @type {(span: Span, wanted: Set<Prefix>, rows: number) => Span[]} Those wide enough to see, and the wanted ones. */
const spansUnder = (span, wanted, rows) =>
  (rows ? childSpans(span) : [])
    .filter((it) => it.width >= THINNEST || wanted.has(it.prefix))
    .flatMap((it) => [it, ...spansUnder(it, wanted, rows - 1)]);
