// @ts-check
// The watermark detector: a text with its green tokens, over the z-score that they add up to.

import { Chart, GREY, ORANGE, figure, stepAxis } from "../chart.js";
import { fill, h } from "../dom.js";
import { decimal, visible } from "../format.js";
import { GreenText, colourOf } from "./green_text.js";

/** @import { DetectStep, DetectTrace } from "#trace" */
/** @import { Series, Spec } from "../chart/types.js" */
/** @import { Live } from "./types.js" */

const CROWDED = 300; // tokens; past this, the markers would hide the line
const MARKERS = {
  green: { symbol: "triangle", color: "#16a34a", size: 10 },
  "not green": { symbol: "circle", color: GREY, size: 6 },
  "not counted": { symbol: "ring", color: GREY, size: 6 },
};

/** @type {(steps: DetectStep[], threshold: number) => Spec} */
function evidence(steps, threshold) {
  /** @type {(mode: Series["mode"], wanted: (step: DetectStep) => boolean) => Series} */
  const points = (mode, wanted) => {
    const places = [...steps.keys()].filter((at) => wanted(steps[at]));
    /** @param {DetectStep} step */
    const words = (step) => `${visible(step.text)}: ${colourOf(step)}, z = ${decimal(step.z)}`;
    const [x, y] = [places.map((at) => at + 1), places.map((at) => steps[at].z)];
    return { mode, x, y, tip: (at) => words(steps[places[at]]) };
  };
  const markers = Object.entries(steps.length > CROWDED ? {} : MARKERS).map(([name, marker]) => ({
    ...points("markers", (step) => colourOf(step) === name),
    name,
    marker,
  }));
  const across = { x: [0.5, steps.length + 0.5], y: [threshold, threshold] };
  return {
    data: [
      { ...points("lines", () => true), line: { color: GREY, width: 1.5 } },
      ...markers,
      { ...across, name: "threshold", mode: "lines", line: { color: ORANGE, dash: "dash" } },
    ],
    x: stepAxis(steps.length, "token"),
    y: { title: "z-score so far" },
  };
}

export class DetectView {
  #verdict = h("p.sentence", { role: "status" });
  #chart = new Chart("The z-score after each token, and the threshold", 230);
  #figure = figure(
    "The evidence for a watermark",
    "The z-score says how far the count of green tokens is above chance. A green token lifts it, and one that is not green lowers it, unless it repeats an earlier pair of tokens. With no watermark it wanders near 0.",
    this.#chart,
  );

  /**
   * @param {Live<DetectTrace>} trace
   * @param {object & { ownText?: boolean }} options With `ownText`, the page draws the text itself, in a box to type in.
   */
  constructor(trace, { ownText } = {}) {
    this.trace = trace;
    this.text = ownText ? null : new GreenText();
    this.node = h(".view.detect", this.text?.node, this.#verdict, this.#figure);
    this.update();
  }

  /** @param {Live<DetectTrace>} trace */
  show(trace) {
    this.trace = trace;
    this.update();
    return this;
  }

  update() {
    const { request, steps, outputs, running, complete } = this.trace;
    this.node.classList.toggle("waiting", Boolean(running));
    if (running) return; // the earlier picture stays, faded, so that the page does not jump at each key
    this.text?.show(request.text, steps, complete);
    fill(this.#verdict, outputs[0]?.verdict);
    this.#figure.hidden = !outputs[0]?.scored;
    if (outputs[0]?.scored) this.#chart.draw(() => evidence(steps, outputs[0].threshold));
  }
}
