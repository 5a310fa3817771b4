// @ts-check
// Ranked candidate answers: bars for one context, and a table of all.

import { figure } from "../chart.js";
import { button, fill, h, help, refill, table, wide } from "../dom.js";
import { count, decimal, distinctLabels, percent, whole } from "../format.js";
import { tint } from "./tokens.js";

/** @import { ScoreOutput, ScoreTrace } from "#trace" */
/** @import { Live } from "./types.js" */

/**
 * An answer's own sum. A trace of the first release has only the sum over the tokens that not all the answers share.
 * @param {ScoreOutput} output
 * @param {string} name
 */
function evidence({ logprobs, tokens, own_logprobs = {}, own_tokens = {} }, name) {
  if (Object.hasOwn(own_tokens, name)) return `${decimal(own_logprobs[name])} over ${count(own_tokens[name], "token")}`;
  if (!tokens[name]) return "the others begin with it";
  return `${decimal(logprobs[name])} over ${count(tokens[name], "unshared token")}`;
}

export class ScoreView {
  #selected = 0;
  #title = h("span");
  #bars = h(".bars.scores");
  #table = h("section.card");

  /** @param {Live<ScoreTrace>} trace */
  constructor(trace) {
    this.trace = trace;
    const { prompts, conversations } = trace.request;
    this.subjects = distinctLabels(prompts ?? conversations?.map((turns) => turns.at(-1)?.content ?? "") ?? [], 90);
    const explanation =
      "If the model had to give one of these answers, these would be its probabilities. Every extra token makes an answer less likely.";
    this.node = h(".view", figure(this.#title, explanation, this.#bars), this.#table);
    this.update();
  }

  update() {
    const { steps, running } = this.trace;
    this.node.hidden = !steps.length;
    if (!steps.length) return;
    this.#drawBars(steps[this.#selected]);
    this.#table.hidden = this.subjects.length < 2;
    if (running) fill(this.#table, help(`${count(steps.length, "context")} scored so far.`));
    else this.#drawTable();
  }

  /** @param {ScoreOutput} output */
  #drawBars(output) {
    const { probabilities } = output;
    /** @param {string} name */
    const bar = (name) =>
      h(
        ".row",
        h("span.name.words", name),
        h("span.track", h("span.bar.solo", wide(probabilities[name]))),
        h("span.number", h("strong", percent(probabilities[name]))),
        h("span.number.was", evidence(output, name)),
      );
    fill(this.#title, `Answers to: ${this.subjects[this.#selected]}`);
    const ranked = this.trace.request.candidates.toSorted((a, b) => probabilities[b] - probabilities[a]);
    fill(
      this.#bars,
      h(".row.head", h("span"), h("span.number", "share"), h("span.number", "log-probability")),
      ranked.map(bar),
    );
  }

  #drawTable() {
    const { steps, request } = this.trace;
    /** @param {number} index */
    const select = (index) => {
      this.#selected = index;
      this.update();
      this.#bars.scrollIntoView({ block: "nearest" });
    };
    const rows = steps.map(({ probabilities }, index) => [
      whole(index + 1),
      button(this.subjects[index], () => select(index), { class: ["link"], "data-key": index }),
      ...request.candidates.map((name) => h("span.token", tint(probabilities[name]), percent(probabilities[name]))),
    ]);
    const headings = [["#"], "Context", ...distinctLabels(request.candidates, 20).map((label) => [label])];
    refill(
      this.#table,
      h("h3", "Every context"),
      help("Click one to see its bars. Share ▸ Table as CSV saves them all."),
      table("Every context", headings, rows),
    );
  }
}
