// @ts-check
// A pool of texts: each rule's winner, every text's scores, the votes, the agreement, and the inspector on one token.

import { button, fill, h, help, table } from "../dom.js";
import { clipped, decimal, percent } from "../format.js";
import { agreement, votes } from "./consensus.js";
import { Inspector, stepTarget } from "./inspector.js";
import { TokenText, legend, sequencesOf } from "./tokens.js";

/** @import { ChooseOutput, ChooseTrace, SampleTrace } from "#trace" */
/** @import { Actions, Live } from "./types.js" */

/** @type {Record<ChooseOutput["rule"], { name: string, column: string, how: string, show: (score: number) => string }>} */
const RULES = {
  likelihood: {
    name: "Likeliest",
    column: "Sum",
    how: "The highest sum of log-probabilities. Short texts have an edge.",
    show: decimal,
  },
  per_token: {
    name: "Likeliest per token",
    column: "Per token",
    how: "That sum, divided by the number of tokens.",
    show: decimal,
  },
  vote: { name: "Most votes", column: "Votes", how: "The first text with the commonest answer.", show: percent },
  mbr: {
    name: "Most typical (MBR)",
    column: "Agreement",
    how: "Minimum Bayes risk: the text that is most like the others.",
    show: (score) => decimal(score, 3),
  },
};
const NEEDS_MODEL = "A given text's tokens need the model, and a replay has none. Open the run in the playground.";

/**
 * The `sample` run that draws the same pool, with no steps yet. The inspector asks its questions about this one.
 * @param {ChooseTrace} trace
 * @returns {SampleTrace}
 */
function asSampled(trace) {
  const { texts, rules, answer, judge, add_spaces, ...request } = trace.request;
  return {
    ...trace,
    request: { ...request, kind: "sample" },
    details: trace.details.healing ?? null,
    steps: [],
    outputs: [],
  };
}

/** @type {(output: ChooseOutput) => boolean} A vote in which no text gives an answer has a winner only in name. */
const decided = ({ rule, scores, winner }) => scores[winner] != null && (rule !== "vote" || scores[winner] > 0);

export class ChooseView {
  #inspector = new Inspector();
  #opened = h(".view", { hidden: true }, this.#inspector.card, this.#inspector.depth);
  #winners = h(".winners");
  #pictures = h(".pair");
  #remark = h("p.sentence", { role: "status" });
  /** @type {ChooseOutput[]} Those that have come so far. */
  #outputs = [];
  #seen = 0;

  /**
   * @param {Live<ChooseTrace>} trace
   * @param {Actions} actions
   */
  constructor(trace, actions = {}) {
    const { texts, rules, judge, prompt, messages } = trace.request;
    this.trace = trace;
    this.actions = actions;
    this.sampled = asSampled(trace);
    this.drawn = texts
      ? []
      : sequencesOf(this.sampled).map((_, index) => new TokenText(this.sampled, (step) => this.#open(index, step)));
    const cells = texts?.map((text) => h(".words", text || h("span.help", "(empty)"))) ?? [];
    this.rows = [...cells, ...this.drawn.map(({ node }) => h(".text", node))].map((text, index) => {
      const scores = rules.map(() => h("td.number"));
      return h("tr", h("td", this.#link(index, index + 1)), h("td", text), scores);
    });
    const likelihoods = rules.includes("likelihood") || rules.includes("per_token");
    const subject = (!texts || likelihoods) && (messages?.at(-1)?.content ?? prompt);
    const pool = h(
      "section.card.pool",
      h("h3", subject ? `After “${clipped(subject, 90)}”` : "The texts"),
      table("The texts and their scores", ["No.", "Text", ...rules.map((rule) => [RULES[rule].column])], this.rows),
      h(
        ".underline",
        !texts && legend(),
        help(
          judge && likelihoods && `The log-probabilities in the columns are ${judge}'s. `,
          `★ marks a winner. Click a ${texts ? "text's number to see its tokens" : "token to see why"}.`,
        ),
      ),
      this.#remark,
    );
    this.node = h(".view", this.#winners, pool, this.#opened, this.#pictures);
    this.update();
  }

  update() {
    const { steps, details, running } = this.trace;
    for (const step of steps.slice(this.#seen))
      if ("rule" in step) this.#add(step);
      else this.sampled.steps.push(step);
    this.#seen = steps.length;
    const sequences = sequencesOf(this.sampled);
    this.drawn.forEach((text, index) => text.update(sequences[index], running ? undefined : details.samples[index]));
    this.#winners.hidden = !this.#outputs.length;
    if (!running && !this.#outputs.length) fill(this.#remark, "The run was stopped before any rule had chosen.");
  }

  /** @type {import("./consensus.js").Link} */
  #link = (index, label) =>
    button(label, () => this.#open(index, 0), { class: ["link"], title: `Open text ${index + 1}` });

  /** @param {ChooseOutput} output */
  #add(output) {
    const { rule, scores, winner } = output;
    const column = 1 + this.#outputs.push(output);
    this.rows.forEach((row, index) => {
      const [score, wins] = [scores[index], index === winner && decided(output)];
      row.children[column].classList.toggle("wins", wins);
      fill(row.children[column], wins && "★ ", score == null ? "–" : RULES[rule].show(score));
    });
    this.#winners.append(this.#winner(output));
    if (rule === "vote") this.#pictures.prepend(votes(output, this.trace.request.answer, this.#link));
    if (rule === "mbr") this.#pictures.append(agreement(output, this.#link));
  }

  /** @param {ChooseOutput} output */
  #winner(output) {
    const { rule, scores, winner, text, answers = [] } = output;
    const best = [...scores.keys()].filter((index) => scores[index] === scores[winner]);
    const tied = rule === "vote" ? new Set(best.map((index) => answers[index])).size : best.length;
    const choice = decided(output)
      ? this.#link(winner, `${winner + 1}. ${clipped(text.trim(), 60) || "(empty)"}`)
      : h("p", rule === "vote" ? "No text gives an answer." : "Every text is empty.");
    const tie =
      tied > 1 && decided(output) && ` ${tied} ${rule === "vote" ? "answers" : "texts"} tie, and the first wins.`;
    return h("section.card", h("h3", RULES[rule].name), choice, help(RULES[rule].how, tie));
  }

  /** @param {number} index @param {number} step */
  #open(index, step) {
    this.rows.forEach((row, at) => row.classList.toggle("open", at === index));
    if (this.trace.request.texts) return this.actions.read ? this.actions.read(index) : fill(this.#remark, NEEDS_MODEL);
    const steps = sequencesOf(this.sampled)[index];
    if (!steps[step]) return null;
    this.drawn.forEach((text, at) => text.select(at === index ? step : -1));
    this.#opened.hidden = false;
    const target = stepTarget(this.sampled, steps, index, step, this.actions);
    this.#inspector.show({ ...target, title: `Text ${index + 1}, token ${step + 1}` });
    return (
      this.#inspector.reveal() || this.#inspector.card.querySelector(".bars")?.scrollIntoView({ block: "nearest" })
    );
  }
}
