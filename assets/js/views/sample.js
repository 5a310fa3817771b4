// @ts-check
// A sampled text, a given text or a single distribution: the tokens, and the inspector on one of them.

import { button, fill, fold, h, help, markOnly } from "../dom.js";
import { count, decimal } from "../format.js";
import { CachePicture } from "./cache.js";
import { Inspector, stepTarget } from "./inspector.js";
import { hasSource, sourceOf } from "./source.js";
import { Timeline } from "./timeline.js";
import { TokenText, legend, promptTokens, sequencesOf, textList, trailingSpace } from "./tokens.js";

/** @import { DistributionTrace, SampleOutput, TextOutput } from "#trace" */
/** @import { Actions, SamplingTrace, Target } from "./types.js" */

const LONG_PROMPT = 64;

/** With `actions.moved`, which says whether the knobs have changed since the run, the inspector follows the knobs. */
export class SampleView {
  inspector = new Inspector();
  #timeline = new Timeline((step) => this.select(this.#focus.sequence, step));
  #cache = new CachePicture();
  #head = h("div");
  #body = h(".text.story");
  #foot = h(".underline");
  /** @type {TokenText[]} */
  #texts = [];
  /** @type {HTMLElement[]} */
  #prompt = [];
  #focus = { sequence: 0, step: 0 };
  #following = true;
  #next = button("next token ▸", () => this.select(0, sequencesOf(this.trace)[0].length), { class: ["next"] });

  /**
   * @param {SamplingTrace} trace
   * @param {Actions} actions
   */
  constructor(trace, actions = {}) {
    this.trace = trace;
    this.actions = actions;
    this.inspector.depth.prepend(this.#cache.node);
    const text = h("section.card", this.#head, this.#body, this.#foot);
    this.node = h(".view", text, this.#timeline.around(this.inspector));
    this.show(trace);
  }

  /** @param {SamplingTrace} trace */
  show(trace) {
    const { request, prompt } = (this.trace = trace);
    this.#following = true;
    this.#prompt = promptTokens(prompt);
    const endLoop = request.kind === "sample" ? this.actions.endLoop : undefined;
    this.#texts = sequencesOf(trace).map(
      (_, at) => new TokenText(trace, (step) => this.select(at, step), endLoop && (() => endLoop(trace, at))),
    );
    const folded = Boolean(request.messages) || prompt.length > LONG_PROMPT;
    const ending = request.messages
      ? h("p.asked", request.messages.at(-1)?.content)
      : ["…", promptTokens(prompt.slice(-LONG_PROMPT / 2))];
    fill(
      this.#head,
      trailingSpace(trace, this.actions.heal),
      hasSource(trace) && [sourceOf(trace), h("h3", "Output")],
      folded && fold(`The whole prompt, as ${count(prompt.length, "token")}`, h(".text", this.#prompt)),
    );
    const sequences = textList(this.#texts.map(({ node }) => node));
    fill(this.#body, folded ? ending : !hasSource(trace) && this.#prompt, sequences);
    this.#body.classList.toggle("pasted", request.kind === "text");
    this.#body.classList.toggle("stepping", Boolean(this.actions.stepping?.()));
    this.#body.parentNode.hidden = request.kind === "distribution" && !prompt.length;
    this.#timeline.node.hidden = this.#timeline.stops.hidden = request.kind === "distribution";
    if (request.kind === "distribution")
      this.#timeline.mirostat.node.hidden = this.#timeline.allowance.node.hidden = true;
    this.update();
    return this;
  }

  update() {
    const { trace } = this;
    const sequences = sequencesOf(trace);
    const outputs = this.#written();
    this.#texts.forEach((text, sequence) => text.update(sequences[sequence], outputs[sequence]));
    if (this.#following) {
      this.#focus = { sequence: 0, step: trace.request.kind === "text" ? 0 : Math.max(0, sequences[0].length - 1) };
    }
    const open = trace.request.kind === "sample" && outputs[0] && outputs[0].finish_reason !== "stop";
    if (open && this.actions.moved && sequences.length === 1) this.#body.append(this.#next);
    fill(this.#foot, this.#summary());
    this.#cache.show(trace, sequences[0]);
    if (this.#following || !trace.running) this.refresh();
    // Last, since measuring makes the browser lay the page out.
    if (this.#following && trace.request.kind !== "text") this.#body.scrollTop = this.#body.scrollHeight;
  }

  /** The texts of a run that is over. */
  #written() {
    const { request, outputs } = this.trace;
    return request.kind === "distribution" ? [] : /** @type {(SampleOutput | TextOutput)[]} */ (outputs);
  }

  /**
   * @param {number} sequence
   * @param {number} step
   */
  async select(sequence, step) {
    this.#following = false;
    this.#focus = { sequence, step };
    await this.refresh();
    this.inspector.reveal();
  }

  /** Draw the inspector again. A moved knob leaves the run's charts as they are, and they are slow to draw. */
  async refresh({ charts = true } = {}) {
    const { trace, actions } = this;
    const focus = this.#focus;
    const steps = sequencesOf(trace)[focus.sequence];
    /** @type {Target} */
    const target = {
      ...stepTarget(trace, steps, focus.sequence, focus.step, actions),
      point: (places) => this.#point(places),
    };
    this.#texts.forEach((text, sequence) => text.select(sequence === focus.sequence ? focus.step : -1));
    this.#next.classList.toggle("selected", focus.step === steps.length);
    const drawn = trace.request.kind === "distribution" ? trace.steps : steps;
    this.inspector.card.hidden = this.inspector.depth.hidden = !trace.running && !drawn.length && !target.ask;
    if (trace.request.kind === "distribution") return trace.steps.length && this.inspector.show(this.#alone(target));
    if (charts) this.#timeline.show(steps, focus.step, this.#written()[focus.sequence]?.loop);
    if (target.choice && (trace.running || !actions.moved?.()))
      return this.inspector.show({ ...target, passing: trace.running });
    if (trace.running || !target.ask) return;
    const live = await target.ask(this.inspector.questions(), true).catch((error) => void actions.report?.(error));
    if (!live || focus !== this.#focus || trace !== this.trace) return;
    const title = target.choice ? `${target.title}, with the knobs as they are now` : "The next token";
    const [{ choice }, detail] = [live.steps[0], live.outputs[0]];
    this.inspector.show({ ...target, title, thrown: false, choice, detail, notices: live.notices });
  }

  /** @type {(target: Target) => Target} */
  #alone(target) {
    const { request, steps, outputs } = /** @type {DistributionTrace} */ (this.trace);
    const toy = Boolean(request.probs ?? request.logits);
    const title = request.generated.length
      ? `The token after ${count(request.generated.length, "more token")}`
      : toy
        ? "One draw"
        : "The next token";
    const force = toy || request.generated.length ? undefined : target.force;
    return { ...target, title, force, thrown: toy, choice: steps[0].choice, detail: outputs[0], draws: request.draws };
  }

  /** @param {number[]} places */
  #point(places) {
    const spans = [...this.#prompt, ...this.#texts[this.#focus.sequence].spans()];
    const causes = places.map((place) => spans[place]);
    markOnly(this.node, "cause", causes);
  }

  #summary() {
    const { request, prompt } = this.trace;
    const outputs = this.#written();
    if (request.kind === "distribution" && hasSource(this.trace))
      return (
        !request.generated.length && help("Nothing is written yet. Below are the probabilities of the first token.")
      );
    if (request.kind === "distribution")
      return help(`The prompt is ${count(prompt.length, "token")}. A dot marks a space.`);
    /** @type {Partial<TextOutput>} */
    const { perplexity, removed_by } = outputs[0] ?? {};
    const lost = removed_by?.filter(Boolean).length;
    const impossible =
      removed_by &&
      ` The knobs could never have written ${lost} of its ${count(removed_by.length, "token")}${lost ? ", shown struck through" : ""}.`;
    const measure =
      outputs.length === 1 &&
      perplexity &&
      `Perplexity ${decimal(perplexity, 1)}: on average, each token was as hard to guess as one out of that many.`;
    const forced = request.kind === "sample" && Object.keys(request.force).length > 0;
    return [
      legend(),
      removed_by
        ? h("p.sentence", measure, impossible)
        : help("Click a token to see why.", forced && " ⚑ marks a forced one."),
    ];
  }
}
