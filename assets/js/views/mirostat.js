// @ts-check
// Mirostat over a text: each token's surprise, and mu steering it towards tau.

import { BLUE, Chart, GREY, ORANGE, figure, stepAxis, upright } from "../chart.js";
import { h } from "../dom.js";
import { count, decimal, visible } from "../format.js";

/** @import { SampleStep } from "#trace" */
/** @import { Series } from "../chart/types.js" */

const SETTLED = 20; // tokens
const WIDE_OPEN = 15; // bits; a mu above this cuts next to nothing

export class MirostatPicture {
  #sentence = h("p.sentence");
  #chart;

  /** @param {(step: number) => unknown} onStep */
  constructor(onStep) {
    this.#chart = new Chart("Each token's surprise, with mu and tau", 210, ({ x }) => onStep(x - 1));
    const explanation =
      "Surprise is −log₂ of a token's probability after the cut: 1 bit for 50%, 2 for 25%. Tau is the surprise to aim for, and mu sets the cut. A surprise above tau lowers mu, so fewer tokens stay, and one below tau raises it.";
    this.node = figure("Mirostat: steering the surprise", explanation, this.#chart);
    this.node.append(this.#sentence);
    this.node.hidden = true;
  }

  /**
   * @param {SampleStep[]} steps
   * @param {number} selected
   */
  show(steps, selected) {
    const points = steps.flatMap(({ step, choice }) => {
      const { state, numbers } = choice.notes?.mirostat ?? {};
      if (state?.mirostat_mu == null || numbers?.surprise == null || numbers.tau == null) return [];
      return { step, text: choice.token.text, mu: state.mirostat_mu, surprise: numbers.surprise, tau: numbers.tau };
    });
    this.node.hidden = !points.length;
    if (!points.length) return;
    let total = 0;
    const averages = points.map(({ surprise }, at) => (total += surprise) / (at + 1));
    const { tau } = points[0];
    const average = total / points.length;
    const outOfReach = points.length >= SETTLED && average < tau - 1 && points[points.length - 1].mu > WIDE_OPEN;
    const here = points.find(({ step }) => step === selected);
    this.#sentence.textContent =
      `Over ${count(points.length, "token")} the surprise averages ${decimal(average)} bits, and tau is ${tau}.` +
      (outOfReach
        ? " Mirostat can only cut, so it cannot add surprise: try a lower tau or a higher temperature."
        : "") +
      (here ? ` At token ${selected + 1}, mu was ${decimal(here.mu)} and the surprise ${decimal(here.surprise)}.` : "");

    /** @type {(name: string, y: number[], looks: Partial<Series>) => Series} */
    const series = (name, y, looks) => ({
      name,
      x: points.map(({ step }) => step + 1),
      y,
      tip: (at) => `${visible(points[at].text)}: ${name} ${decimal(y[at])} bits`,
      mode: points.length > 1 ? "lines" : "markers",
      ...looks,
    });
    /** @param {"surprise" | "mu" | "tau"} name */
    const column = (name) => points.map((point) => point[name]);
    this.#chart.draw(() => ({
      data: [
        series("surprise", column("surprise"), { mode: "bars", marker: { color: BLUE, opacity: 0.45 } }),
        series("average so far", averages, { line: { color: BLUE, width: 3 } }),
        series("tau", column("tau"), { line: { color: GREY, dash: "dash" } }),
        series("mu", column("mu"), { mode: "lines+markers", line: { color: ORANGE }, marker: { size: 4 } }),
      ],
      x: { ...stepAxis(steps.length, "token"), grid: false },
      y: { title: "bits", zero: true },
      guides: here ? [upright(selected + 1, { color: GREY, width: 1, dash: "dot" })] : [],
    }));
  }
}
