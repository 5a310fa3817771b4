// @ts-check
// One cell of the heat map: its distribution, why it was or was not committed, and pinning or masking it.

import { askFor, button, h, help } from "../dom.js";
import { percent, quoted, sum } from "../format.js";
import { singleBar } from "./bars.js";
import { chip } from "./tokens.js";

/** @import { Cell, ContinueTrace, InfillTrace, TokenProbability, Recheck, Token } from "#trace" */
/** @import { Actions, Live } from "./types.js" */

/** @typedef {Live<InfillTrace | ContinueTrace>} DenoiseTrace */
/** @typedef {{ index: number, position: number }} Spot A position at a step. A pinned one has the index -1. */
/** @typedef {Token & { index: number, confidence?: number, pinned?: boolean }} Settled */

/**
 * The token at each position that the first `shown` steps settled.
 * @param {DenoiseTrace} trace
 * @param {number} shown
 */
export function settledBy(trace, shown) {
  /** @type {Map<number, Settled>} */
  const settled = new Map(
    Object.entries(trace.details.pins).map(([position, token]) => [
      Number(position),
      { ...token, index: -1, pinned: true },
    ]),
  );
  trace.steps.slice(0, shown).forEach(({ cells, remasked = [] }, index) => {
    for (const { position } of remasked) settled.delete(position);
    for (const cell of cells) if (cell.committed) settled.set(cell.position, { ...cell, index });
  });
  return settled;
}

/** @param {Iterable<[number, Settled]>} settled */
const pins = (settled) => Object.fromEntries([...settled].map(([place, { id }]) => [place, id]));

/** @type {(settled: Map<number, Settled>, position: number, resume: NonNullable<Actions["resume"]>) => HTMLElement} */
const maskAgain = (settled, position, resume) =>
  button("Mask this word again", () => resume(pins(settled), { unpin_word: position }), {
    title: "Keep the other words, and denoise this one again",
  });

/**
 * @param {DenoiseTrace} trace
 * @param {number} shown How many steps are on show.
 * @param {Spot} spot
 * @param {Actions["resume"]} resume
 */
export function explainCell(trace, shown, { index, position }, resume) {
  const now = settledBy(trace, shown);
  const again = resume && now.has(position) && maskAgain(now, position, resume);
  const cell = trace.steps[index]?.cells.find((it) => it.position === position);
  const lost = trace.steps[index]?.remasked?.find((it) => it.position === position);
  if (lost)
    return [
      h("header", h("h3", `Step ${index + 1}, position ${position + 1}: `, chip(lost.text)), again),
      h("p.sentence", { role: "status" }, lost.why),
    ];
  if (!cell)
    return [
      h("header", h("h3", `Position ${position + 1}: `, chip(now.get(position)?.text ?? "")), again),
      help("It was pinned, so the model never filled it."),
    ];
  /** @param {number | string} token An id, or a word as it was typed. */
  const pin = (token) => resume?.({ ...pins(settledBy(trace, index)), [position]: token }, { add_spaces: true });
  const tokens = cell.leaders.some(({ id }) => id === cell.id)
    ? cell.leaders
    : [...cell.leaders, { ...cell, p: cell.confidence }];
  const others = Math.max(0, 1 - sum(tokens.map(({ p }) => p)));
  const longest = Math.max(others, tokens[0].p);
  /** @param {TokenProbability} token */
  const row = ({ id, text, p }) => {
    const title = `Pin ${quoted(text)} here and denoise from this step`;
    const click = resume && { type: "button", title, "data-key": `pin ${id}`, onclick: () => pin(id) };
    return singleBar(chip(text), p, longest, { looks: id === cell.id && "chosen", click });
  };
  return [
    h("header", h("h3", `Step ${index + 1}, position ${position + 1}: `, chip(cell.text)), again),
    h("p.sentence", { role: "status" }, cell.why, cell.recheck && [" ", recheck(cell, cell.recheck)]),
    h(
      ".bars.single",
      tokens.map(row),
      others > 1e-9 && singleBar("all other tokens", others, longest, { looks: "others" }),
    ),
    resume
      ? askFor("Pin", "click a bar, or type a word", "Pin it", (word) => word && pin(word))
      : help("Pinning or masking a token needs the model, and a replay has none."),
  ];
}

/**
 * @param {Cell} cell
 * @param {Recheck} recheck
 */
export function recheck({ id, confidence }, { p, best, clash }) {
  const rival = best.id !== id && [", and the model prefers ", chip(best.text), ` (${percent(best.p)})`];
  return [
    clash && h("strong", "A clash. "),
    `With the step's other tokens in place, it goes from ${percent(confidence)} to ${percent(p)}`,
    rival,
    ".",
  ];
}
