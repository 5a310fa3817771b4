// @ts-check
// "What would have prevented this?": the top-k, top-p and min-p that remove one token, and what else each would remove.

import { button, fill, h, within } from "../dom.js";
import { count } from "../format.js";
import { chip } from "./tokens.js";

/** @import { Prevention } from "#trace" */
/** @import { Child } from "../dom.js" */
/** @typedef {(knob: Prevention["knob"], setting: number, also: number[]) => Child} Apply Gives what to say of it. */
/** @typedef {Prevention & { doubtful?: number }} Cut A server's short list leaves some tokens in doubt. */

export const QUESTION = "What would have prevented this?";

const LABELS = { top_k: "Top-k", top_p: "Top-p", min_p: "Min-p" };
const NAMED = 8;

/** @type {(cut: Cut, tokens: string[], apply?: Apply) => Child} */
export function cutRow({ knob, setting, also, why, doubtful = 0 }, tokens, apply) {
  if (setting == null) return h(".lookup.cut", h("strong", LABELS[knob]), h("span", why));
  const label = `${LABELS[knob]} ${setting}`;
  const loss = also.length
    ? [
        `It also removes ${count(also.length, "other token")}: `,
        also.slice(0, NAMED).map((step) => [chip(tokens[step]), " "]),
        also.length > NAMED && "… ",
      ]
    : `It ${doubtful ? "is not known to remove any" : "removes no"} other token of this text. `;
  const result = h(".applied", { role: "status" });
  const onApply = () => {
    for (const earlier of within(result.parentNode, ".applied")) fill(earlier);
    fill(result, apply?.(knob, setting, also)).scrollIntoView({ block: "nearest" });
  };
  const row = h(
    ".lookup.cut",
    h("strong", label),
    h("span", why && `${why} `, loss, doubtful > 0 && `The list cannot tell for ${doubtful} more.`),
    apply && button("Apply", onApply, { "aria-label": `Apply ${label}` }),
  );
  return [row, result];
}
