// @ts-check
// The parts of the inspector that need the whole row of logits, and so unfold on demand.

import { BLUE, Chart, figure, logAxis, upright } from "../chart.js";
import { button, h, help, table } from "../dom.js";
import { count, decimal, percent, quoted, whole } from "../format.js";
import { stageOf } from "./bars.js";
import { chip } from "./tokens.js";

/** @import { Arithmetic, Candidate, Choice, Curve, Dialect, Explanation, Lookup } from "#trace" */
/** @import { Target } from "./types.js" */

/** @param {string | null} after */
const source = (after) => (after ? `after ${after}` : "from the model");
/** @param {number} value */
const small = (value) => (value > 0 && value < 0.001 ? value.toExponential(2) : value.toFixed(4));

/** @param {Arithmetic} arithmetic */
export function arithmetic({ after, temperature, total, rows }) {
  const best = decimal(rows[0].scaled);
  const headings = [
    "Token",
    ["Logit"],
    [`÷ ${temperature}`],
    ["exp(that − best)"],
    [`÷ ${total.toFixed(4)} = probability`],
  ];
  return [
    help(
      `The softmax, on the logits ${source(after)}. Taking off the best (${best}) keeps exp small and changes nothing. Over every token, exp adds up to ${total.toFixed(4)}.`,
    ),
    table(
      "The softmax",
      headings,
      rows.map((row) => [chip(row.text), decimal(row.logit), decimal(row.scaled), small(row.exp), percent(row.p)]),
    ),
  ];
}

export class TailCurve {
  #chart = new Chart("The running total of probability by rank", 230);
  #help = h("span");
  node = figure("The whole tail", this.#help, this.#chart);

  /**
   * @param {Curve} curve
   * @param {Choice} choice
   */
  show({ after, ranks, totals, cuts }, choice) {
    this.#help.textContent = `The probability ${source(after)} that the likeliest tokens hold together. A dashed line is where a stage cuts.`;
    /** @param {[string, number]} cut */
    const guide = ([stage, rank]) => ({
      ...upright(rank),
      label: `${stageOf(choice, stage)?.label ?? stage}: ${whole(rank)}`,
    });
    this.#chart.draw(() => ({
      data: [
        {
          x: ranks,
          y: totals,
          mode: ranks.length < 20 ? "lines+markers" : "lines",
          line: { color: BLUE, width: 3 },
          tip: (at) => `the best ${whole(ranks[at])} hold ${percent(totals[at])}`,
        },
      ],
      x: { ...logAxis("how many of the likeliest tokens"), unit: 1 },
      y: { title: "share held", percent: true, range: [0, 1.03] },
      guides: Object.entries(cuts).map(guide),
    }));
  }
}

/** @param {Dialect[]} all */
export const dialects = (all) => [
  help("The same knobs for transformers' generate, for vLLM, and for llama.cpp's server."),
  all.map(({ library, arguments: text, gaps }) =>
    h(
      ".dialect",
      h("strong", library),
      h("pre.code", text),
      gaps.length ? h("p.notice", `Not quite the same. ${gaps.join(" ")}`) : help("This expresses the knobs in full."),
    ),
  ),
];

/**
 * Each earlier use of a penalised token, with the few tokens before it.
 * @param {Explanation} token
 * @param {string[]} context
 */
export function earlierUses({ occurrences }, context) {
  /** @param {number} place */
  const use = (place) =>
    h("span.use", "…", context.slice(Math.max(0, place - 3), place).join(""), h("mark", context[place]));
  const shown = occurrences.filter((place) => place < context.length).slice(-4);
  return (
    shown.length > 0 &&
    h("span.uses", ` It is pushed down for ${count(occurrences.length, "earlier use")}: `, shown.map(use))
  );
}

/**
 * @param {Lookup} lookup
 * @param {Target} target
 * @param {(token: Candidate) => string} drawn How the draw went for a token.
 */
export function lookup({ word, tokens, first }, { choice, context, force }, drawn) {
  if (!first) return h(".lookup", `${quoted(word)} is not one of this toy's words.`);
  const possible = first.logit != null && first.removed_by !== "constraint";
  const stages = [
    { label: "model", p: first.p },
    ...choice.funnel.map(({ label }, index) => ({ label, p: first.after[index] })),
  ];
  return h(
    ".lookup",
    h(
      "p",
      tokens.length > 1 && [
        `${quoted(word)} is ${tokens.length} tokens, `,
        tokens.map(({ text }) => chip(text)),
        ". Following the first: ",
      ],
      chip(first.text),
      ` (token ${first.id}) is the model's choice number ${whole(first.rank)}. ${first.why}${drawn(first)}`,
      earlierUses(first, context),
    ),
    h(
      ".trail",
      stages.map(({ label, p }) => h("span", `${label} `, h("strong", percent(p)))),
      force && possible && button(`Force ${quoted(word)}`, () => force(...tokens)),
    ),
  );
}
