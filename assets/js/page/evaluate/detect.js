// @ts-check
// The watermark detector: a text that is checked as it is typed.

import { DetectView } from "../../views/detect.js";
import { GreenText } from "../../views/green_text.js";
import { writtenIn } from "../branches.js";
import { differ } from "../form.js";
import { Tool } from "./tool.js";

/** @import { DetectTrace } from "#trace" */
/** @import { Request, Trace } from "../state/state.js" */

const TYPING_MS = 350;

export class DetectTool extends Tool {
  #text = new GreenText((text) => (this.form.write({ detect_text: text }), this.changed()));
  /** @type {DetectView | undefined} One for all runs, so that the chart stays while the next is on its way. */
  #view;
  /** @type {Trace | null} The run whose marks are on the text. */
  #marked = null;
  /** @type {number | undefined} */
  #typing;

  /** @param {import("../form.js").Form} form @param {import("../tab.js").Page} page */
  constructor(form, page) {
    super(form, page);
    form.declare("detect_text", page.examples.detect.request.text);
    this.slots.detect_text = this.#text.node;
    this.addPanel("main", {
      display: (trace) => this.#display(trace),
      moved: (request) => differ({ ...this.request(), text: null }, request),
      outdated: () => "This result is for other settings.",
    });
  }

  /** @returns {Request} */
  request() {
    const { form, values } = this;
    return {
      kind: "detect",
      model: values.detect_model || null,
      text: values.detect_text,
      watermark_fraction: form.number("detect_fraction"),
      watermark_key: form.number("detect_key"),
    };
  }

  /** @param {Trace} trace */
  #display(trace) {
    const detected = /** @type {DetectTrace} */ (trace);
    const view = (this.#view = this.#view?.show(detected) ?? new DetectView(detected, { ownText: true }));
    this.#mark(trace);
    return { node: view.node, update: () => (view.update(), this.#mark(trace)) };
  }

  /** While a run is on its way, the part of the text that is unchanged keeps its marks. @param {Trace | null} trace */
  #mark(trace) {
    if (!trace?.running) this.#marked = trace;
    const [now, marked] = [this.request(), this.#marked];
    const applies = marked && !differ({ ...now, text: null }, marked.request);
    const current = Boolean(applies && marked.request.text === now.text);
    this.#text.show(now.text, applies ? marked.steps : [], current);
    this.panel.body.classList.toggle("waiting", !current);
  }

  /** The text or a setting has changed. It is checked after a pause. */
  changed() {
    this.#mark(this.panel.trace);
    clearTimeout(this.#typing);
    this.#typing = setTimeout(() => this.#catchUp(), TYPING_MS);
  }

  /** Draw the text from the state. It may have been saved between a key and its check. */
  draw() {
    this.#mark(this.panel.trace);
    clearTimeout(this.#typing);
    const { trace, asked } = this.panel.state;
    if (asked || (trace?.request.text ?? "") !== this.values.detect_text) this.changed();
  }

  #catchUp() {
    const { trace, asked } = this.panel.state;
    const latest = this.panel.busy ? asked?.request : trace?.complete && trace.request;
    if (latest && !differ(this.request(), latest)) this.panel.report(null);
    else if (trace || this.values.detect_text) void this.#check();
  }

  /** The text as it is now, even if it was typed a moment ago. */
  newest() {
    clearTimeout(this.#typing);
    return this.#check();
  }

  #check() {
    return this.panel.run(this.request(), { undoable: false });
  }

  /** Check the text that the Sampler wrote, with the key that it was written with. */
  async take() {
    const { trace, busy } = this.page.tabs.sampler.panel;
    if (busy) throw new Error("The Sampler is still writing. Wait for it, or press Stop there.");
    if (trace?.request.kind !== "sample") throw new Error("There is no text yet. Press Run on the Sampler first.");
    if (trace.request.table != null) throw new Error("The detector reads a real model's tokens, and not a toy's.");
    this.remember("replacing the text to check");
    this.write({ ...this.config.knobs, ...trace.request, text: writtenIn(trace) });
    await this.#check();
    if (!trace.request.watermark_bias)
      this.panel.remark("That text was written with no watermark. On the Sampler, add that stage and press Run.");
  }

  /** @param {Request} request */
  write({ model, text, watermark_fraction, watermark_key }) {
    this.form.write({
      detect_model: model ?? "",
      detect_text: text,
      detect_fraction: watermark_fraction,
      detect_key: watermark_key,
    });
  }
}
