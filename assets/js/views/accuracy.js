// @ts-check
// Questions put to several decoders: each one's accuracy, their differences, a grid of the replies, and one reply.

import { figure } from "../chart.js";
import { fill, fold, h, help, pickable, roving, table, tabStop } from "../dom.js";
import { clipped, count, percent, whole } from "../format.js";
import { ending } from "./tokens.js";

/** @import { Accuracy, AccuracyRequest, AccuracyTrace, Attempt, Difference, MarkedReply } from "#trace" */
/** @import { Actions, Live } from "./types.js" */

const CHECKS = {
  contains: "A reply is right if it contains the expected answer.",
  exact: "A reply is right if it is the expected answer, and nothing more.",
  last_number: "A reply is right if its last number is the expected one.",
  json: "A reply is right if all of it is valid JSON.",
};
const INTERVAL =
  "The bar is the 95% interval: where the accuracy would probably lie on many more questions like these.";
const NEEDS_MODEL = "Its tokens need the model, and a replay has none. Open the run in the playground.";

/** @param {AccuracyRequest} request */
export const accuracyFacts = ({ runs, seed, questions }) => [
  [...new Set(Object.values(runs).map(({ model }) => model))].filter(Boolean).join(", "),
  seed != null && `seed ${seed}`,
  count(questions.length, "question"),
];

/** @param {Accuracy} decoder */
function intervalRow({ label, right, answered, accuracy, low, high, texts, cut_off }) {
  const cut = cut_off ? h("span.badge.warm", `${whole(cut_off)} of ${count(texts, "text")} cut off`) : null;
  return h(
    ".decoder",
    h("strong", label),
    h(".range", { style: { "--low-end": low, "--high-end": high, "--at": accuracy } }),
    h("span", h("strong", percent(accuracy)), ` (${percent(low)} to ${percent(high)})`),
    h("span.help", `${whole(right)} of ${whole(answered)} right`, cut),
  );
}

/** @param {Difference[]} pairs */
function differences(pairs) {
  /** @param {Difference} pair */
  const row = ({ more_than_noise: real, verdict, p_value }) =>
    h(
      "p.difference",
      h("span.badge", { class: [real && "good"] }, real ? "more than noise" : "could be noise"),
      h("span", verdict, " ", h("span.help", `p = ${percent(p_value)}`)),
    );
  const shared = pairs.length > 1 ? `, which is 5% shared among the ${pairs.length} pairs` : "";
  const how =
    "A decoder wins a question if it is right and the other is wrong. If the two were equally good, each win would " +
    "be the toss of a coin, and p is how often a coin would split the wins this unevenly. A difference is more than " +
    `noise if p is under ${percent(pairs[0].threshold)}${shared}. “Could be noise” does not mean that they are ` +
    "equal: more questions may tell them apart.";
  return h("section.card", h("h3", "Is it more than luck?"), pairs.map(row), fold("How this is decided", help(how)));
}

export class AccuracyView {
  #results = h(".view");
  #reply = h("section.card.reply", { hidden: true, role: "status" });
  #rows;
  /** @type {HTMLElement[]} One for each step so far. */
  #cells = [];

  /**
   * @param {Live<AccuracyTrace>} trace
   * @param {Actions} actions
   */
  constructor(trace, actions = {}) {
    const { runs, check } = trace.request;
    this.trace = trace;
    this.actions = actions;
    this.labels = Object.keys(runs);
    const grid = roving(table("The replies", ["Question", "Expected", ...this.labels], []));
    this.#rows = /** @type {HTMLTableSectionElement} */ (grid.querySelector("tbody"));
    const about = help(CHECKS[check], " ✂ marks a text that the length limit cut off. Click a reply to open it.");
    this.node = h(".view", this.#results, h("section.card.marks", h("h3", "The replies"), about, grid), this.#reply);
    this.update();
  }

  update() {
    const { steps, outputs, running } = this.trace;
    for (const reply of steps.slice(this.#cells.length)) this.#add(reply);
    tabStop(this.#rows);
    if (!outputs.length) return void fill(this.#results, h("p.sentence", this.#soFar(running)));
    const pairs = outputs.flatMap((decoder) => decoder.differences);
    const cut = outputs.some(({ cut_off }) => cut_off) ? "" : " No text was cut off.";
    const intervals = figure("Accuracy", INTERVAL + cut, h(".intervals", outputs.map(intervalRow)));
    fill(this.#results, intervals, pairs.length > 0 && differences(pairs));
  }

  /** @param {boolean} [running] */
  #soFar(running) {
    const { steps } = this.trace;
    if (!steps.length) return running ? "Asking the first question…" : "The run was stopped before its first reply.";
    const answeredByAll = steps.slice(0, steps.length - (steps.length % this.labels.length) || undefined);
    const counts = [...Map.groupBy(answeredByAll, ({ label }) => label)].map(
      ([label, replies]) => `${label}: ${replies.filter(({ right }) => right).length} of ${replies.length}`,
    );
    return `Right so far. ${counts.join(" · ")}`;
  }

  /** @param {MarkedReply} reply */
  #add({ label, question, texts, right, gist }) {
    const [index, asked] = [this.#cells.length, this.trace.request.questions[question]];
    if (!this.#rows.children[question]) {
      const words = h("td", { title: asked.question }, `${question + 1}. ${clipped(asked.question, 70)}`);
      const places = this.labels.map(() => h("td"));
      this.#rows.append(h("tr", words, h("td", clipped(asked.answer, 20)), places));
    }
    const cut = texts.filter(({ finish_reason }) => finish_reason === "length").length;
    const name = `Question ${question + 1}, ${label}: ${right ? "right" : "wrong"}, ${gist}${cut ? `, ${cut} cut off` : ""}`;
    const cell = h(
      "span.pick.mark",
      { ...pickable(index, (event) => this.#open(index, event)), class: [right && "right"], "aria-label": name },
      `${right ? "✓" : "✕"} ${gist}`,
      cut > 0 && [" ", h("span.cut-off", "✂", texts.length > 1 && cut)],
    );
    this.#cells.push(cell);
    this.#rows.children[question].children[2 + this.labels.indexOf(label)].append(cell);
  }

  /** @param {number} index @param {MouseEvent} event */
  #open(index, event) {
    this.show(index);
    const reveal = () => event.detail && this.#reply.scrollIntoView({ block: "start" }); // not for the arrow keys
    this.actions.inspect?.(index, reveal);
    reveal();
  }

  /** Show one of the replies, as it was recorded. @param {number} index */
  show(index) {
    const { label, question, texts, winner, right } = this.trace.steps[index];
    const { questions, check, vote_on } = this.trace.request;
    const asked = questions[question];
    const onPart = vote_on ? vote_on !== "whole" : check === "last_number";
    this.#cells.forEach((cell, at) => cell.classList.toggle("selected", at === index));
    /** @param {Attempt} it */
    const words = (it) => h(".words", it.text.trim() || "(empty)", ending(it.finish_reason));
    /** @type {(it: Attempt, at: number) => import("../dom.js").Child[]} */
    const voter = (it, at) => [
      at + 1,
      words(it),
      ...(onPart ? [clipped(it.answer ?? "none", 30)] : []),
      [at === winner && "★\xa0", it.answer == null ? 0 : texts.filter(({ answer }) => answer === it.answer).length],
    ];
    const headings = ["No.", "Text", ...(onPart ? ["Answer"] : []), ["Votes"]];
    this.#reply.hidden = false;
    fill(
      this.#reply,
      h("h3", `Question ${question + 1}, ${label}: ${right ? "right" : "wrong"}`),
      h("p.asked", asked.question),
      texts.length > 1 ? table("The samples", headings, texts.map(voter)) : words(texts[0]),
      help(
        asked.answer && check !== "json" && `Expected: ${asked.answer.replace(/\.$/, "")}. `,
        texts.length > 1 &&
          `★ is the reply: the first text${texts[winner].answer == null ? ", as none gives an answer" : " with the commonest answer"}. `,
        !this.actions.inspect && NEEDS_MODEL,
      ),
    );
  }
}
