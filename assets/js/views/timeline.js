// @ts-check
// A sequence step by step: how sure the model was, and how near it came to stopping.

import { BLUE, Chart, GREY, ORANGE, figure, logAxis, shaded, stepAxis, upright } from "../chart.js";
import { fold } from "../dom.js";
import { decimal, percent, visible } from "../format.js";
import { AllowanceStrip } from "./allowance.js";
import { MirostatPicture } from "./mirostat.js";

/** @import { Choice, Loop, SampleStep } from "#trace" */
/** @import { Series } from "../chart/types.js" */

const CROWDED = 120;

export class Timeline {
  /** @param {(step: number) => unknown} onStep */
  constructor(onStep) {
    /** @param {{ x: number }} point */
    const onPoint = ({ x }) => onStep(x - 1);
    this.confidence = new Chart("The probability of each token, and the entropy at each step", 105, onPoint);
    this.stopping = new Chart("The stop token's probability at each step", 210, onPoint);
    this.mirostat = new MirostatPicture(onStep);
    this.allowance = new AllowanceStrip(onStep);
    this.node = figure(
      "Confidence and entropy",
      "Bars: each token's probability. Line: the entropy, which is how unsure the model was.",
      this.confidence,
    );
    const explanation =
      "A text ends by itself only when the stop token is drawn. Where there is no cross, the knobs removed it.";
    this.stops = fold("Why won't it stop?", figure("The chance of stopping", explanation, this.stopping));
  }

  /** These pictures and an inspector's, in their order on the page. @param {import("./inspector.js").Inspector} inspector */
  around({ guidance, card, depth }) {
    depth.prepend(this.stops);
    return [this.allowance.node, this.mirostat.node, guidance.node, card, this.node, depth];
  }

  /**
   * @param {SampleStep[]} steps
   * @param {number} selected
   * @param {Loop | null} [loop]
   */
  show(steps, selected, loop) {
    this.node.hidden = this.stops.hidden = !steps.length;
    this.mirostat.show(steps, selected);
    this.allowance.show(steps, selected);
    /** @type {(value: (choice: Choice) => number | null, words: (value: number) => string, looks: Partial<Series>) => Series} */
    const series = (value, words, looks) => ({
      x: steps.map(({ step }) => step + 1),
      y: steps.map(({ choice }) => value(choice)),
      tip: (at) => `${visible(steps[at].choice.token.text)}: ${words(value(steps[at].choice) ?? 0)}`,
      mode: steps.length > CROWDED ? "lines" : "lines+markers",
      ...looks,
    });
    const guides = [
      ...(loop ? [shaded(loop.start + 0.5, (loop.end ?? steps.length) + 0.5, ORANGE)] : []),
      ...(selected < steps.length ? [upright(selected + 1, { color: GREY, width: 1 })] : []),
    ];
    this.confidence.draw(() => ({
      data: [
        series(({ token }) => token.p, percent, { mode: "bars", marker: { color: BLUE } }),
        series(
          ({ entropy }) => entropy,
          (bits) => `${decimal(bits)} bits`,
          { right: true, line: { color: ORANGE }, marker: { size: 4 } },
        ),
      ],
      x: { ...stepAxis(steps.length, ""), grid: false },
      y: { range: [0, 1.05], percent: true, unit: 0.5 },
      right: { zero: true, suffix: " bits" },
      guides,
    }));
    this.stopping.draw(() => ({
      data: [
        series((it) => it.stop_p || null, percent, { name: "model", line: { color: GREY } }),
        series((it) => it.final_stop_p || null, percent, {
          name: "after the knobs",
          mode: "markers",
          marker: { symbol: "x", size: 8, color: BLUE },
        }),
      ],
      x: { ...stepAxis(steps.length, "token"), grid: false },
      y: { ...logAxis("probability"), percent: true },
      guides,
    }));
  }
}
