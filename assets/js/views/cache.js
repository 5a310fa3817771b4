// @ts-check
// What the key-value cache saves: a row for each pass, with the tokens that it computes and those that it reuses.

import { figure } from "../chart.js";
import { fill, fold, h, wide } from "../dom.js";
import { count, decimal, whole } from "../format.js";
import { chip } from "./tokens.js";

/** @import { SampleStep } from "#trace" */
/** @import { SamplingTrace } from "./types.js" */

const MOST_ROWS = 24;

export class CachePicture {
  #rows = h(".cache-passes");
  #sentence = h("p.sentence");
  #card = figure(
    "The work in each pass",
    [
      "Each pass through the model writes one token, and needs the keys and values of the whole text so far. ",
      "The cache keeps them, so only new tokens are computed (blue) and the rest are reused (grey). ",
      "The counts are for a run that starts with an empty cache.",
    ],
    this.#rows,
  );
  node = fold("What the key-value cache saves", this.#card);

  constructor() {
    this.#rows.before(this.#sentence);
  }

  /** @param {SamplingTrace} trace @param {SampleStep[]} steps */
  show({ request, prompt, source, outputs, notices }, steps) {
    // A toy has no cache. Several texts, a contrast, a source or a text that was cropped would each change the sums.
    const onePlainText =
      outputs.length === 1 && !source?.length && !notices.length && !steps[0]?.choice.notes?.guidance;
    this.node.hidden = !(request.kind === "sample" && request.table == null && onePlainText && steps.length);
    if (this.node.hidden) return;
    const passes = steps.map(({ choice }, at) => ({
      token: choice.token.text,
      needed: prompt.length + at,
      computed: at === 0 ? prompt.length : 1,
    }));
    const shown = passes.slice(0, MOST_ROWS);
    const longest = shown[shown.length - 1].needed;
    /** @type {(looks: string, tokens: number) => HTMLElement} */
    const bar = (looks, tokens) => h(`span.${looks}`, wide(tokens / longest));
    fill(
      this.#rows,
      shown.map(({ token, needed, computed }, at) => [
        h("span.help", `Pass ${at + 1}`),
        h("span.tokens", bar("reused", needed - computed), bar("computed", computed)),
        h("span.help", `${whole(computed)} of ${whole(needed)}`),
        h("span", chip(token)),
      ]),
    );
    const cached = passes.reduce((total, pass) => total + pass.computed, 0);
    const uncached = passes.reduce((total, pass) => total + pass.needed, 0);
    this.#sentence.textContent =
      `With the cache, the model computes ${count(cached, "token")}. Without it, the model would compute ` +
      `${whole(uncached)}, which is ${decimal(uncached / cached, 1)} times as many.` +
      (shown.length < passes.length ? ` These are the first ${MOST_ROWS} of ${whole(passes.length)} passes.` : "");
  }
}
