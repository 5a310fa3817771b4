// @ts-check
// "What would have prevented this?": the top-k, top-p and min-p that remove one token, and what else each would remove.

import { button, h, help } from "../dom.js";
import { count } from "../format.js";
import { chip } from "./tokens.js";

/** @import { Threshold } from "#trace" */
/** @import { Child } from "../dom.js" */
/** @typedef {{ text: string, thresholds: Threshold[] }} Judged One token of a text. */
/** @typedef {(knob: Threshold["knob"], setting: number) => unknown} Apply */

export const QUESTION = "What would have prevented this?";

const LABELS = { top_k: "Top-k", top_p: "Top-p", min_p: "Min-p" };
const NAMED = 8;

/**
 * The same rule as `removes` in playground/decoding/explain/prevention.py.
 * @type {(it: Threshold, setting: number, bound: "surely" | "maybe") => boolean}
 */
const removes = (it, setting, bound) => (it.knob === "min_p" ? setting > it[bound] : setting <= it[bound]);

/** @type {(text: Judged[], step: number, apply: Apply | undefined, basis: string) => Child} */
export function prevention(text, step, apply, basis) {
  const { text: token, thresholds } = text[step];
  const answers = thresholds.filter(({ setting }) => setting != null);
  const exact = thresholds.every(({ surely, maybe }) => surely === maybe);
  if (!answers.length) return h("p.sentence", chip(token), " ", noAnswer(thresholds, exact));

  /** @param {Threshold} own */
  const row = ({ knob, setting }) => {
    const value = /** @type {number} */ (setting);
    /** @param {"surely" | "maybe"} bound */
    const going = (bound) =>
      text.filter(
        (it, at) => at !== step && it.thresholds.some((one) => one.knob === knob && removes(one, value, bound)),
      );
    const also = going("surely");
    const doubtful = going("maybe").length - also.length;
    const loss = also.length
      ? [
          `It also removes ${count(also.length, "other token")}: `,
          also.slice(0, NAMED).map((it) => [chip(it.text), " "]),
        ]
      : `It ${doubtful ? "is not known to remove any" : "removes no"} other token of this text. `;
    const label = `${LABELS[knob]} ${value}`;
    return h(
      ".lookup.cut",
      h("strong", label),
      h("span", loss, also.length > NAMED && "… ", doubtful > 0 && `The list cannot tell for ${doubtful} more.`),
      apply && button("Apply", () => apply(knob, value), { "aria-label": `Apply ${label}` }),
    );
  };
  const claim = exact
    ? " Each of these is the weakest setting that removes it."
    : " Each of these surely removes it. A weaker one might too, but the list is too short to tell.";
  return [h("p", chip(token), claim), answers.map(row), help(basis)];
}

/** @type {(thresholds: Threshold[], exact: boolean) => string} */
function noAnswer(thresholds, exact) {
  if (thresholds.length < Object.keys(LABELS).length) return "was forced. The knobs had already removed it.";
  return exact
    ? "was the favourite, so no cut would help: top-k, top-p and min-p all keep the favourite. It would take another prompt, another model or a constraint."
    : "may have been the favourite, so it is unknown whether any cut would help. Ask the server for more top_logprobs.";
}
