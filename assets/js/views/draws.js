// @ts-check
// The texts that a stochastic beam search drew. It stands in for `Ranking`, and no length penalty moves it.

import { fill, h, help, table } from "../dom.js";
import { count, decimal, percent, sum } from "../format.js";
import { ending } from "./tokens.js";
import { validAndDistinct, validity } from "./validity.js";

/** @import { BeamRequest, Hypothesis } from "#trace" */

export class Draws {
  /** @type {Hypothesis[]} */
  #texts = [];
  #table = h("div");
  #note = h("p.sentence", { role: "status" });
  #over;

  /**
   * @param {BeamRequest} request
   * @param {() => boolean} over Whether the search has run to its end.
   */
  constructor(request, over) {
    this.request = request;
    this.penalty = request.length_penalty;
    this.#over = over;
    this.node = h(
      "section.card.ranking",
      h("header", h("h3", "Texts drawn, in order")),
      help(
        "Random noise is added to each sum, and the highest noisy sums are drawn. So a likely text comes up often, " +
          "but no text twice. Length penalty and Stop early play no part.",
        request.stop.length > 0 && " A text's numbers include the tokens of its stop string.",
      ),
      this.#table,
      this.#note,
    );
  }

  winner() {
    return this.#texts[0];
  }

  show(texts = this.#texts) {
    const drawn = texts.toSorted((a, b) => (b.noisy ?? 0) - (a.noisy ?? 0)).slice(0, this.request.beam_width);
    this.#texts = validAndDistinct(drawn);
    this.node.hidden = !texts.length;
    /** @param {Hypothesis} text */
    const probability = (text) => Math.exp(sum(text.logprobs));
    /** @type {(text: Hypothesis, index: number) => import("../dom.js").Child[]} */
    const row = (text, index) => [
      index + 1,
      [h("span.words", text.text), ending(text.finish_reason), validity(text)],
      percent(probability(text)),
      decimal(text.total),
      h("strong", decimal(text.noisy)),
    ];
    const headings = [["#"], "Text", ["Model's probability"], ["Sum"], ["Noisy sum"]];
    fill(this.#table, table("Texts drawn", headings, this.#texts.map(row)));
    const share = percent(sum(this.#texts.map(probability)));
    fill(
      this.#note,
      this.#over()
        ? `The model gives the ${count(this.#texts.length, "text")} drawn ${share} in all.`
        : "The search has not ended, so these are not yet the draws.",
      new Set(this.#texts.map(({ text }) => text)).size < this.#texts.length &&
        " Texts that read alike differ in their tokens.",
      new Set(this.#texts.map(({ valid }) => valid)).size > 1 && " Valid texts come first.",
    );
  }
}
