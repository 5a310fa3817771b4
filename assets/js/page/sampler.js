// @ts-check
// The Sampler tab: live knobs, Run, Step, Back, and forcing a token.

import { button, h } from "../dom.js";
import { SampleView } from "../views/sample.js";
import { sequencesOf } from "../views/tokens.js";
import { Branches, askAbout, forcing, roomAfter, stepRequest } from "./branches.js";
import { CONSTRAINT_KEYS, Constraint } from "./constraint.js";
import { Costs } from "./costs.js";
import { DecidedPanel } from "./decided.js";
import { Knobs, promptFields, promptValues } from "./knobs.js";
import { preventing } from "./prevention.js";
import { distribution } from "./server.js";
import { stageFile } from "./stages/file.js";
import { stateAt } from "./stages/recorded.js";
import { Tab } from "./tab.js";
import { toyFields, toyValues } from "./toy.js";
import { LoopPanel } from "./unloop.js";

/** @import { Request } from "./state/state.js" */
/** @import { Place, Tokens } from "./branches.js" */

const SUBJECT = [
  "source",
  "prompt",
  "toy",
  "table",
  "table_prompt",
  "model",
  "as_chat",
  "heal_tokens",
  ...CONSTRAINT_KEYS,
];
const TYPING_MS = 450;

export class SamplerTab extends Tab {
  /** @type {SampleView | undefined} One for all runs, so that the inspector's open questions stay. */
  #view;
  /** @type {Promise<void> | null} */
  #redrawing = null;
  #stale = false;
  /** @type {number | undefined} */
  #typing;
  /** @type {Promise<unknown>} */
  #moves = Promise.resolve();

  /** @param {import("./form.js").Form} form @param {import("./tab.js").Page} page */
  constructor(form, page) {
    super(form, page);
    this.knobs = new Knobs(this);
    this.constraint = new Constraint(this);
    this.branches = new Branches(this, (branch) => this.#reopen(branch));
    this.loop = new LoopPanel(this);
    this.decided = new DecidedPanel(this, {
      onShow: () => (this.#written ? [this.#written] : []),
      select: async (_, sequence, step) => {
        await this.#view?.select(sequence, step);
        this.#view?.inspector.card.scrollIntoView({ block: "center" });
      },
      write: (request) => (this.restore(request, { lock: false }), this.#write(request, {})),
    });
    const actions = {
      ...preventing(this),
      decide: this.decided.ask.bind(this.decided),
      ask: this.#ask.bind(this),
      /** @type {(place: Place, tokens: Tokens) => unknown} */
      force: (place, tokens) => this.#branch(place, tokens).catch((error) => this.panel.report(error)),
      heal: (/** @type {boolean} */ on) => (form.write({ heal_tokens: on }), this.changed(["heal_tokens"])),
      endLoop: this.loop.search.bind(this.loop),
      stepping: () => this.state.stepping,
      moved: () => Boolean(this.#written && this.knobs.movedSince(this.#written.request)),
      report: (/** @type {Error} */ error) => this.#stale || this.panel.report(error),
    };
    this.addPanel("main", {
      display: (trace) => {
        const sampled = /** @type {import("../views/types.js").SamplingTrace} */ (trace);
        return (this.#view = this.#view?.show(sampled) ?? new SampleView(sampled, actions));
      },
      moved: (request) => request.kind === "sample" && this.knobs.movedSince(request),
      outdated: (request) =>
        stageFile.savedSince(request)
          ? "The file of stages has changed. The text, and what you share, stay as they are until you run again."
          : "The knobs have moved. The text, its link and its trace keep the earlier ones until you run again.",
      branching: true,
    });
    this.slots.main = h("div", this.panel.node, this.decided.place);
    this.costs = new Costs(this, this.constraint, () => this.#request());
    const detect = button("Look for it in the text", () => this.#lookForWatermark());
    this.knobs.cards.extras.set("watermark", h(".tools", detect));
    this.panel.top.append(this.branches.node);
  }

  get #written() {
    return this.panel.trace?.request.kind === "sample" ? this.panel.trace : null;
  }

  /** @returns {Request} */
  #subject() {
    const input = this.values.source === "toy" ? toyFields(this.form.lines("toy")) : promptFields(this.values);
    return { ...input, ...this.constraint.fields() };
  }

  /** @returns {Request} */
  #request(subject = this.#subject()) {
    if (this.values.source === "toy")
      throw new Error("Toy probabilities are a single step. Choose Real model or Toy model for this.");
    return { ...subject, kind: "sample", n: 1, ...this.knobs.fields(), ...this.knobs.limits() };
  }

  /** Whether the controls still have the knobs and the seed that a request had. @param {Request} request */
  #sameDice(request) {
    return !this.knobs.movedSince(request) && String(request.seed) === this.values.seed.trim();
  }

  /** @param {string[]} keys */
  changed(keys) {
    super.changed(keys);
    if (!this.state.panels.main.asked) this.panel.report(null);
    if (keys.some((key) => SUBJECT.includes(key))) {
      this.#leave();
      const typed = keys.includes("prompt") && this.values.source === "model";
      const clicked = keys.every((key) => ["source", "model", "as_chat", "heal_tokens", "constraint"].includes(key));
      // Where each model call is charged to the visitor, typing alone must not make one.
      if (typed && this.quotaNote.isSpending)
        this.panel.remark("Press Step or Run to ask the model about this prompt.");
      else this.#typing = setTimeout(() => this.#redraw(), clicked ? 0 : TYPING_MS);
    } else if (keys.some((key) => key in this.config.knobs || key === "seed"))
      void this.#redraw().then(() => this.#view?.inspector.reveal());
  }

  draw() {
    this.branches.draw();
    clearTimeout(this.#typing);
    if (this.#behind()) this.#typing = setTimeout(() => this.#redraw(), 0);
  }

  reconnected() {
    if (this.#behind() || this.#written) this.#redraw();
  }

  /** Whether the next token's probabilities are missing, or are for other knobs. */
  #behind() {
    const { trace, asked } = this.state.panels.main;
    if (asked || this.#written || this.quotaNote.isSpending) return false;
    return !trace || (trace.request.kind === "distribution" && this.knobs.movedSince(trace.request));
  }

  /** What the controls say now, even if the picture has not caught up with them. @param {string} kind */
  async newest(kind) {
    if (kind !== "distribution") return super.newest(kind);
    return distribution({ kind, ...this.#subject(), ...this.knobs.fields() }, true);
  }

  async settle() {
    await this.#redrawing;
  }

  #keep() {
    const trace = this.#written;
    const { stepping, panels } = this.state;
    if (trace?.steps.length)
      this.branches.keep({ request: trace.request, trace, stepping, origin: panels.main.origin });
  }

  /** Put the text so far among the earlier branches. */
  #leave() {
    clearTimeout(this.#typing);
    this.#keep();
    this.state.stepping = false;
    this.loop.close();
    this.panel.clear();
  }

  /** One request at a time, and only the newest of those that pile up while a knob is dragged. */
  #redraw() {
    const catchUp = async () => {
      while (this.#stale && !this.panel.busy) {
        this.#stale = false;
        try {
          await (this.#written ? this.#view?.refresh({ charts: false }) : this.#showNext());
        } catch (error) {
          if (!this.#stale) this.panel.report(error);
        }
      }
    };
    this.#stale = true;
    return (this.#redrawing ??= catchUp().finally(() => (this.#redrawing = null)));
  }

  async #showNext() {
    const [state, subject] = [this.state, this.#subject()];
    const request = { kind: "distribution", ...subject, ...this.knobs.fields(), ...this.#view?.inspector.questions() };
    /** @param {import("./server.js").Status} status */
    const onStatus = (status) => status && !this.panel.busy && this.panel.progress(status);
    const shown = this.panel.state;
    const trace = await distribution(request, true, { onStatus }).finally(
      () => this.panel.busy || this.panel.describe(),
    );
    // A late answer is dropped: by now the panel may hold something else, or be waiting for another prompt's probabilities.
    if (trace && !this.panel.busy && state === this.state && shown === this.panel.state) this.panel.show(trace);
  }

  /** A written token is explained by its own run, unless the knobs have moved. @param {Place} place @param {Request} fields @param {boolean} needed */
  async #ask(place, fields, needed) {
    const { request } = place.trace;
    const written = place.ids.length < this.#place().ids.length || place.sequence > 0;
    if (request.kind !== "sample" || (written && !this.knobs.movedSince(request)))
      return askAbout(place, fields, needed);
    const now = { ...request, ...this.knobs.fields() };
    return distribution({ ...stepRequest(now, place), ...stateAt(place, now), ...fields }, needed);
  }

  /** @param {Request} request @param {{recall?: boolean, stepping?: boolean, branching?: boolean}} options */
  async #write(request, { recall = true, stepping = false, branching = false }) {
    clearTimeout(this.#typing);
    const onStart = () => (branching && this.#keep(), this.loop.close(), (this.state.stepping = stepping));
    await this.panel.run(request, { recall, onStart });
    if (!this.panel.trace && !this.panel.state.asked) this.#redraw();
  }

  /** The end of the text so far, less `back` tokens. @returns {Place} */
  #place(back = 0) {
    const trace = this.#written;
    const steps = trace ? sequencesOf(trace)[0] : [];
    const ids = steps.slice(0, Math.max(0, steps.length - back)).map(({ choice }) => choice.token.id);
    return { trace: trace ?? { request: {} }, sequence: 0, ids };
  }

  /**
   * Go on from a place, under the prompt and the model of the text on show.
   * @param {Place} place
   * @param {{length?: number, tokens?: Tokens, branching?: boolean}} options With a `length`, the text stays open.
   */
  #onwards(place, { length, tokens = [], branching }) {
    const earlier = this.#written?.request;
    const request = this.#request(earlier);
    const written = place.ids.length + tokens.length;
    const limit = request.max_new_tokens;
    request.max_new_tokens = length ?? (limit > 0 ? roomAfter(written, limit, this.config.maxNewTokens) : limit);
    request.force = forcing(place, tokens, Boolean(earlier && this.#sameDice(earlier)));
    return this.#write(request, { stepping: length != null, branching });
  }

  async run() {
    if (this.values.source === "toy") return (this.form.roll(), this.#redraw());
    if (this.state.stepping && this.#written?.outputs[0]?.finish_reason !== "stop")
      return this.#onwards(this.#place(), {});
    this.form.roll();
    return this.#write(this.#request(), { recall: false, branching: true });
  }

  /** Presses wait their turn, so that five quick Steps make five tokens. @param {() => unknown} move */
  #inTurn(move) {
    this.panel.reveal("nearest"); // which keeps the buttons in sight too
    const turn = this.#moves.then(() => this.panel.busy || move());
    this.#moves = turn.catch(() => {});
    return turn;
  }

  step() {
    if (this.values.source === "toy") return this.run();
    return this.#inTurn(() => {
      if (this.#written?.outputs[0]?.finish_reason === "stop")
        throw new Error("The text has ended. Press Back, or Run for a new one.");
      if (!this.#written && !this.state.stepping) this.form.roll();
      const place = this.#place();
      return this.#onwards(place, { length: place.ids.length + 1, branching: this.#written?.request.n > 1 });
    });
  }

  back() {
    return this.#inTurn(() => {
      if (!this.#written) return null;
      const place = this.#place(1);
      const branching = !this.state.stepping; // a whole text is kept before it is taken apart
      if (place.ids.length) return this.#onwards(place, { length: place.ids.length, branching });
      if (branching) this.#keep();
      this.state.stepping = true;
      this.panel.clear();
      return this.#redraw();
    });
  }

  /** While stepping, a forced token is one step. Otherwise the text runs on from it. @param {Place} place @param {Tokens} tokens */
  async #branch(place, tokens) {
    if (!this.panel.trace) return; // the bars are those of an earlier prompt
    const length = this.state.stepping ? place.ids.length + tokens.length : undefined;
    const branching = place.sequence > 0 || place.ids.length < this.#place().ids.length;
    await this.#onwards(place, { length, tokens, branching });
  }

  /** @param {import("./state/state.js").Branch} branch */
  #reopen({ request = {}, trace, stepping = false, origin }) {
    this.#leave();
    // A stepped branch's length is only how far it had got, and not the visitor's limit.
    this.restore({ ...request, max_new_tokens: null }, { lock: false });
    this.state.stepping = stepping;
    return trace ? this.panel.show(trace, origin) : this.panel.run(request, { recall: true });
  }

  view() {
    return { stepping: Boolean(this.#written) && this.state.stepping };
  }

  /** @param {import("./link.js").View} view */
  prepare({ stepping }) {
    this.state.stepping = Boolean(stepping);
    if (stepping) this.form.reset("max_new_tokens");
  }

  async #lookForWatermark() {
    const detector = this.page.enter("detect");
    await detector.act("take");
    setTimeout(() => detector.panel.top.scrollIntoView({ block: "center" }), 400); // once Gradio has drawn that tab
  }

  /** @param {Request} request */
  toolFor(request) {
    if (request.kind === "decided") return "decided";
    return request.kind === "unloop" ? "loop" : this.costs.toolFor(request);
  }

  /** @param {Request} request @param {Request} whole */
  write(request, whole) {
    this.#leave();
    this.form.write(toyValues(request) ?? promptValues(request));
    if (request.order) this.knobs.restore(request);
    this.constraint.restore(request);
    this.costs.write(whole);
    if (this.toolFor(whole)) this.changed(["source"]);
  }
}
