// @ts-check
// The evidence that speculation is exact: what many rounds write at one position, over the target's own probabilities.

import { BLUE, Chart, GREY, ORANGE, figure, plain } from "../chart.js";
import { button, fill, h } from "../dom.js";
import { clipped, decimal, visible, whole } from "../format.js";

/** @import { Counts, Draws, SpeculateTrace } from "#trace" */

export class DrawsCard {
  #chart = new Chart("Speculated draws over the target's probabilities", 240);
  #title = h("span");
  #sentence = h("span");
  #tools = h("span");

  /** @param {() => Promise<unknown>} onAsk */
  constructor(onAsk) {
    this.onAsk = onAsk;
    this.node = figure(this.#title, this.#sentence, this.#chart, this.#tools);
  }

  /**
   * @param {SpeculateTrace} trace
   * @param {number | null} offer Another position, at which draws can be asked for.
   * @param {boolean} elsewhere Whether the draws follow other tokens than those that the run wrote.
   */
  show({ request, outputs }, offer, elsewhere) {
    const draws = outputs[0]?.draws;
    this.node.hidden = !draws && offer == null;
    this.#chart.node.hidden = !draws;
    const ask = button(`Draw at token ${(offer ?? 0) + 1}`, () => {
      fill(this.#tools, h("span.help", "Asking the models…"));
      void this.onAsk();
    });
    fill(this.#tools, offer != null && ask);
    const where = draws && `at token ${draws.step + 1}${elsewhere ? " of another text" : ""}`;
    fill(this.#title, "Is it exact?", where && ` ${whole(request.draws)} draws ${where}`);
    fill(this.#sentence, draws ? finding(draws, request.draws) : "Speculate one token many times, and count.");
    if (draws) this.#chart.draw(() => histogram(draws, request.draws));
  }
}

/** @type {(draws: Draws, total: number) => string} */
function finding({ tokens, others }, total) {
  const all = [...tokens, others];
  /** @param {(counts: Counts) => number} counted */
  const gap = (counted) => decimal(100 * Math.max(...all.map((it) => Math.abs(counted(it) / total - it.p))), 1);
  const [written, guessed] = [gap((it) => it.kept + it.redrawn), gap((it) => it.guessed)];
  const match = `The bars count what was written. Their largest gap from the target's probabilities is ${written} percentage points.`;
  return all.some((it) => it.guessed)
    ? `Each draw is a new round that starts here. ${match} For the guesses alone it is ${guessed}.`
    : `Lookup has no guess here, so each token is drawn by the target. ${match}`;
}

/** @type {(draws: Draws, total: number) => import("../chart.js").Spec} */
function histogram({ tokens, others }, total) {
  const all = others.p || others.guessed ? [...tokens, others] : tokens;
  const names = [...tokens.map(({ text }) => plain(clipped(visible(text), 12))), "all others"];
  const x = all.map((_, at) => at);
  /** @type {(name: string, share: (counts: Counts) => number) => object} */
  const series = (name, share) => ({ name, x, y: all.map(share), hovertemplate: "%{y:.2%}" });
  const ink = getComputedStyle(document.querySelector(".pg") ?? document.body).color;
  const level = { symbol: "line-ew", size: 26, line: { width: 3, color: ink } };
  const ring = { symbol: "circle-open", size: 9, color: GREY, line: { width: 2 } };
  return {
    data: [
      { ...series("guess kept", (it) => it.kept / total), type: "bar", marker: { color: BLUE } },
      { ...series("drawn by the target", (it) => it.redrawn / total), type: "bar", marker: { color: ORANGE } },
      { ...series("target's p", (it) => it.p), mode: "markers", marker: level },
      { ...series("guesses", (it) => it.guessed / total), mode: "markers", marker: ring },
    ],
    layout: {
      barmode: "stack",
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal" },
      xaxis: {
        tickvals: x,
        ticktext: names,
        ticklabeloverflow: "allow",
        autotickangles: [0, -60],
        range: [-0.6, all.length - 0.4],
        showgrid: false,
        zeroline: false,
      },
      yaxis: { tickformat: ".0%", rangemode: "tozero" },
    },
  };
}
