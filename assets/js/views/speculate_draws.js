// @ts-check
// The evidence that speculation is exact: what many rounds write at one position, over the target's own probabilities.

import { BLUE, Chart, GREY, ORANGE, figure } from "../chart.js";
import { button, fill, h } from "../dom.js";
import { clipped, decimal, visible, whole } from "../format.js";

/** @import { Counts, Draws, SpeculateTrace } from "#trace" */
/** @import { Series, Spec } from "../chart/types.js" */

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

/** @type {(draws: Draws, total: number) => Spec} */
function histogram({ tokens, others }, total) {
  const all = others.p || others.guessed ? [...tokens, others] : tokens;
  const labels = [...tokens.map(({ text }) => clipped(visible(text), 12)), "all others"].slice(0, all.length);
  /** @type {(name: string, mode: Series["mode"], share: (counts: Counts) => number, marker: Series["marker"]) => Series} */
  const series = (name, mode, share, marker) => {
    const y = all.map(share);
    return { name, mode, marker, x: [...all.keys()], y, tip: (at) => `${name}: ${decimal(100 * y[at])}%` };
  };
  const kept = all.map((it) => it.kept / total);
  return {
    data: [
      series("guess kept", "bars", (it) => it.kept / total, { color: BLUE }),
      { ...series("drawn by the target", "bars", (it) => it.redrawn / total, { color: ORANGE }), base: kept },
      series("target's p", "markers", (it) => it.p, { symbol: "level", size: 26, color: "var(--ink)" }),
      series("guesses", "markers", (it) => it.guessed / total, { symbol: "ring", size: 9, color: GREY }),
    ],
    x: { labels, grid: false },
    y: { percent: true, zero: true },
  };
}
