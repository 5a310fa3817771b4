// @ts-check
// The Beam tab.

import { Constraint } from "./constraint.js";
import { differ } from "./form.js";
import { promptFields, promptValues } from "./knobs.js";
import { asLines } from "./newlines.js";
import { run } from "./server.js";
import { Tab } from "./tab.js";
import { PLAIN, variationFields, variationMoved, variationValues } from "./variation.js";

/** @import { Request } from "./state/state.js" */

const RULES = [
  "beam_width",
  "max_new_tokens",
  "length_penalty",
  "no_repeat_ngram_size",
  "repetition_penalty",
  "early_stopping",
  "scoring",
];
const WIDTHS = [1, 2, 4, 8];
const RESTING_MS = 600;

export class BeamTab extends Tab {
  /** @type {number | undefined} */
  #resting;
  /** @type {{penalty: number, runner: AbortController, done: Promise<void>} | null} */
  #rescoring = null;

  /** @param {import("./form.js").Form} form @param {import("./tab.js").Page} page */
  constructor(form, page) {
    super(form, page);
    this.constraint = new Constraint(this);
    /** @param {boolean} on */
    const heal = (on) => (form.write({ heal_tokens: on }), this.act("run"));
    this.addPanel("main", {
      actions: { whyNot: this.#whyNot.bind(this), heal },
      moved: (request) =>
        this.constraint.movedSince(request) ||
        variationMoved(form, request) ||
        differ({ ...this.#rules(), length_penalty: null }, { heal_tokens: false, ...request }),
    });
    this.addPanel("widths", { asks: () => this.#widths() });
  }

  /** @returns {Request} */
  #rules() {
    const rules = Object.fromEntries(RULES.map((name) => [name, this.form.number(name)]));
    return { kind: "beam", ...promptFields(this.values), ...this.constraint.fields(), ...rules };
  }

  /** @returns {Request} */
  #request() {
    return { ...this.#rules(), ...variationFields(this.form) };
  }

  /** Plain searches, since groups cannot split a width of 1, and a draw seeks no best text. */
  #widths() {
    const runs = WIDTHS.map((width) => [`width ${width}`, { ...this.#request(), ...PLAIN, beam_width: width }]);
    return { kind: "compare", runs: Object.fromEntries(runs) };
  }

  /** @param {string[]} keys */
  changed(keys) {
    super.changed(keys);
    if (keys.includes("length_penalty")) this.draw();
  }

  modes() {
    return [...super.modes(), this.values.variation];
  }

  reconnected() {
    this.draw();
  }

  /** @returns {number | undefined} The penalty that the screen shows: the slider's, if that can be used. */
  get #penalty() {
    const { length_penalty } = this.values;
    const { request } = this.panel.trace ?? {};
    return Math.abs(length_penalty ?? Infinity) <= 10 && !request?.stochastic
      ? length_penalty
      : request?.length_penalty;
  }

  /** The finished texts are ranked again at once. When the slider rests, the search itself follows. */
  draw() {
    clearTimeout(this.#resting);
    if (!this.panel.trace) return;
    this.panel.view.rerank(this.#penalty);
    // Where each model call is charged to the visitor, the search follows only once something depends on it.
    if (this.config.metered.includes(this.panel.trace.request.model)) return;
    this.#resting = setTimeout(() => this.settle().catch((error) => this.panel.report(error)), RESTING_MS);
  }

  /** Search again at the penalty on show, so that every sentence and every export comes from one request. */
  async settle() {
    const [{ trace, state }, penalty] = [this.panel, this.#penalty];
    if (this.#rescoring?.penalty !== penalty) this.#rescoring?.runner.abort();
    else return this.#rescoring?.done;
    if (!trace || this.panel.busy || penalty == null || penalty === trace.request.length_penalty) return;
    const runner = new AbortController();
    const search = async () => {
      const until = trace.complete ? undefined : trace.steps.length;
      const again = await run(
        { ...this.panel.asShown(trace).request, length_penalty: penalty },
        { signal: runner.signal, until },
      );
      if (again && !runner.signal.aborted && state === this.panel.state && !this.panel.busy) this.#showAgain(again);
    };
    const done = search().finally(() => this.#rescoring?.runner === runner && (this.#rescoring = null));
    this.#rescoring = { penalty, runner, done };
    return done;
  }

  /** @param {import("./state/state.js").Trace} trace */
  #showAgain(trace) {
    if (this.panel.state.origin) this.remember("moving the length penalty");
    this.panel.show(trace);
    this.draw();
  }

  async run() {
    if (this.values.variation === "stochastic") this.form.roll();
    await this.panel.run(this.#request());
    this.draw();
  }

  /** The question is about the search on show, whatever the other controls say now. @param {string} text */
  async #whyNot(text) {
    const { request } = /** @type {import("./state/state.js").Trace} */ (this.panel.trace);
    const trace = await this.panel.run({ ...request, length_penalty: this.#penalty, why_not: text, add_spaces: true });
    (trace ? this.panel.node.querySelector(".lookups") : this.panel.top).scrollIntoView({ block: "center" });
  }

  async widths() {
    const plain = this.values.variation === "plain";
    const trace = await this.panels.widths.run(this.#widths());
    if (trace && !plain) this.panels.widths.remark("These are plain searches, with no groups and no chance.");
  }

  /** @param {Request} request */
  toolFor({ kind }) {
    return kind === "compare" ? "widths" : undefined;
  }

  /** @param {Request} request @param {Request} whole */
  write(request, whole) {
    const rules = RULES.filter((name) => whole === request || name !== "beam_width");
    this.form.write({ ...promptValues(request), ...Object.fromEntries(rules.map((name) => [name, request[name]])) });
    this.form.write({ stop: asLines(request.stop ?? []), ...(whole === request && variationValues(request)) });
    this.constraint.restore(request);
    if (whole !== request) this.draw();
  }
}
