// The token inspector: why this token, and why not another. The Sampler and Chat share it.

import { figure } from "../chart.js";
import { askFor, button, fill, fold, h, help, refill } from "../dom.js";
import { decimal, whole } from "../format.js";
import { bars, dartBar, fate, funnel, stageOf } from "./bars.js";
import { TailCurve, arithmetic, dialects, earlierUses, lookup } from "./depth.js";
import { chip } from "./tokens.js";

const DRAWS = 1000;
const NEEDS_MODEL = "This needs the model, and a replay has none. Open the run in the playground to see it.";

const hasDraws = ({ counts }) => Object.keys(counts).length > 0;

/**
 * It shows a target:
 *   choice, title, context   the step's record, its heading, and the text of each token before it
 *   thrown                   whether the dart has been thrown, or the token is still to come
 *   given                    whether the token comes from a pasted text, and not from a draw
 *   detail                   the output of a `distribution` request, if one is at hand
 *   ask(fields, needed)      makes that request; if not `needed`, only from cached logits
 *   force(...tokens), point(places)   optional
 */
export class Inspector {
  #target = null;
  #word = "";
  #draws = 0;
  #explained = null;

  #title = h("span");
  #help = h("span");
  #picture = h(".distribution");
  #sentence = h("p.sentence", { role: "status" });
  #dart = h("div");
  #lookups = h(".lookups", { role: "status" });
  #thrower = button("Draw 1,000", () => this.#throw(), {
    title: "Throw 1,000 darts and count the hits",
    "aria-pressed": "false",
  });
  #curve = new TailCurve();
  #folds = [
    ["The arithmetic, worked out", ({ arithmetic: it }) => arithmetic(it)],
    [
      "The whole tail, and where it is cut",
      ({ curve }) => (this.#curve.show(curve, this.#target.choice), this.#curve.node),
    ],
    ["These knobs in transformers, vLLM and llama.cpp", ({ dialects: all }) => dialects(all)],
  ].map(([title, draw]) => {
    const body = h("div");
    const node = fold(title, body);
    node.addEventListener("toggle", () => node.open && this.#deepen());
    return { node, body, draw };
  });

  constructor() {
    this.card = figure(this.#title, this.#help, this.#picture, this.#thrower);
    this.card.classList.add("inspector");
    this.card.append(
      this.#sentence,
      this.#dart,
      askFor("Why not…", "type any word", "Look it up", (word) => this.#whyNot(word)),
      this.#lookups,
    );
    this.depth = h(
      ".depth",
      this.#folds.map(({ node }) => node),
    );
  }

  /** The fields that a `distribution` request needs, to answer what is open here. */
  questions() {
    return { why_not: this.#word ? [this.#word] : [], draws: this.#draws };
  }

  show(target) {
    if (target.title !== this.#target?.title) this.#explained = null;
    this.#target = target;
    this.#draw();
    if (!target.passing && !this.#answers(target.detail)) this.#deepen(Boolean(target.detail));
  }

  /** A detail that was on its way when a question was put does not answer it. */
  #answers(detail) {
    return Boolean(detail) && (!this.#draws || hasDraws(detail)) && this.#hasWord(detail);
  }

  #hasWord(detail) {
    return !this.#word || detail.why_not[0]?.word === this.#word;
  }

  #whyNot(word) {
    this.#word = word;
    this.#deepen(true);
  }

  #throw() {
    this.#draws = this.#draws ? 0 : DRAWS;
    this.#thrower.setAttribute("aria-pressed", String(this.#draws > 0));
    this.#deepen(true);
  }

  async #deepen(again = false) {
    const target = this.#target;
    if (target?.ask && (again || !target.detail)) {
      const needed = again || Boolean(this.#word || this.#draws) || this.#folds.some(({ node }) => node.open);
      const turn = (target.turn = (target.turn ?? 0) + 1);
      const answer = await target.ask(this.questions(), needed).catch((error) => ({ problem: error.message }));
      if (turn !== target.turn) return;
      target.problem = answer?.problem;
      target.detail = answer?.outputs?.[0] ?? target.detail;
    }
    if (target && target === this.#target) this.#draw();
  }

  #draw() {
    const { choice, title, thrown, given, detail, context, force, ask, problem } = this.#target;
    const draws = detail && hasDraws(detail) ? this.#draws || this.#target.draws || 0 : 0;
    const chosen = thrown ? choice.token : null;
    fill(this.#title, title, chosen && [": ", chip(chosen.text)]);
    const facts = chosen
      ? `The model's choice no. ${whole(choice.rank)}. Entropy `
      : "Entropy (how unsure the model is): ";
    const hint = force ? "Click a bar to force it, or a number to ask why." : "Click a row to ask why.";
    fill(this.#help, facts, `${decimal(choice.entropy, 1)} bits. `, hint);
    const onExplain = (token) => ((this.#explained = token.id), this.#draw());
    const options = { chosen, counts: detail?.counts, draws, explained: this.#explained, onExplain, onForce: force };
    refill(
      this.#picture,
      funnel(choice, (text) => fill(this.#sentence, text)),
      bars(choice, options),
    );
    this.#explain(chosen);
    fill(this.#dart, !given && dartBar(choice, thrown));

    const missing = problem ? h("p.error", problem) : help(ask ? "Asking the model…" : NEEDS_MODEL);
    const answered = detail && (ask || this.#hasWord(detail)) && !problem;
    const lookups = answered ? detail.why_not.map((it) => lookup(it, choice, context, force)) : this.#word && missing;
    fill(this.#lookups, lookups, this.#draws > 0 && !draws && !this.#word && missing);
    for (const { node, body, draw } of this.#folds) if (node.open) fill(body, detail ? draw(detail) : missing);
  }

  /** With nothing picked, explain what is most worth explaining: the likeliest token that a stage removed. */
  #explain(chosen) {
    const { choice, detail, context, point } = this.#target;
    const known = [...choice.leaders, choice.token];
    const removed = [chosen, ...choice.leaders].find((token) => token && stageOf(choice, token.removed_by));
    const token = known.find(({ id }) => id === this.#explained) ?? removed ?? chosen ?? choice.leaders[0];
    const full = detail?.explained.find(({ id }) => id === token.id);
    fill(this.#sentence, chip(token.text), " ", full?.why ?? fate(choice, token), full && earlierUses(full, context));
    const looked = detail?.why_not.flatMap(({ first }) => first?.occurrences ?? []) ?? [];
    point?.([...(full?.occurrences ?? []), ...looked]);
  }
}

/** The target for one recorded step. `actions.ask` and `actions.force` are told which step they are about. */
export function stepTarget(trace, steps, sequence, step, actions) {
  const before = steps.slice(0, step).map(({ choice }) => choice.token);
  const place = { trace, sequence, ids: before.map(({ id }) => id) };
  return {
    choice: steps[step]?.choice,
    title: `Token ${step + 1}`,
    thrown: true,
    given: trace.request.kind === "text",
    context: [...trace.prompt, ...before].map(({ text }) => text),
    ask: actions.ask && ((fields, needed) => actions.ask(place, fields, needed)),
    force: actions.force && ((...tokens) => actions.force(place, tokens)),
  };
}
