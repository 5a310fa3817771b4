// @ts-check
// The finished texts of a beam search, with each score worked out, and re-ranked as the length penalty moves.

import { Chart, GREY, figure, series, upright } from "../chart.js";
import { fill, fold, h, help, table } from "../dom.js";
import { decimal, distinctLabels } from "../format.js";
import { ending } from "./tokens.js";
import { validAndDistinct, validity } from "./validity.js";

/** @import { BeamRequest, Hypothesis } from "#trace" */
/** @import { Series, Spec } from "../chart/types.js" */
/** @typedef {{ text: Hypothesis, at: number }} Swap A text takes the lead at this penalty. */

const PLOTTED = 6;

/**
 * Rounded up, so that the winner has changed for whoever types this number in.
 * @param {number} penalty
 */
const tippingPoint = (penalty) => decimal(Math.ceil(penalty * 1000) / 1000, 3);

export class Ranking {
  /** @type {Hypothesis[]} */
  #texts = [];
  low = -1;
  high = 3;
  #table = h("div");
  #note = h("p.sentence", { role: "status" });
  #value = h("output");
  #chart = new Chart("Each finished text's score against the length penalty", 280);

  /**
   * @param {BeamRequest} request
   * @param {((penalty: number) => void) | null} onPenalty Without it, the card has no slider.
   */
  constructor(request, onPenalty) {
    this.request = request;
    this.penalty = request.length_penalty;
    /** @type {HTMLInputElement} */
    this.slider = h("input", { type: "range", step: 0.01, oninput: () => onPenalty?.(this.slider.valueAsNumber) });
    const dial = onPenalty
      ? h("label.dial", "Length penalty", this.slider, this.#value)
      : h("span.help", "at length penalty ", this.#value);
    const formula = request.scoring === "gnmt" ? "((5 + length) ÷ 6) ^ penalty" : "length ^ penalty";
    const plot = figure(
      "Where the winner changes",
      "The highest line wins. A dashed line marks a change of winner, and the dotted one is the present penalty.",
      this.#chart,
    );
    this.node = h(
      "section.card.ranking",
      h("header", h("h3", "Finished texts, best first"), dial),
      help(
        `Score = sum of log-probabilities ÷ divisor, and the divisor is ${formula}. A higher length penalty favours longer text.`,
      ),
      this.#table,
      this.#note,
      fold("Plot the scores against the length penalty", plot),
    );
  }

  /** @param {Hypothesis} text */
  #base = ({ length }) => (this.request.scoring === "gnmt" ? (5 + length) / 6 : length);
  /** @type {(text: Hypothesis, penalty: number) => number} */
  #score = (text, penalty) => text.total / this.#base(text) ** penalty;
  /** @param {number} penalty */
  #ranked = (penalty) =>
    validAndDistinct(this.#texts.toSorted((a, b) => this.#score(b, penalty) - this.#score(a, penalty)));

  /** @param {Hypothesis} text */
  #group = ({ group = 0 }) => this.request.beam_groups > 1 && h("span.badge", `group ${group + 1}`);

  winner() {
    return this.#ranked(this.penalty)[0];
  }

  show(texts = this.#texts, penalty = this.penalty) {
    this.#texts = texts;
    this.penalty = penalty;
    this.low = Math.min(this.low, Math.floor(penalty));
    this.high = Math.max(this.high, Math.ceil(penalty));
    Object.assign(this.slider, { min: this.low, max: this.high, value: penalty });
    this.#value.textContent = decimal(penalty, Number(penalty.toFixed(2)) === penalty ? 2 : 4);
    this.node.hidden = !texts.length;
    if (!texts.length) return;
    /** @type {(text: Hypothesis, index: number) => import("../dom.js").Child[]} */
    const row = (text, index) => [
      index + 1,
      [h("span.words", text.text), ending(text.finish_reason), validity(text), this.#group(text)],
      decimal(text.total),
      text.length,
      decimal(this.#base(text) ** penalty, 3),
      h("strong", decimal(this.#score(text, penalty), 3)),
    ];
    const headings = [["#"], "Text", ["Sum"], ["Length"], ["Divisor"], ["Score"]];
    fill(this.#table, table("Finished texts", headings, this.#ranked(penalty).map(row)));
    const swaps = this.#swaps();
    const changes = swaps.length
      ? `The winner changes at a penalty of ${swaps.map(({ at }) => tippingPoint(at)).join(", and at ")}.`
      : `The winner is the same at every penalty from ${decimal(this.low, 0)} to ${decimal(this.high, 0)}.`;
    const caveat =
      penalty !== this.request.length_penalty &&
      ` Re-ranked without searching again: the search ran at ${decimal(this.request.length_penalty)}, and a new one might finish other texts.`;
    const listed = this.#ranked(penalty);
    const twice = new Set(listed.map(({ text }) => text)).size < listed.length;
    const mixed = new Set(listed.map(({ valid }) => valid)).size > 1 && " Valid texts come first, whatever the scores.";
    fill(this.#note, changes, mixed, caveat, twice && ` A text that is listed twice ${this.#whyTwice()}.`);
    this.#chart.draw(() => this.#plot(swaps));
  }

  #whyTwice() {
    const { beam_groups, stop } = this.request;
    const causes = [beam_groups > 1 && "was found by two groups", stop?.length > 0 && "was stopped in two ways"];
    return [...causes.filter(Boolean), "was split into tokens in two ways"].join(", or ");
  }

  /** Two scores cross where (base a ÷ base b) ^ penalty = sum a ÷ sum b, and only a longer text can take over. */
  #swaps() {
    /** @type {Swap[]} */
    const swaps = [];
    for (let leader = this.#ranked(this.low)[0]; ;) {
      /** @param {Hypothesis} text */
      const crossing = (text) => ({
        text,
        at: Math.log(text.total / leader.total) / Math.log(this.#base(text) / this.#base(leader)),
      });
      const [next] = this.#texts
        .filter((text) => text.length > leader.length && text.valid === leader.valid)
        .map(crossing)
        .sort((a, b) => a.at - b.at);
      if (!(next?.at <= this.high)) return swaps;
      if (next.text.valid == null || next.text.text !== leader.text) swaps.push(next);
      leader = next.text;
    }
  }

  /** @param {Swap[]} swaps @returns {Spec} */
  #plot(swaps) {
    const x = Array.from({ length: 81 }, (_, index) => this.low + (index * (this.high - this.low)) / 80);
    const ranked = this.#ranked(this.penalty);
    const rivals = ranked.filter(({ valid }) => valid === ranked[0].valid);
    const winnersFirst = new Set([this.#ranked(this.low)[0], ...swaps.map(({ text }) => text), ...rivals]);
    const texts = [...winnersFirst].slice(0, Math.max(PLOTTED, swaps.length + 1));
    const names = distinctLabels(
      texts.map(({ text }) => text),
      22,
    );
    /** @type {(text: Hypothesis) => number} A text is listed in only one of its splits. */
    const place = (text) => ranked.findIndex((it) => (it.valid == null ? it === text : it.text === text.text)) + 1;
    /** @type {(text: Hypothesis, index: number) => Series} */
    const line = (text, index) => ({
      x,
      y: x.map((penalty) => this.#score(text, penalty)),
      mode: "lines",
      line: series(index),
      name: `#${place(text)} (${text.length} tokens) ${names[index]}`,
      tip: (at) => `#${place(text)} scores ${decimal(this.#score(text, x[at]), 3)} at a penalty of ${decimal(x[at])}`,
    });
    const guides = [...swaps.map(({ at }) => upright(at)), upright(this.penalty, { color: GREY, dash: "dot" })];
    return {
      data: texts.map(line),
      x: { title: "length penalty", range: [this.low, this.high] },
      y: { title: "score" },
      guides,
    };
  }
}
