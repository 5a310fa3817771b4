// The finished texts of a beam search, with each score worked out, and re-ranked as the length penalty moves.

import { Chart, GREY, figure, plain, series, upright } from "../chart.js";
import { fill, fold, h, help, table } from "../dom.js";
import { clipped, decimal } from "../format.js";
import { ending } from "./tokens.js";

const PLOTTED = 6;

export class Ranking {
  #texts = [];
  #table = h("div");
  #note = h("p.sentence", { role: "status" });
  #value = h("output");
  #chart = new Chart("Each finished text's score against the length penalty", 280);

  constructor(request, onPenalty) {
    this.request = request;
    this.penalty = request.length_penalty;
    [this.low, this.high] = [-1, 3];
    const oninput = () => onPenalty(this.slider.valueAsNumber);
    this.slider = h("input", {
      type: "range",
      step: 0.01,
      oninput,
    });
    const formula = request.scoring === "gnmt" ? "((5 + length) ÷ 6) ^ penalty" : "length ^ penalty";
    const plot = figure(
      "Where the winner changes",
      "The highest line wins. A dashed line marks a change of winner, and the dotted one is the present penalty.",
      this.#chart,
    );
    this.node = h(
      "section.card.ranking",
      h("header", h("h3", "Finished texts, best first"), h("label.dial", "Length penalty", this.slider, this.#value)),
      help(
        `Score = sum of log-probabilities ÷ divisor, and the divisor is ${formula}. A higher length penalty favours longer text.`,
      ),
      this.#table,
      this.#note,
      fold("Plot the scores against the length penalty", plot),
    );
  }

  #base = ({ length }) => (this.request.scoring === "gnmt" ? (5 + length) / 6 : length);
  #score = (text, penalty) => text.total / this.#base(text) ** penalty;
  #ranked = (penalty) => this.#texts.toSorted((a, b) => this.#score(b, penalty) - this.#score(a, penalty));

  winner() {
    return this.#ranked(this.penalty)[0];
  }

  show(texts = this.#texts, penalty = this.penalty) {
    this.#texts = texts;
    this.slider.min = this.low = Math.min(this.low, Math.floor(penalty));
    this.slider.max = this.high = Math.max(this.high, Math.ceil(penalty));
    this.slider.value = this.penalty = penalty;
    this.#value.textContent = decimal(penalty);
    this.node.hidden = !texts.length;
    if (!texts.length) return;
    const row = (text, index) => [
      index + 1,
      [h("span.words", text.text), ending(text.finish_reason)],
      decimal(text.total),
      text.length,
      decimal(this.#base(text) ** penalty, 3),
      h("strong", decimal(this.#score(text, penalty), 3)),
    ];
    fill(
      this.#table,
      table(
        "Finished texts",
        [["#"], "Text", ["Sum"], ["Length"], ["Divisor"], ["Score"]],
        this.#ranked(penalty).map(row),
      ),
    );
    const swaps = this.#swaps();
    const changes = swaps.length
      ? `The winner changes at a penalty of ${swaps.map(({ at }) => decimal(at)).join(", and at ")}.`
      : `The winner is the same at every penalty from ${decimal(this.low, 0)} to ${decimal(this.high, 0)}.`;
    const caveat =
      penalty !== this.request.length_penalty &&
      ` Re-ranked without searching again: the search ran at ${decimal(this.request.length_penalty)}, and a new one might finish other texts.`;
    fill(this.#note, changes, caveat);
    this.#chart.draw(() => this.#plot(swaps));
  }

  /** Two scores cross where (base a ÷ base b) ^ penalty = sum a ÷ sum b, and only a longer text can take over. */
  #swaps() {
    const swaps = [];
    for (let leader = this.#ranked(this.low)[0]; ;) {
      const crossing = (text) => ({
        text,
        at: Math.log(text.total / leader.total) / Math.log(this.#base(text) / this.#base(leader)),
      });
      const [next] = this.#texts
        .filter((text) => text.length > leader.length)
        .map(crossing)
        .sort((a, b) => a.at - b.at);
      if (!(next?.at <= this.high)) return swaps;
      swaps.push(next);
      leader = next.text;
    }
  }

  #plot(swaps) {
    const x = Array.from({ length: 81 }, (_, index) => this.low + (index * (this.high - this.low)) / 80);
    const ranked = this.#ranked(this.penalty);
    const texts = [...new Set([this.#ranked(this.low)[0], ...swaps.map(({ text }) => text), ...ranked])].slice(
      0,
      Math.max(PLOTTED, swaps.length + 1),
    );
    const line = (text, index) => ({
      x,
      y: x.map((penalty) => this.#score(text, penalty)),
      mode: "lines",
      line: series(index),
      name: plain(`#${ranked.indexOf(text) + 1} (${text.length} tokens) ${clipped(text.text, 18)}`),
    });
    const shapes = [...swaps.map(({ at }) => upright(at)), upright(this.penalty, { color: GREY, dash: "dot" })];
    return {
      data: texts.map(line),
      layout: { xaxis: { title: "length penalty" }, yaxis: { title: "score" }, shapes, showlegend: true },
    };
  }
}
