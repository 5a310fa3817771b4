// @ts-check
// The tables of a search: its texts beside greedy's and the beam's, a user's decoder beside them all, and two temperatures.

import { button, h, help, table } from "../dom.js";
import { clipped, decimal, percent } from "../format.js";
import { sideBySide } from "./shares.js";
import { ending, marked } from "./tokens.js";
import { validity } from "./validity.js";

/** @import { SearchTrace, WholeText } from "#trace" */
/** @typedef {(text: WholeText) => void} Show Finds a text in the tree. */

/** @type {(a: WholeText, b: WholeText) => boolean} */
export const sameText = (a, b) => String(a.token_ids) === String(b.token_ids);

/** A long text's probability can be too small for a number to hold. @param {WholeText} text */
export const chance = ({ probability, logprob }) => percent(logprob == null ? 0 : probability || Number.MIN_VALUE);

/** @param {WholeText} text */
function words({ reasoning, text }, most = Infinity) {
  const all = clipped((reasoning ?? "") + text, most);
  return all ? h("span.words", all.trim() ? all : marked(all)) : h("em", "the empty text");
}

/** @type {(text: WholeText, show: Show, ...badges: unknown[]) => import("../dom.js").Child[]} */
const cells = (text, show, ...badges) => [
  [
    button(words(text), () => show(text), { class: ["link"], title: "Find it in the tree" }),
    text.whole ? ending(text.finish_reason) : h("span.badge", "unfinished"),
    validity(text),
    badges,
  ],
  chance(text),
  decimal(text.logprob),
];

/** The outputs and the rivals' texts, each once, likeliest first. @param {SearchTrace} trace */
function allTexts({ outputs, details }) {
  const all = [...outputs, ...details.rivals.map(({ best }) => best)];
  const distinct = all.filter((text, at) => all.findIndex((other) => sameText(text, other)) === at);
  return distinct.sort((a, b) => (b.logprob ?? -Infinity) - (a.logprob ?? -Infinity));
}

/** @param {SearchTrace} trace @param {Show} show */
export function likeliest(trace, show) {
  const { outputs, details } = trace;
  const rows = allTexts(trace).map((text) => {
    const finders = details.rivals.filter(({ best }) => sameText(best, text));
    const badges = finders.map(({ decoder }) => h(`span.badge.${decoder}`, decoder));
    return [outputs.indexOf(text) + 1 || "", ...cells(text, show, badges)];
  });
  const title = details.proved ? "The likeliest texts" : "The likeliest texts that it found";
  return h(
    "section.card.whole-texts",
    h("h3", title),
    help(
      "A text's probability is the chance that the sampler writes exactly its tokens. Its sum is that of their log-probabilities.",
    ),
    table(title, [["#"], "Text", ["Probability"], ["Sum"]], rows),
  );
}

/** @param {SearchTrace} trace @param {Show} show */
export function besideRivals({ request, outputs, details }, show) {
  const exact = details.rivals.find(({ decoder }) => decoder === "exact");
  const names = {
    greedy: "greedy",
    beam: `beam of ${request.beam_width}`,
    exact: exact?.proved ? "exact" : "exact, not proved",
  };
  const [own] = Object.keys(request.decoder);
  const rows = [
    [
      h("strong", `${own} (yours)`),
      ...(outputs[0] ? cells(outputs[0], show) : ["returned no text", "", ""]),
      details.calls,
    ],
    ...details.rivals.map(({ decoder, best, calls }) => [names[decoder], ...cells(best, show), calls]),
  ];
  const title = "Each decoder's best text";
  return h(
    "section.card.whole-texts",
    h("h3", title),
    help("All have the same knobs. A call asks the model what follows one prefix, and asking again counts again."),
    table(title, ["Decoder", "Text", ["Probability"], ["Sum"], ["Calls"]], rows),
  );
}

/** @param {SearchTrace} trace */
export function twoTemperatures(trace) {
  const temperature = trace.request.text_temperature;
  const rows = allTexts(trace).map((text) => ({
    name: words(text, 60),
    shares: [text.probability, text.token_tempered ?? 0, text.tempered ?? text.tempered_bounds ?? 0],
  }));
  /** @type {Parameters<typeof sideBySide>[1]} */
  const columns = [
    { title: "Before", looks: "model" },
    { title: `${temperature} on tokens`, looks: "other" },
    { title: `${temperature} on texts`, looks: "final" },
  ];
  return [
    h("header", h("h3", `Temperature ${temperature}, two ways`)),
    sideBySide("Each text under the two temperatures", columns, rows, "Text"),
    help(
      "On tokens, it reshapes each step's choice by itself, as the sampler does. On texts, it reshapes the probabilities of whole texts, and keeps their order.",
      trace.outputs[0].tempered == null &&
        " That needs every text, and not all were reached, so the last column has bounds. Top-k or a lower length limit makes the tree smaller.",
    ),
  ];
}
