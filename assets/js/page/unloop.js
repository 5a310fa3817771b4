// @ts-check
// "End this loop", on Sampler and Chat. Its panel comes first in the output, and takes no room while it is closed.

import { button, fill, h } from "../dom.js";
import { sequencesOf } from "../views/tokens.js";
import { Panel } from "./panel.js";

/** @import { Trace } from "./state/state.js" */

const DIFFERS =
  "Written again just now, this is not quite the text that looped: a stage, the model or its rounding has changed.";

export class LoopPanel extends Panel {
  #place = h("div");
  #refused = false;

  /** @param {import("./tab.js").Tab} tab */
  constructor(tab) {
    super(tab, "loop", {});
    this.options.actions = { remedy: this.#apply.bind(this) };
    const close = () => (this.trace && tab.remember("closing “End this loop”"), this.close());
    this.node.prepend(h("header", h("h3", "End this loop"), button("Close", close)));
    tab.panels.loop = this;
    tab.slots.loop = this.#place;
  }

  /** @param {Trace} trace @param {number} sequence */
  async search(trace, sequence) {
    this.close();
    const running = this.run({ ...trace.request, kind: "unloop", sequence }, { undoable: false });
    this.node.scrollIntoView({ block: "nearest" });
    const [again, shown] = [(await running)?.steps[0]?.token_ids ?? [], sequencesOf(trace)[sequence]];
    if (again.some((/** @type {number} */ id, /** @type {number} */ at) => id !== shown[at]?.choice.token.id))
      this.remark(DIFFERS);
  }

  /** A tab calls this when it starts another text, which the answers are not about. */
  close() {
    if (!this.#place.firstChild) return;
    this.#refused = false;
    this.clear();
    this.draw();
  }

  /** @param {any} error */
  refuse(error) {
    this.#refused = true;
    super.refuse(error);
  }

  mark() {
    super.mark();
    const open = Boolean(this.trace || this.state.asked || this.#refused);
    if (open !== Boolean(this.#place.firstChild)) fill(this.#place, open && this.node);
  }

  /** The run's own knobs come back with it, since the setting was tried with those. @param {string} knob @param {number} setting */
  async #apply(knob, setting) {
    const { tab } = this;
    const { sequence, ...run } = /** @type {Trace} */ (this.trace).request;
    const request = { ...run, kind: "sample", [knob]: setting };
    const view = { ...tab.view(), sequence };
    const running = tab.repeat("applying a setting", { request, view }, { lock: false });
    tab.form.write({ "fold knobs": true, ...(knob !== "dry_multiplier" && { "fold penalties": true }) });
    this.close();
    tab.panel.top.scrollIntoView({ block: "nearest" });
    await running;
  }
}
