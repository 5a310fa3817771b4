// A sequence step by step: how sure the model was, and how near it came to stopping.

import { BLUE, Chart, GREY, ORANGE, figure, plain, stepAxis, upright } from "../chart.js";
import { percent, visible } from "../format.js";

export class Timeline {
  constructor(onStep) {
    this.chart = new Chart("Confidence, entropy and the stop token's probability at each step", 290, ({ x }) => onStep(x - 1));
    const explanation = "The model's probability for each token, its entropy, and the chance of the stop token, which is all that can end a text early.";
    this.node = figure("Step by step", explanation, this.chart);
  }

  show(steps, selected, loop) {
    this.chart.draw(() => {
      const x = steps.map(({ step }) => step + 1);
      const mode = steps.length > 120 ? "lines" : "lines+markers";
      const line = (yaxis, color, value, words, more = {}) => ({
        x, yaxis, mode, line: { color, width: 2 }, marker: { size: 5 }, hoverinfo: "text", showlegend: false,
        y: steps.map(({ choice }) => value(choice)),
        hovertext: steps.map(({ choice }) => plain(`${visible(choice.token.text)}: ${words(value(choice))}`)),
        ...more,
      });
      const band = loop && { type: "rect", x0: loop.start + 0.5, x1: steps.length + 0.5, yref: "paper", y0: 0, y1: 1, fillcolor: ORANGE, opacity: 0.12, line: { width: 0 } };
      const after = { name: "stop, after the knobs", showlegend: true, mode: "markers", marker: { symbol: "x", size: 6, color: BLUE } };
      return {
        data: [
          line("y", BLUE, (choice) => choice.token.p, percent),
          line("y2", GREY, (choice) => choice.entropy, (bits) => `${bits.toFixed(2)} bits`),
          line("y3", ORANGE, (choice) => choice.stop_p || null, (p) => `the model stops with ${percent(p)}`, { name: "stop, model", showlegend: true }),
          line("y3", BLUE, (choice) => choice.final_stop_p || null, (p) => `after the knobs, it stops with ${percent(p)}`, after),
        ],
        layout: {
          xaxis: { ...stepAxis(steps.length, "token"), anchor: "y3" },
          yaxis: { title: "confidence", domain: [0.68, 1], range: [0, 1.08], tickformat: ".0%", dtick: 0.5 },
          yaxis2: { title: "entropy", domain: [0.35, 0.61], rangemode: "tozero", nticks: 4 },
          yaxis3: { title: "stop", domain: [0, 0.28], type: "log", exponentformat: "power", nticks: 4 },
          shapes: [band, selected < steps.length && upright(selected + 1, { color: GREY, width: 1 })].filter(Boolean),
        },
      };
    });
  }
}
