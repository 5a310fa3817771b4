// Ranked candidate answers: bars for one context, and a table of all.

import { figure } from "../chart.js";
import { button, fill, h, help, refill, table } from "../dom.js";
import { clipped, count, decimal, percent, whole } from "../format.js";
import { chip, tint } from "./tokens.js";

export class ScoreView {
  #selected = 0;
  #title = h("span");
  #bars = h(".bars.scores");
  #table = h("section.card");

  constructor(trace) {
    this.trace = trace;
    const explanation =
      "Each answer's share of the probability that the model gives to these answers together. A longer answer has more tokens to pay for.";
    this.node = h(".view", figure(this.#title, explanation, this.#bars), this.#table);
    this.update();
  }

  #subject(index) {
    const { prompts, conversations } = this.trace.request;
    return clipped(prompts ? prompts[index] : conversations[index].at(-1).content, 90);
  }

  update() {
    const { steps, request } = this.trace;
    this.node.hidden = !steps.length;
    if (!steps.length) return;
    const { probabilities, logprobs, tokens } = steps[this.#selected];
    const bar = (name) =>
      h(
        ".row",
        h(
          "span.take",
          h("span.name", { title: name }, chip(name)),
          h("span.track", h("span.bar.solo", { style: { width: `${100 * probabilities[name]}%` } })),
        ),
        h("span.number", h("strong", percent(probabilities[name]))),
        h("span.number.was", `${decimal(logprobs[name])} over ${count(tokens[name], "token")}`),
      );
    fill(this.#title, `Answers to: ${this.#subject(this.#selected)}`);
    const ranked = request.candidates.toSorted((a, b) => probabilities[b] - probabilities[a]);
    fill(
      this.#bars,
      h(".row.head", h("span"), h("span.number", "share"), h("span.number", "log-probability")),
      ranked.map(bar),
    );

    const choose = (index) =>
      button(this.#subject(index) || "(empty)", () => ((this.#selected = index), this.update()), {
        class: ["link"],
        "data-key": index,
      });
    const row = (step, index) => [
      whole(index + 1),
      choose(index),
      ...request.candidates.map((name) =>
        h("span.token", tint(step.probabilities[name]), percent(step.probabilities[name])),
      ),
    ];
    this.#table.hidden = (request.prompts ?? request.conversations).length < 2;
    const headings = [["#"], "Context", ...request.candidates.map((name) => [clipped(name, 20)])];
    if (!this.trace.running)
      refill(
        this.#table,
        h("h3", "Every context"),
        help("Click one to see its bars. Share ▸ Table as CSV saves them all."),
        table("Every context", headings, steps.map(row)),
      );
    else fill(this.#table, help(`${count(steps.length, "context")} scored so far.`));
  }
}
