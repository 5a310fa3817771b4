// @ts-check
// The Beam tab's kind of search and its stop strings: from their controls to a request's fields, and back.

import { differ } from "./form.js";
import { unescaped } from "./newlines.js";

/** @import { Form } from "./form.js" */
/** @import { Request } from "./state/state.js" */

export const PLAIN = { beam_groups: 1, diversity_penalty: 0, stochastic: false, seed: null };

/** @param {Form} form @returns {Request} */
export function variationFields(form) {
  const { variation, seed } = form.values;
  const fields = { ...PLAIN, stop: form.lines("stop").map(unescaped) };
  if (variation === "stochastic") return { ...fields, stochastic: true, seed: seed.trim() };
  if (variation === "plain") return fields;
  return { ...fields, beam_groups: form.number("beam_groups"), diversity_penalty: form.number("diversity_penalty") };
}

/** @param {Form} form @param {Request} request One from an earlier release lacks these fields. */
export function variationMoved(form, request) {
  const now = variationFields(form);
  const ran = { ...PLAIN, stop: [], ...request, seed: String(request.seed) };
  return differ(now.beam_groups === 1 ? { ...now, diversity_penalty: null } : now, ran);
}

/** Controls that the request does not use keep their values. @param {Request} request */
export function variationValues({ beam_groups, diversity_penalty, stochastic, seed }) {
  if (stochastic) return { variation: "stochastic", seed: String(seed), "fold variation": true };
  if (beam_groups > 1) return { variation: "groups", beam_groups, diversity_penalty, "fold variation": true };
  return { variation: "plain" };
}
