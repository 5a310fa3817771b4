// @ts-check
// Whether texts match their constraint: one text's badge, and free texts beside constrained ones.

import { h, help } from "../dom.js";
import { percent } from "../format.js";

/** @import { CompareTrace, Hypothesis, Trial } from "#trace" */
/** @import { Child } from "../dom.js" */

export const CONSTRAINTS = ["json_schema", "regex", "choices", "grammar"];

/** @type {(request: Record<string, any>) => string | undefined} The field that holds its constraint. */
export const constraintOf = (request) => CONSTRAINTS.find((name) => request[name] != null);

/** @param {{ valid?: boolean | null, why_invalid?: string | null }} output */
export function validity({ valid, why_invalid }) {
  if (valid == null) return false;
  if (valid) return h("span.badge.good", "✓ valid");
  return h("span", h("span.badge.warm.ending", "✕ not valid"), why_invalid && h("span.help", ` ${why_invalid}`));
}

/**
 * Under a constraint, the valid texts go first and each text is listed once. Otherwise the order stays.
 * @param {Hypothesis[]} texts
 */
export function validAndDistinct(texts) {
  const sorted = texts.toSorted((a, b) => Number(a.valid === false) - Number(b.valid === false));
  return sorted.filter((it, at) => it.valid == null || sorted.findIndex(({ text }) => text === it.text) === at);
}

/** @param {Record<string, any>} request */
export function isFreeAgainstConstrained({ kind, runs, sweep, prompts, seeds }) {
  if (kind !== "compare" || sweep || prompts?.length || !seeds?.length) return false;
  const [free, constrained, other] = Object.values(runs);
  return Boolean(constrained && !other && free.kind === "sample" && !constraintOf(free) && constraintOf(constrained));
}

/** @type {(trace: CompareTrace, text: (trial: Trial) => Child) => Child} */
export function freeAgainstConstrained({ request, steps, outputs, complete }, text) {
  /** @param {string} label */
  const side = (label) => {
    const summary = outputs.find((it) => it.label === label); // It counts only the seeds that both sides finished.
    const trials = steps.filter((trial) => trial.label === label).slice(0, summary?.texts);
    const valid = trials.filter((trial) => trial.valid).length;
    const share = summary && `: ${valid} of ${trials.length} valid (${percent(valid / trials.length)})`;
    /** @param {Trial} trial */
    const entry = (trial) => h(".lookup", help(`seed ${trial.seed}`), text(trial));
    return h("section.card", h("h3", label, share), trials.map(entry));
  };
  const byNoDice = complete && request.seeds.length > 1 && outputs.every(({ texts }) => texts === 1);
  return [
    h(".pair", Object.keys(request.runs).map(side)),
    byNoDice && h("p.notice", "At temperature 0 the dice decide nothing, so each side wrote one text."),
    help(
      "The same seed rolls the same dice on both sides, and a frame marks where the constrained text parts from the free one. " +
        "A text is valid if it ends by itself and all of it matches. Valid does not mean right.",
    ),
  ];
}
