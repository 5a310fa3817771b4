// @ts-check
// Choose among samples: a pool that is drawn or pasted, and the tokens of a pasted text once it is clicked.

import { viewFor } from "../../views/index.js";
import { askAbout } from "../branches.js";
import { Constraint } from "../constraint.js";
import { Knobs, promptFields, promptValues } from "../knobs.js";
import { asLines, asSeen, unescaped, withSpacesShown } from "../newlines.js";
import { preventing } from "../prevention.js";
import { Tool } from "./tool.js";

/** @import { Request, Trace } from "../state/state.js" */

export class ChooseTool extends Tool {
  /** @param {import("../form.js").Form} form @param {import("../tab.js").Page} page */
  constructor(form, page) {
    super(form, page);
    this.knobs = new Knobs(this);
    this.constraint = new Constraint(this);
    const read = (/** @type {number} */ index) => this.#read(index).catch((error) => this.panel.refuse(error));
    this.addPanel("main", {
      asks: () => this.request(),
      display: (trace, replaced) => {
        if (replaced.trace !== trace) (this.panels.text.clear(), this.panels.text.draw()); // it was of the old pool
        return viewFor(trace, { ask: askAbout, read, ...preventing(this) });
      },
    });
    this.addPanel("text", { actions: { ask: askAbout } });
  }

  modes() {
    return [this.values.source, this.values.pool];
  }

  /** @returns {Request} */
  request() {
    const { form, values, knobs, constraint } = this;
    if (!values.rules.length) throw new Error("Rules: tick at least one.");
    const { rules, answer, judge } = values;
    const shared = { kind: "choose", ...promptFields(values), rules, answer, judge: judge || null };
    if (values.pool === "drawn")
      return { ...shared, n: form.number("n"), ...knobs.fields(), ...knobs.limits(), ...constraint.fields() };
    const texts = form.lines("texts").map((line) => unescaped(asSeen(line, "messages" in shared)));
    if (!texts.length) throw new Error("Texts is empty: paste some, one a line.");
    return { ...shared, texts, add_spaces: true, heal_tokens: false };
  }

  /** A pasted text was never drawn, so the model reads it now. @param {number} index */
  async #read(index) {
    const { texts, model, judge, table, prompt, messages, thinking, add_spaces } = /** @type {Trace} */ (
      this.panel.trace
    ).request;
    if (!texts[index]) throw new Error("That text is empty, so it has no tokens to show.");
    const reader = judge ? { model: judge } : { model, table, thinking };
    const request = { kind: "text", ...reader, prompt, messages, text: texts[index], add_spaces, preset: "raw" };
    this.panel.report(null);
    if (await this.panels.text.run(request, { undoable: false }))
      this.panels.text.top.scrollIntoView({ block: "start" });
  }

  /** @param {Request} request */
  write(request) {
    const { texts, n, rules, answer, judge } = request;
    this.form.write({ ...promptValues(request), rules, answer, judge: judge ?? "" });
    if (texts)
      return this.form.write({ pool: "pasted", texts: withSpacesShown(asLines(texts), Boolean(request.messages)) });
    this.form.write({ pool: "drawn", n });
    this.constraint.restore(request);
    return this.knobs.restore(request);
  }
}
