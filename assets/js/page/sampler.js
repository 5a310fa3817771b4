// The Sampler tab: live knobs, Run, Step, Back, forcing a token, and the two comparisons.

import { SampleView } from "../views/sample.js";
import { sequencesOf } from "../views/tokens.js";
import { Branches, askAbout, forcing, stepRequest } from "./branches.js";
import { tableRequest, tableValues, versusRequest, versusValues } from "./comparisons.js";
import { Knobs, promptFields, promptValues } from "./knobs.js";
import { Panel } from "./panel.js";
import { distribution } from "./server.js";
import { Tab } from "./tab.js";
import { toyFields, toyValues } from "./toy.js";

const SUBJECT = ["source", "prompt", "toy", "table", "table_prompt", "model", "as_chat"];
const TYPING_MS = 450;

export class SamplerTab extends Tab {
  /** Whether the text so far was left open by Step or Back, so that Run goes on from it. */
  #held = false;
  #redrawing = false;
  #stale = false;
  #typing = null;

  constructor(form, config) {
    super(form, config);
    this.knobs = new Knobs(form, config, () => this.changed(["order"]));
    this.branches = new Branches((branch) => this.#reopen(branch));
    const actions = {
      ask: (place, fields, needed) => this.#ask(place, fields, needed),
      force: (place, tokens) => this.#branch(place, tokens).catch((error) => this.panel.report(error)),
      stepping: () => this.#held,
      moved: () => this.writtenWith?.odds !== this.#dice()?.odds,
      report: (error) => this.#stale || this.panel.report(error),
    };
    const display = (trace) => (this.view = this.view?.show(trace) ?? new SampleView(trace, actions));
    this.panel = new Panel(this, { display, branches: () => this.branches.all.map(({ request }) => request) });
    this.panel.outdated.textContent =
      "The knobs have moved. The text, and what you share, keep the earlier ones until you run again.";
    this.panel.top.append(this.branches.node);
    this.slots = { main: this.panel.node, order: this.knobs.node };
    this.tool("versus");
    this.tool("table");
    this.tools.measure = this.tools.table;
  }

  get #written() {
    return this.panel.trace?.request.kind === "sample" ? this.panel.trace : null;
  }

  #subject() {
    return this.values.source === "toy" ? toyFields(this.form.lines("toy")) : promptFields(this.values);
  }

  #request(more = {}) {
    if (this.values.source === "toy")
      throw new Error("Toy odds are a single step. Choose Real model or Toy model for this.");
    return { kind: "sample", ...this.#subject(), ...this.knobs.fields(), ...this.knobs.limits(), ...more };
  }

  /** Everything that decides the draws, to tell whether it is still what the text so far was written with. */
  #dice() {
    try {
      return { odds: JSON.stringify([this.#subject(), this.knobs.odds()]), seed: this.values.seed.trim() };
    } catch {
      return null;
    }
  }

  #unmoved() {
    return JSON.stringify(this.writtenWith) === JSON.stringify(this.#dice());
  }

  changed(keys) {
    super.changed(keys);
    this.panel.report(null);
    if (keys.some((key) => SUBJECT.includes(key))) {
      this.#leave();
      clearTimeout(this.#typing);
      const typed = keys.includes("prompt") && this.values.source === "model";
      // Where each model call is charged to the visitor, typing alone must not make one.
      if (typed && this.config.metered) this.panel.remark("Press Step or Run to ask the model about this prompt.");
      else
        this.#typing = setTimeout(
          () => this.#redraw(),
          keys.every((key) => ["source", "model", "as_chat"].includes(key)) ? 0 : TYPING_MS,
        );
    } else if (keys.some((key) => key in this.config.knobs || key === "seed")) this.#redraw();
  }

  movedSince(request) {
    return request.kind === "sample" && this.knobs.movedSince(request);
  }

  /** What the controls say now, even if the picture has not caught up with them. */
  async newest(kind) {
    if (kind !== "distribution") return super.newest(kind);
    return distribution({ kind, ...this.#subject(), ...this.knobs.fields() }, true);
  }

  /** Put the text so far among the earlier branches. */
  #leave() {
    if (this.#written) this.branches.keep({ trace: this.#written });
    this.#held = false;
    this.panel.clear();
  }

  /** One request at a time, and only the newest of those that pile up while a knob is dragged. */
  async #redraw() {
    this.#stale = true;
    if (this.#redrawing) return;
    this.#redrawing = true;
    while (this.#stale && !this.panel.busy) {
      this.#stale = false;
      try {
        await (this.#written ? this.view.refresh() : this.#showNext());
      } catch (error) {
        if (!this.#stale) this.panel.report(error);
      }
    }
    this.#redrawing = false;
  }

  async #showNext() {
    const request = {
      kind: "distribution",
      ...this.#subject(),
      ...this.knobs.fields(),
      ...this.view?.inspector.questions(),
    };
    const onStatus = (status) => status && !this.panel.busy && this.panel.progress(status);
    const trace = await distribution(request, true, { onStatus }).finally(
      () => this.panel.busy || this.panel.describe(),
    );
    if (trace && !this.panel.busy && !this.#written) this.panel.show(trace);
  }

  async #ask(place, fields, needed) {
    if (this.#unmoved() || place.trace.request.kind !== "sample") return askAbout(place, fields, needed);
    const step = stepRequest({ ...place.trace.request, ...this.knobs.fields() }, place);
    return distribution({ ...step, ...fields }, needed);
  }

  async #write(more, recall = true) {
    clearTimeout(this.#typing);
    const dice = this.#dice();
    await this.panel.run(this.#request(more), { recall, onStart: () => (this.writtenWith = dice) });
    if (!this.panel.trace) this.#redraw();
  }

  /** The end of the text so far, less `back` tokens. */
  #place(back = 0) {
    const trace = this.#written;
    const ids = trace ? sequencesOf(trace)[0].map(({ choice }) => choice.token.id) : [];
    return { trace: trace ?? { request: {} }, sequence: 0, ids: ids.slice(0, Math.max(0, ids.length - back)) };
  }

  #onwards(place, length, tokens = []) {
    const max_new_tokens = length ?? Math.max(this.values.max_new_tokens, place.ids.length + tokens.length + 1);
    return this.#write({ max_new_tokens, force: forcing(place, tokens, this.#unmoved()) });
  }

  async run() {
    if (this.values.source === "toy") return (this.form.roll(), this.#redraw());
    const going = this.#held && this.#written?.outputs[0]?.finish_reason !== "stop";
    this.#held = false;
    if (going) return this.#onwards(this.#place());
    if (this.#written) this.branches.keep({ trace: this.#written });
    this.form.roll();
    return this.#write({}, false);
  }

  /** Presses wait their turn, so that five quick Steps make five tokens. */
  #inTurn(move) {
    const turn = (this.moves ?? Promise.resolve()).then(() => this.panel.busy || move());
    this.moves = turn.catch(() => {});
    return turn;
  }

  step() {
    if (this.values.source === "toy") return this.run();
    return this.#inTurn(() => {
      if (this.#written?.outputs[0]?.finish_reason === "stop")
        throw new Error("The text has ended. Press Back, or Run for a new one.");
      if (!this.#written && !this.#held) this.form.roll();
      this.#held = true;
      const place = this.#place();
      return this.#onwards(place, place.ids.length + 1);
    });
  }

  back() {
    return this.#inTurn(() => {
      if (!this.#written) return null;
      const place = this.#place(1);
      this.#held = true;
      if (place.ids.length) return this.#onwards(place, place.ids.length);
      this.panel.clear();
      return this.#redraw();
    });
  }

  /** While stepping, a forced token is one step. Otherwise the text runs on from it. */
  async #branch(place, tokens) {
    if (this.#written && place.ids.length < this.#place().ids.length) this.branches.keep({ trace: this.#written });
    return this.#onwards(place, this.#held ? place.ids.length + tokens.length : null, tokens);
  }

  #reopen({ request, trace }) {
    this.#leave();
    // A stepped branch's length is only how far it had got, and not the visitor's limit.
    this.restore({ ...request, max_new_tokens: null }, { lock: false });
    return trace ? this.panel.show(trace) : this.panel.run(request, { recall: true });
  }

  versus() {
    this.form.roll();
    return this.tools.versus.run(versusRequest(this.#request(), this.knobs));
  }

  measure() {
    return this.tools.table.run(tableRequest(this.#subject(), this.#request(), this.form));
  }

  toolFor({ kind, sweep, prompts, seeds }) {
    return kind === "compare" && (sweep || prompts.length || seeds.length ? "table" : "versus");
  }

  write(request, whole) {
    clearTimeout(this.#typing);
    if (this.toolFor(whole) === "table") this.form.write(tableValues(whole, this.config));
    if (this.toolFor(whole) === "versus") this.form.write(versusValues(whole, this.knobs));
    this.form.write(toyValues(request) ?? promptValues(request));
    if (request.order) this.knobs.restore(request);
    this.writtenWith = whole.kind === "compare" ? null : this.#dice();
    this.#held = false;
    if (whole.kind === "compare") this.changed(["source"]);
  }
}
