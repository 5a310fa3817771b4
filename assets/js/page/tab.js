// What the four tabs have in common: a form, a main panel, and folded tools with panels of their own.

import { Panel } from "./panel.js";

export class Tab {
  /** The visitor's newest trace of each kind, which a lesson's challenge judges. */
  latest = {};
  /** The elements to draw in the form's slots, by name. */
  slots = {};
  tools = {};

  constructor(form, config) {
    Object.assign(this, { form, config, name: form.tab, values: form.values });
    document.addEventListener(
      "click",
      ({ target }) => target.closest(`#${this.name}-stop-button`) && this.panel.stop(),
    );
  }

  tool(name, options = {}) {
    this.tools[name] = new Panel(this, options);
    this.slots[name] = this.tools[name].node;
  }

  /** A button was pressed. Its method may throw what the user should read. */
  async act(action) {
    try {
      await this[action]();
    } catch (error) {
      (this.tools[action] ?? this.panel).report(error);
    }
  }

  async newest(kind) {
    return this.latest[kind];
  }

  onBusy() {
    this.form.present({ busy: this.panel.busy });
    this.#checkOutdated();
  }

  /** Each tab's `movedSince(request)` says whether its controls would now ask for something else. */
  #checkOutdated() {
    const request = !this.panel.busy && this.panel.trace?.request;
    this.panel.outdated.hidden = !(request && this.movedSince(request));
  }

  /** The user changed these controls. */
  changed(keys) {
    this.knobs?.changed(keys);
    if (keys.includes("seed")) this.form.write({ seed_locked: true });
    if (keys.includes("seed_locked") && !this.panel.busy) this.panel.describe();
    this.form.present({ modes: this.modes() });
    this.#checkOutdated();
  }

  modes() {
    return [this.values.source];
  }

  /** Write a request into the controls, and give the panel that shows its kind. */
  restore(request, { lock = true } = {}) {
    const tool = this.toolFor(request);
    const first = request.kind === "compare" ? Object.values(request.runs)[0] : request;
    this.write(first, request);
    if (lock && first.seed != null) this.form.write({ seed_locked: true });
    this.form.present({ modes: this.modes() });
    if (!tool) return this.panel;
    this.form.unfold(tool === "overlay" ? "text" : tool);
    setTimeout(() => this.tools[tool].node.scrollIntoView({ block: "center" }), 400);
    return this.tools[tool];
  }

  /** Gives a function that puts the controls back as they are now, but for a message that is being typed. */
  remember() {
    const [{ message, ...values }, order] = [this.values, this.knobs?.order];
    return () => {
      this.form.write(values);
      this.knobs?.arrange(order);
      this.changed(["source", "length_penalty"]);
    };
  }

  /** Repeat a request from a link or a lesson. */
  async repeat(request, branches = []) {
    const panel = this.restore(request);
    for (const earlier of branches) this.branches?.keep({ request: earlier });
    return [panel, await panel.run(request)];
  }

  present(trace, origin, options) {
    this.restore(trace.request, options).show(trace, origin);
  }
}
