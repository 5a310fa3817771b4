// @ts-check
// A sequence step by step: how sure the model was, and how near it came to stopping.

import { BLUE, Chart, GREY, ORANGE, figure, logAxis, plain, stepAxis, upright } from "../chart.js";
import { fold } from "../dom.js";
import { decimal, percent, visible } from "../format.js";
import { AllowanceStrip } from "./allowance.js";
import { MirostatPicture } from "./mirostat.js";

/** @import { Choice, Loop, SampleStep } from "#trace" */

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
    /** @type {(value: (choice: Choice) => number | null, words: (value: number) => string, looks: object) => object} */
    const series = (value, words, looks) => ({
      x: steps.map(({ step }) => step + 1),
      y: steps.map(({ choice }) => value(choice)),
      hovertext: steps.map(({ choice }) => plain(`${visible(choice.token.text)}: ${words(value(choice) ?? 0)}`)),
      hoverinfo: "text",
      mode: steps.length > CROWDED ? "lines" : "lines+markers",
      ...looks,
    });
    /** @param {string} title */
    const frame = (title) => {
      const lap = loop && {
        ...upright(loop.start + 0.5, { width: 0 }),
        type: "rect",
        x1: (loop.end ?? steps.length) + 0.5,
        fillcolor: ORANGE,
        opacity: 0.15,
      };
      const cursor = selected < steps.length && upright(selected + 1, { color: GREY, width: 1 });
      return { xaxis: { ...stepAxis(steps.length, title), showgrid: false }, shapes: [lap, cursor].filter(Boolean) };
    };
    this.confidence.draw(() => ({
      data: [
        series(({ token }) => token.p, percent, { type: "bar", marker: { color: BLUE } }),
        series(
          ({ entropy }) => entropy,
          (bits) => `${decimal(bits)} bits`,
          { yaxis: "y2", line: { color: ORANGE }, marker: { size: 4 } },
        ),
      ],
      layout: {
        ...frame(""),
        yaxis: { range: [0, 1.05], tickformat: ".0%", dtick: 0.5 },
        yaxis2: {
          overlaying: "y",
          side: "right",
          rangemode: "tozero",
          showgrid: false,
          tickmode: "auto",
          nticks: 4,
          ticksuffix: " bits",
        },
        showlegend: false,
      },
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
      layout: {
        ...frame("token"),
        yaxis: { ...logAxis("probability", ".2~p"), nticks: 5 },
        showlegend: true,
      },
    }));
  }
}
