// @ts-check
// A beam search: the tree, one step's ranking, the fate of any node or text, and the final scores.

import { figure } from "../chart.js";
import { askFor, fill, fold, h, help, refill, roving, tabStop } from "../dom.js";
import { clipped, count, decimal, percent } from "../format.js";
import { Dock } from "./dock.js";
import { Draws } from "./draws.js";
import { grow, laterLife, newRoot, nodesAlong } from "./lineage.js";
import { Ranking } from "./ranking.js";
import { hasSource, sourceOf } from "./source.js";
import { stepTable } from "./step_table.js";
import { Stepper } from "./stepper.js";
import { chip, promptTokens, trailingSpace } from "./tokens.js";
import { Tree, legendOf } from "./tree.js";
import { constraintOf } from "./validity.js";

/** @import { BeamTrace, PathReport } from "#trace" */
/** @import { TreeNode } from "./lineage.js" */
/** @import { Actions, Live } from "./types.js" */

const ROOT_TOKENS = 6;
const VERDICTS = {
  won: "The search found it.",
  search_error: "A search error: the model prefers your text, but the search lost it.",
  model_error: "No search error: the model itself prefers the winner. If your text is better, that is a model error.",
  impossible: "Impossible under these rules.",
  open: "Too short to tell.",
  drawn: "Drawn.",
  not_drawn: "Not this time.",
};

export class BeamView {
  #root = newRoot();
  /** @type {TreeNode[][]} */
  #levels = [];
  /** @type {TreeNode | null} */
  #selected = null;
  #width = 0;
  #fittedAt = 0;
  #tree = new Tree(this.#root, (node) => this.#select(node));
  #stepper = new Stepper(1, (byHand) => (byHand ? this.#follow() : this.#draw()));
  #fate = h("p.sentence.fate", { role: "status" });
  #dock = new Dock(this.#fate);
  #stepTitle = h("h3");
  #stepTable = roving(h("div"));
  #answer = h(".lookups", { role: "status" });

  /**
   * @param {Live<BeamTrace>} trace
   * @param {Actions} actions
   */
  constructor(trace, actions = {}) {
    this.trace = trace;
    const { request, prompt } = trace;
    // The page has a Length penalty among its controls, so only a replay needs one in the table.
    this.ranking = request.stochastic
      ? new Draws(request, () => Boolean(this.trace.details.ended))
      : new Ranking(request, actions.whyNot ? null : (penalty) => this.rerank(penalty));
    this.crown = request.stochastic ? "first draw" : "winner";
    this.rankingDock = new Dock(this.ranking.node);
    const explanation = `Each number is a text's sum of log-probabilities, not its score. ${legendOf(this.crown)} Click a token to see what became of it.`;
    const tree = figure("The search tree", explanation, this.#tree.node, this.#tree.tools);
    this.#tree.node.before(this.#stepper.node);
    tree.append(this.#dock.node);
    const offline = () => fill(this.#answer, help("Scoring a new text needs the model, and a replay has none."));
    const question = askFor(
      "Why not this text?",
      hasSource(trace) ? "type an output, or its start" : "type a continuation",
      "Score it",
      actions.whyNot ?? offline,
    );
    question.querySelector("input")?.setAttribute("value", request.why_not ?? "");
    const step = h(
      "section.card.step",
      this.#stepTitle,
      help(
        `Every live beam is extended by every token. These are the best extensions, ranked by their ${request.stochastic ? "noisy " : ""}sums.`,
        request.stochastic && " A beam's best extension keeps that beam's noisy sum. Its other extensions get less.",
        request.beam_groups > 1 &&
          ` Groups choose in turn, and a token loses ${request.diversity_penalty} for each beam of an earlier group that took it at this step.`,
        request.no_repeat_ngram_size > 0 &&
          request.scoring === "gnmt" &&
          " A blocked token's row shows what it had before the block. Its share goes to that beam's other tokens.",
        constraintOf(request) && " A forbidden token's share goes to no other token, so a beam pays for what it lost.",
      ),
      this.#stepTable,
    );
    this.node = h(
      ".view",
      trailingSpace(trace, actions.heal),
      hasSource(trace) && h("section.card", sourceOf(trace)),
      tree,
      this.rankingDock.node,
      h("section.card.question", question, this.#answer),
      step,
      !hasSource(trace) && fold(`The prompt, as ${count(prompt.length, "token")}`, h(".text", promptTokens(prompt))),
    );
    new ResizeObserver(() => this.#fit()).observe(tree);
    this.update();
  }

  update() {
    const { steps, details, running } = this.trace;
    grow(this.#root, this.#levels, steps);
    this.ranking.show(details.ranking.length ? details.ranking : steps.flatMap((step) => step.finished));
    this.#stepper.extend(steps.length);
    this.#fit(!running || steps.length > 1.3 * this.#fittedAt);
    this.#drawAnswer();
  }

  /**
   * Take the same search run again, at another length penalty or with a question, and keep the visitor's place in it.
   * @param {Live<BeamTrace>} trace
   */
  show(trace) {
    const was = this.#selected;
    [this.trace, this.#levels, this.#root.children] = [trace, [], []];
    grow(this.#root, this.#levels, trace.steps);
    this.#selected = (was && this.#levels[was.step]?.find(({ key, id }) => key === was.key && id === was.id)) ?? null;
    this.ranking.request = trace.request;
    this.ranking.penalty = trace.request.length_penalty;
    this.update();
    return this;
  }

  /** @param {number} penalty */
  rerank(penalty) {
    if (penalty === this.ranking.penalty || this.ranking instanceof Draws) return;
    this.ranking.show(undefined, penalty);
    this.#draw();
    this.#drawAnswer();
    this.rankingDock.reveal();
  }

  /** The trace's own sentences do not follow a re-ranking, and have to say so. */
  #scoredAt() {
    const { length_penalty } = this.trace.request;
    return (
      this.ranking.penalty !== length_penalty &&
      ` (This is at the search's own length penalty, ${decimal(length_penalty)}.)`
    );
  }

  #drawAnswer() {
    const { why_not } = this.trace.details;
    fill(this.#answer, why_not && this.#report(why_not));
  }

  #fit(again = false) {
    if (!again && this.#width === this.#tree.node.clientWidth) return;
    this.#tree.fit();
    [this.#width, this.#fittedAt] = [this.#tree.node.clientWidth, this.trace.steps.length];
  }

  /** @param {TreeNode} node */
  #select(node) {
    this.#selected = node;
    this.#draw();
    if (!this.#dock.reveal()) this.#fate.scrollIntoView({ block: "nearest" }); // a tall tree fills a laptop's screen
  }

  /** The stepper has moved, so the explanation leaves the token that was clicked. */
  #follow() {
    this.#selected = null;
    this.#draw();
    this.#tree.bringIntoView(this.#levels[this.#stepper.step - 1]?.filter(({ fate }) => fate !== "pruned") ?? []);
  }

  #draw() {
    const { request, prompt, steps, running } = this.trace;
    const step = this.#stepper.step - 1;
    if (!steps[step]) return;
    const over = !running && step === steps.length - 1;
    const best = over && this.ranking.winner();
    const end = [prompt.length > ROOT_TOKENS && "…", promptTokens(prompt.slice(-ROOT_TOKENS))];
    const label = request.messages ? "the reply" : hasSource(this.trace) ? "the output" : end;
    const winner = best ? this.#levels[best.length - 1][best.node] : null;
    const selected = this.#selected;
    const looks = { label, crown: this.crown, grouped: request.beam_groups > 1 };
    this.#tree.draw({ levels: this.#levels, step, selected, winner, greedy: this.#greedy(), ...looks });
    fill(this.#fate, selected ? this.#fateOf(selected, step, over) : over ? this.#ending() : this.#tally(step));
    this.#rank(selected?.step ?? step);
    this.node.classList.toggle("midway", Boolean(selected) || !best);
  }

  /** The greedy path: its nodes in the tree, and the tokens that it went on to write outside it. */
  #greedy() {
    const tokens = this.trace.details.greedy?.tokens ?? [];
    const nodes = nodesAlong(this.#root, tokens);
    return { nodes, rest: tokens.slice(nodes.length) };
  }

  #ending() {
    const { ended, greedy } = this.trace.details;
    const words = greedy && h("span.words", `“${clipped(greedy.text, 70)}”`);
    return [ended, greedy && [h("strong", " Greedy"), " writes ", words, `. ${greedy.why}`, this.#scoredAt()]];
  }

  /** @param {number} step */
  #tally(step) {
    const { cut, extensions, groups } = this.trace.steps[step];
    const [kept, finished] = ["kept", "finished"].map((name) => extensions.filter(({ fate }) => fate === name).length);
    return [
      h("strong", `Step ${step + 1}`),
      ` keeps ${count(kept, "beam")}`,
      finished > 0 && ` and finishes ${count(finished, "text")}`,
      groups?.length ? `, in ${count(groups.length, "group")}. Each group has a cut line of its own.` : this.#line(cut),
    ];
  }

  /** @param {number | null} cut */
  #line(cut) {
    if (cut == null) return ". There is room for all that can go on.";
    return `. What ${this.trace.request.stochastic ? "has a noisy sum below" : "sums to less than"} ${decimal(cut)} is dropped.`;
  }

  /**
   * @param {TreeNode} node
   * @param {number} shown
   * @param {boolean} over
   */
  #fateOf(node, shown, over) {
    const { request, steps } = this.trace;
    const ruled = request.no_repeat_ngram_size > 0 || request.repetition_penalty !== 1;
    const basis = node.fate === "blocked" ? " before the block" : ruled ? " after the rules against repeats" : "";
    return [
      chip(node.text),
      ` at step ${node.step + 1}, with probability ${percent(Math.exp(node.logprob))}${basis}. ${node.why} `,
      laterLife(node, steps, shown, over),
      node.fate === "finished" && this.#scoredAt(),
    ];
  }

  /** @param {number} step */
  #rank(step) {
    const { request, steps } = this.trace;
    fill(this.#stepTitle, `The ranking at step ${step + 1}`);
    refill(
      this.#stepTable,
      stepTable(request, steps[step], this.#levels[step], this.#selected, (node) => this.#select(node)),
    );
    tabStop(this.#stepTable);
  }

  /** @param {PathReport} report */
  #report({ tokens, totals, score, verdict, why, shortened }) {
    const sum =
      totals.length === tokens.length &&
      ` Sum ${decimal(totals.at(-1))}${score == null || this.trace.request.stochastic ? "" : `, score ${decimal(score, 3)}`}.`;
    const tooLong = `Your text is over the length limit, so this is about its first ${count(tokens.length, "token")} only. Raise the limit to score all of it.`;
    const chips = tokens.map(({ text }) => chip(text));
    const ruling = h("p", h("strong", VERDICTS[verdict]), ` ${why}`, this.#scoredAt());
    return h(".lookup", shortened && h("p.notice", tooLong), h("p", chips, sum), ruling);
  }
}
