// @ts-check
// The Speculate tab.

import { differ } from "./form.js";
import { Knobs, promptFields, promptValues } from "./knobs.js";
import { preventing } from "./prevention.js";
import { distribution } from "./server.js";
import { EXAMPLE } from "./state/state.js";
import { Tab } from "./tab.js";

/** @import { Request } from "./state/state.js" */

const DRAWS = 10_000;

export class SpeculateTab extends Tab {
  #questions = 0;

  /** @param {import("./form.js").Form} form @param {import("./tab.js").Page} page */
  constructor(form, page) {
    super(form, page);
    this.knobs = new Knobs(this);
    this.addPanel("main", {
      actions: { draw: this.#draw.bind(this), ...preventing(this) },
      moved: (request) => this.knobs.movedSince(request) || differ(this.#subject(), request),
    });
  }

  /** All of a request but its knobs. @returns {Request} */
  #subject() {
    const { source, draft, draft_table, time_plain } = this.values;
    const toyDraft = draft_table.trim() ? { draft_table } : { draft: "lookup" };
    const drafting = source === "table" ? toyDraft : { draft, time_plain };
    const draft_tokens = this.form.number("draft_tokens");
    return { ...promptFields(this.values), ...drafting, draft_tokens, ...this.knobs.limits() };
  }

  /** The example's temperature is for its own models. Toy models start as they are typed. @param {string[]} keys */
  changed(keys) {
    const { trace, origin } = this.panel.state;
    const untouched = origin === EXAMPLE && trace && !this.knobs.movedSince(trace.request);
    if (untouched && keys.includes("source") && this.values.source === "table") {
      this.form.write({ temperature: 1 });
      this.knobs.draw();
    }
    super.changed(keys);
  }

  run() {
    this.form.roll();
    const request = { kind: "speculate", ...this.#subject(), ...this.knobs.fields() };
    return this.panel.run({ ...request, draws: this.values.max_new_tokens ? DRAWS : 0 });
  }

  /**
   * Move the draws of the run on show to the position after `ids`. They become part of its request and its output,
   * so that a reload, a link and a replay all show them.
   * @param {number[]} ids
   * @param {boolean} needed If not, only logits that the server still holds are used.
   */
  async #draw(ids, needed) {
    const [{ state }, turn] = [this.panel, ++this.#questions];
    const trace = /** @type {any} */ (state.trace);
    const request = { ...trace.request, draws: trace.request.draws || DRAWS, draws_after: ids };
    try {
      const answer = /** @type {any} */ (await distribution({ ...request, max_new_tokens: 0 }, needed));
      if (!answer || turn !== this.#questions || state !== this.panel.state) return null;
      state.trace = { ...trace, request, outputs: [{ ...trace.outputs[0], draws: answer.outputs[0].draws }] };
      this.touch();
      return state.trace;
    } catch (error) {
      if (needed) this.panel.refuse(error);
      return null;
    }
  }

  /** @param {Request} request */
  write(request) {
    const { table, draft, draft_table, draft_tokens, time_plain } = request;
    const drafting = table == null ? { draft, time_plain } : { draft_table: draft_table ?? "" };
    this.form.write({ ...promptValues(request), ...drafting, draft_tokens });
    this.knobs.restore(request);
  }
}
