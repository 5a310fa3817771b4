// A beam search: the tree, one step's ranking, the fate of any node or text, and the final scores.

import { figure } from "../chart.js";
import { askFor, fill, fold, h, help, pickable, refill, roving, tabStop, table } from "../dom.js";
import { clipped, count, decimal, percent } from "../format.js";
import { Ranking } from "./ranking.js";
import { Stepper } from "./stepper.js";
import { chip, promptTokens, trailingSpace } from "./tokens.js";
import { Tree, grow, lineage } from "./tree.js";

const ROOT_TOKENS = 6;
const VERDICTS = {
  won: "The search found it.",
  search_error: "A search error: the model prefers your text, but the search lost it.",
  model_error: "No search error: the model itself prefers the winner. If your text is better, that is a model error.",
  impossible: "Impossible under these rules.",
  open: "Too short to tell.",
};

export class BeamView {
  #root = { children: [], key: "root" };
  #levels = [];
  #selected = null;
  #width = 0;
  #fittedAt = 0;
  #tree = new Tree(this.#root, (node) => this.#select(node));
  #stepper = new Stepper(1, () => this.#draw());
  #fate = h("p.sentence", { role: "status" });
  #stepTitle = h("h3");
  #stepTable = roving(h("div"));
  #answer = h(".lookups", { role: "status" });

  constructor(trace, actions = {}) {
    const { request, prompt } = (this.trace = trace);
    this.ranking = new Ranking(request, (penalty) => (this.rerank(penalty), actions.penalty?.(penalty)));
    const explanation =
      "Each number is a sum of log-probabilities. Bold is the winner, dashed is greedy, and ✕ was dropped. Click a token for its fate. Drag to pan.";
    const tree = figure("The search tree", explanation, this.#tree.node, this.#tree.tools);
    this.#tree.node.before(this.#stepper.node);
    tree.append(this.#fate);
    const offline = () => fill(this.#answer, help("Scoring a new text needs the model, and a replay has none."));
    const question = askFor("Why not this text?", "type a continuation", "Score it", actions.whyNot ?? offline);
    question.querySelector("input").value = request.why_not ?? "";
    this.stepCard = h(
      "section.card.step",
      this.#stepTitle,
      help(
        "Every live beam is extended by every token. These are the best extensions, ranked by their sums.",
        request.no_repeat_ngram_size > 0 &&
          request.scoring === "gnmt" &&
          " A blocked token's row shows what it had before the block. Its share goes to that beam's other tokens.",
      ),
      this.#stepTable,
    );
    const tokens = fold(`The prompt, as ${count(prompt.length, "token")}`, h(".text", promptTokens(prompt)));
    this.node = h(
      ".view",
      trailingSpace(trace),
      tree,
      this.ranking.node,
      h("section.card.question", question, this.#answer),
      this.stepCard,
      tokens,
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

  rerank(penalty) {
    this.ranking.show(undefined, penalty);
    this.#draw();
    this.#drawAnswer();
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
    if (why_not) fill(this.#answer, this.#report(why_not));
  }

  #fit(again = false) {
    if (!again && this.#width === this.#tree.node.clientWidth) return;
    this.#tree.fit(0.8);
    [this.#width, this.#fittedAt] = [this.#tree.node.clientWidth, this.trace.steps.length];
  }

  #select(node) {
    this.#selected = node;
    this.#draw();
  }

  #draw() {
    const { request, details, prompt, steps, running } = this.trace;
    const step = this.#stepper.step - 1;
    if (!steps[step]) return;
    if (this.#selected?.step > step) this.#selected = null;
    const best = !running && step === steps.length - 1 && this.ranking.winner();
    const label = request.messages
      ? "the reply"
      : [prompt.length > ROOT_TOKENS && "…", promptTokens(prompt.slice(-ROOT_TOKENS))];
    const winner = best ? this.#levels[best.length - 1][best.node] : null;
    this.#tree.draw({ levels: this.#levels, step, selected: this.#selected, winner, greedy: this.#greedy(), label });
    const greedy = details.greedy && [
      h("strong", " Greedy"),
      " writes ",
      h("span.words", `“${clipped(details.greedy.text, 70)}”`),
      `. ${details.greedy.why}`,
      this.#scoredAt(),
    ];
    fill(this.#fate, this.#selected ? this.#fateOf(this.#selected) : [details.ended, greedy]);
    this.#rank(this.#selected?.step ?? step);
    this.node.classList.toggle("midway", Boolean(this.#selected) || !best);
  }

  /** The greedy path: its nodes in the tree, and the tokens that it went on to write outside it. */
  #greedy() {
    const tokens = this.trace.details.greedy?.tokens ?? [];
    const nodes = [];
    for (const { id } of tokens) {
      const next = (nodes.at(-1) ?? this.#root).children.find((child) => child.id === id);
      if (!next) break;
      nodes.push(next);
    }
    return { nodes, rest: tokens.slice(nodes.length) };
  }

  #fateOf(node) {
    const next = this.trace.steps[node.step + 1];
    const died =
      node.fate === "kept" &&
      next &&
      !node.children.some((child) => child.fate === "kept" || child.fate === "finished");
    const line = next?.cut == null ? "" : ` at ${decimal(next.cut)}`;
    const later = died && ` It died at step ${node.step + 2}, when none of its extensions made the cut${line}.`;
    const { no_repeat_ngram_size, repetition_penalty } = this.trace.request;
    const ruled = no_repeat_ngram_size > 0 || repetition_penalty !== 1;
    const basis = node.fate === "blocked" ? " before the block" : ruled ? " after the rules against repeats" : "";
    return [
      chip(node.text),
      ` at step ${node.step + 1}, with probability ${percent(Math.exp(node.logprob))}${basis}. ${node.why}`,
      later,
    ];
  }

  #rank(step) {
    const { cut } = this.trace.steps[step];
    const nodes = this.#levels[step];
    const lastIn =
      cut == null ? null : nodes.findLast((node) => node.total >= cut && node.rank && node.fate !== "pruned");
    const row = (node) => {
      const before = lineage(node.parent)
        .map(({ text }) => text)
        .join("");
      const token = chip(node.text, {
        ...pickable(node.key, () => this.#select(node)),
        class: ["pick", node === this.#selected && "selected"],
      });
      const margin = node.margin == null ? "" : `, by ${decimal(node.margin, node.margin < 0.01 ? 4 : 2)}`;
      const sums = [node.parent.total ?? 0, node.logprob].map((value) => decimal(value));
      const cells = [
        node.rank ?? "–",
        [h("span.words", before.length > 36 ? `…${[...before].slice(-35).join("")}` : before), token],
        ...sums,
        h("strong", decimal(node.total)),
        node.fate + margin,
      ];
      return node === lastIn ? [cells, h("tr.cutline", h("td", { colspan: 6 }, `cut line: ${decimal(cut)}`))] : [cells];
    };
    fill(this.#stepTitle, `The ranking at step ${step + 1}`);
    refill(
      this.#stepTable,
      table(
        "This step's ranking",
        [["#"], "Beam, and its next token", ["Beam's sum"], ["+ token"], ["= new sum"], "Fate"],
        nodes.flatMap(row),
      ),
    );
    tabStop(this.#stepTable);
  }

  #report({ tokens, totals, score, verdict, why, shortened }) {
    const sum =
      totals.length === tokens.length &&
      ` Sum ${decimal(totals.at(-1))}${score == null ? "" : `, score ${decimal(score, 3)}`}.`;
    return h(
      ".lookup",
      shortened &&
        h(
          "p.notice",
          `Your text is over the length limit, so this is about its first ${count(tokens.length, "token")} only. Raise the limit to score all of it.`,
        ),
      h(
        "p",
        tokens.map(({ text }) => chip(text)),
        sum,
      ),
      h("p", h("strong", VERDICTS[verdict]), ` ${why}`, this.#scoredAt()),
    );
  }
}
