// @ts-check
// The Beam tab.

import { Constraint } from "./constraint.js";
import { ExactSearch } from "./exact.js";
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
    this.exact = new ExactSearch(this);
    /** @param {boolean} on */
    const heal = (on) => (form.write({ heal_tokens: on }), this.act("run"));
    this.addPanel("main", {
      actions: { whyNot: this.#whyNot.bind(this), heal },
      display: (trace) => this.exact.display(trace),
      moved: (request) =>
        this.constraint.movedSince(request) ||
        (request.kind === "search" ? this.exact.movedSince(request) : this.#beamMovedSince(request)),
      outdated: (request) => {
        const foreign = request.kind === "search" ? this.exact.foreignKnobs(request).join(", ") : "";
        return foreign && `This run also sets ${foreign}. This tab has no control for that, so Search leaves it out.`;
      },
    });
    this.addPanel("widths", { asks: () => this.#widths() });
  }

  /** @param {Request} request */
  #beamMovedSince(request) {
    const rules = { ...this.#rules(), length_penalty: null };
    return this.exact.isOn || variationMoved(this.form, request) || differ(rules, { heal_tokens: false, ...request });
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
    this.exact.changed(keys);
  }

  touch() {
    super.touch();
    this.exact.own.draw(this.values.method === "own");
  }

  modes() {
    const { variation, method, two_temperatures } = this.values;
    return [...super.modes(), variation, method, this.exact.isOn && "texts", two_temperatures && "tempered"].filter(
      Boolean,
    );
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
    if (this.panel.trace?.request.kind !== "beam") return;
    this.panel.view.rerank(this.#penalty);
    // Where each model call is charged to the visitor, the search follows only once something depends on it.
    if (this.config.metered.includes(this.panel.trace.request.model)) return;
    this.#resting = setTimeout(() => this.settle().catch((error) => this.panel.report(error)), RESTING_MS);
  }

  /** Search again at the penalty on show, so that every sentence and every export comes from one request. */
  async settle() {
    if (this.panel.trace?.request.kind === "search") return this.exact.settle();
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
    this.exact.rest();
    if (this.exact.isOn) return void (await this.panel.run(this.exact.request()));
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

  /** A search rolls no dice, so there is no seed to lock. @param {Request} request */
  restore(request, { lock = true } = {}) {
    return super.restore(request, { lock: lock && request.kind !== "search" });
  }

  /** @param {Request} request @param {Request} whole */
  write(request, whole) {
    this.exact.rest();
    if (request.kind === "search") this.exact.write(request);
    else this.form.write({ method: "beam" });
    const rules = RULES.filter((name) => whole === request || name !== "beam_width");
    this.form.write({ ...promptValues(request), ...Object.fromEntries(rules.map((name) => [name, request[name]])) });
    this.form.write({ stop: asLines(request.stop ?? []), ...(whole === request && variationValues(request)) });
    this.constraint.restore(request);
    if (whole !== request) this.draw();
  }
}
