// @ts-check
// The token inspector: why this token, and why not another.

import { figure } from "../chart.js";
import { askFor, button, fill, fold, glossed, h, help, refill } from "../dom.js";
import { decimal, whole } from "../format.js";
import { bars, dartBar, dartFate, fate, funnel, stageOf } from "./bars.js";
import { DECIDED } from "./decided.js";
import { TailCurve, arithmetic, dialects, earlierUses, lookup } from "./depth.js";
import { Dock } from "./dock.js";
import { GuidancePicture } from "./guidance.js";
import { Preventer, ownPrevention } from "./prevent.js";
import { chip } from "./tokens.js";

/** @import { Candidate, DistributionOutput, Lookup, SampleStep, Trace } from "#trace" */
/** @import { Child } from "../dom.js" */
/** @import { Actions, Questions, Target } from "./types.js" */

const DRAWS = 1000;
const NEEDS_MODEL = "This needs the model, and a replay has none. Open the run in the playground to see it.";

/** @param {DistributionOutput} detail */
const hasDraws = ({ counts }) => Object.keys(counts).length > 0;

/**
 * A word is looked up as typed, and then in its other spelling. Whoever types "Paris" usually means " Paris".
 * @param {Lookup[]} lookups
 */
function likelierFirst(lookups) {
  const words = Map.groupBy(lookups, ({ word }) => word.trim()).values();
  return [...words].flatMap((spellings) => spellings.toSorted((a, b) => (b.first?.p ?? 0) - (a.first?.p ?? 0)));
}

export class Inspector {
  guidance = new GuidancePicture();
  /** @type {Target | null} The step that is on show. */
  target = null;
  #word = "";
  #draws = 0;
  /** @type {number | null} The id of the token whose number was clicked. */
  #explained = null;

  #title = h("span");
  #help = h("span");
  #picture = h(".distribution");
  #sentence = h("p.sentence", { role: "status" });
  #notices = h("div");
  #dart = h("div");
  #lookups = h(".lookups", { role: "status" });
  #thrower = button("Draw 1,000", () => this.#throw(), {
    title: "Throw 1,000 darts and count the hits",
    "aria-pressed": "false",
  });
  #decider = button(DECIDED, () => this.target?.decide?.(), { hidden: true });
  #preventer = new Preventer(this.#decider);
  #curve = new TailCurve();
  #folds = [
    this.#fold("The arithmetic, worked out", (detail) => arithmetic(detail.arithmetic)),
    this.#fold("The whole tail, and where it is cut", ({ curve }, { choice }) => {
      this.#curve.show(curve, choice);
      return this.#curve.node;
    }),
    this.#fold("These knobs in transformers, vLLM and llama.cpp", (detail) => dialects(detail.dialects)),
  ];
  #dock;

  constructor() {
    const card = figure(this.#title, this.#help, this.#picture, this.#thrower);
    this.#dock = new Dock(card);
    this.card = this.#dock.node;
    card.classList.add("inspector");
    const question = askFor("Why not…", "type any word", "Look it up", (word) => this.#whyNot(word));
    question.oninput = () => (this.#word = "");
    question.onreset = () => {
      [this.#word, this.#draws, this.#explained] = ["", 0, null];
      this.#thrower.ariaPressed = "false";
      this.#preventer.close();
    };
    card.append(this.#notices, this.#sentence, this.#dart, question, this.#lookups, ...this.#preventer.nodes);
    this.depth = h(
      ".depth",
      this.#folds.map(({ node }) => node),
    );
  }

  /**
   * @param {string} title
   * @param {(detail: DistributionOutput, target: Target) => Child} draw
   */
  #fold(title, draw) {
    const body = h("div");
    const node = fold(title, body);
    node.addEventListener("toggle", () => node.open && this.#deepen());
    return { node, body, draw };
  }

  /** The visitor has tapped a token or moved a knob, and should see what that did even on a phone. */
  reveal() {
    return this.#dock.reveal();
  }

  /** @returns {Questions} What a `distribution` request needs, to answer what is open here. */
  questions() {
    return { why_not: this.#word ? [this.#word] : [], draws: this.#draws };
  }

  /** @param {Target} target */
  show(target) {
    if (target.title !== this.target?.title) this.#explained = null;
    this.target = target;
    this.#draw(target);
    const drawn = target.written && !target.given && !target.passing;
    this.#decider.hidden = !target.decide || !target.written || Boolean(target.passing);
    const inReplay = target.ask ? undefined : async () => help(NEEDS_MODEL);
    this.#preventer.show(drawn ? (target.prevent ?? inReplay) : undefined, target.written);
    if (!target.passing && !this.#answers(target.detail)) this.#deepen(Boolean(target.detail));
  }

  /**
   * A detail that was on its way when a question was put does not answer it.
   * @param {DistributionOutput} [detail]
   */
  #answers(detail) {
    return detail != null && (!this.#draws || hasDraws(detail)) && this.#hasWord(detail);
  }

  /** @param {DistributionOutput} detail */
  #hasWord(detail) {
    return !this.#word || detail.why_not.some(({ word }) => word === this.#word);
  }

  /** @param {string} word */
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
    const target = this.target;
    if (target?.ask && (again || !target.detail)) {
      const needed = again || Boolean(this.#word || this.#draws) || this.#folds.some(({ node }) => node.open);
      const turn = (target.turn = (target.turn ?? 0) + 1);
      const news = await target.ask(this.questions(), needed).then(
        (answer) => ({ problem: undefined, ...(answer && { detail: answer.outputs[0], notices: answer.notices }) }),
        (error) => ({ problem: error.message }),
      );
      if (turn !== target.turn) return;
      Object.assign(target, news);
    }
    if (target && target === this.target) this.#draw(target);
  }

  /** @param {Target} target */
  #draw(target) {
    const { choice, title, thrown, given, detail, force, ask, problem } = target;
    const draws = detail && hasDraws(detail) ? this.#draws || target.draws || 0 : 0;
    const chosen = thrown ? choice.token : null;
    fill(this.#title, title, chosen && [": ", chip(chosen.text)]);
    const facts = `${chosen ? `It was the model's choice no. ${whole(choice.rank)}. ` : ""}Entropy before the knobs: `;
    const hint = force ? "Click a bar to pick that token, or its number to ask why." : "Click a row to ask why.";
    fill(this.#help, glossed(facts), `${decimal(choice.entropy, 1)} bits. `, hint);
    /** @param {Candidate} token */
    const onExplain = (token) => {
      this.#explained = token.id;
      this.#draw(target);
      this.#sentence.scrollIntoView({ block: "nearest" });
    };
    const options = { chosen, counts: detail?.counts, draws, explained: this.#explained, onExplain, onForce: force };
    refill(
      this.#picture,
      funnel(choice, (text) => fill(this.#sentence, text)),
      bars(choice, options),
    );
    const untold = draws > 0 && target.notices?.filter((notice) => !target.told?.includes(notice));
    fill(this.#notices, untold && untold.map((notice) => h("p.notice", notice)));
    this.#notices.hidden = !this.#notices.firstChild;
    /** @param {Candidate} token */
    const drawn = (token) => (thrown && !given ? dartFate(choice, token) : "");
    this.#explain(target, chosen, drawn);
    fill(this.#dart, !given && dartBar(choice, thrown));
    this.guidance.show(choice, title);

    const missing = problem ? h("p.error", problem) : help(ask ? "Asking the model…" : NEEDS_MODEL);
    const answered = detail && (ask || this.#hasWord(detail)) && !problem;
    const lookups = answered
      ? likelierFirst(detail.why_not).map((it) => lookup(it, target, drawn))
      : this.#word && missing;
    fill(this.#lookups, lookups, this.#draws > 0 && !draws && !this.#word && missing);
    for (const { node, body, draw } of this.#folds) fill(body, node.open && (detail ? draw(detail, target) : missing));
  }

  /**
   * The card's own token comes first, and then the likeliest that a stage removed. One that was asked about is alone.
   * @param {Target} target
   * @param {Candidate | null} chosen
   * @param {(token: Candidate) => string} drawn
   */
  #explain({ choice, detail, context, point }, chosen, drawn) {
    const asked = [...choice.leaders, choice.token].find(({ id }) => id === this.#explained);
    const removed = choice.leaders.find((token) => token.id !== chosen?.id && stageOf(choice, token.removed_by));
    const tokens = asked
      ? [asked]
      : [chosen, removed ?? (chosen ? null : choice.leaders[0])].filter((it) => it != null);
    const fulls = tokens.map((token) => detail?.explained.find(({ id }) => id === token.id));
    fill(
      this.#sentence,
      tokens.map((token, at) => {
        const full = fulls[at];
        const why = full?.why ?? fate(choice, token);
        return h("span.reason", chip(token.text), " ", why, drawn(token), full && earlierUses(full, context));
      }),
    );
    const looked = detail?.why_not.map(({ first }) => first) ?? [];
    point?.([...fulls, ...looked].flatMap((it) => it?.occurrences ?? []));
  }
}

/**
 * The target for one recorded step.
 * @param {Trace} trace
 * @param {SampleStep[]} steps Those of one sequence.
 * @param {number} sequence
 * @param {number} step
 * @param {Actions} actions
 * @returns {Target}
 */
export function stepTarget(trace, steps, sequence, step, { ask, force, prevent, apply, decide }) {
  const before = steps.slice(0, step).map(({ choice }) => choice.token);
  const place = { trace, sequence, ids: before.map(({ id }) => id) };
  const ids = () => steps.map(({ choice }) => choice.token.id);
  return {
    written: steps[step],
    prevent: prevent && (async () => ownPrevention(await prevent(trace, sequence, ids(), step), apply)),
    decide: decide && (() => decide(trace, sequence, ids())),
    choice: steps[step]?.choice,
    title: `Token ${step + 1}`,
    thrown: true,
    told: trace.notices,
    given: trace.request.kind === "text",
    context: [...trace.prompt, ...before].map(({ text }) => text),
    ask: ask && ((fields, needed) => ask(place, fields, needed)),
    force: force && ((...tokens) => force(place, tokens)),
  };
}
