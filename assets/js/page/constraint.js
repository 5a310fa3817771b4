// @ts-check
// "Output must match": from its controls to a request's fields and back, and its worked examples.
// Each kind of constraint has a box of its own, so choosing another kind loses nothing.

import { button, h, help, refill } from "../dom.js";
import { CONSTRAINTS, constraintOf } from "../views/validity.js";
import { same } from "./form.js";
import { asLines, asSeen, unescaped, withSpacesShown } from "./newlines.js";

/** @import { Request } from "./state/state.js" */
/** @typedef {{ text: string, tokens: number, prompt?: string, message?: string }} Example See assets/constraints.toml. */

export const CONSTRAINT_KEYS = ["constraint", ...CONSTRAINTS];
export const NO_CONSTRAINT = Object.fromEntries(CONSTRAINTS.map((name) => [name, null]));

export class Constraint {
  node = h(".constraint");
  /** @type {HTMLElement[]} Buttons that a tab adds, which show while a constraint is on. */
  extras = [];
  #drawn = "";

  /** @param {import("./tab.js").Tab} tab */
  constructor(tab) {
    this.tab = tab;
    tab.slots.constraint = this.node;
  }

  /** @returns {Request} A kind whose box is empty is off. */
  fields() {
    const { form, values } = this.tab;
    const kind = values.constraint;
    if (kind === "none" || !values[kind].trim()) return NO_CONSTRAINT;
    // No one means the line break that ends a pasted pattern. A space is another matter.
    const text = kind === "regex" ? values.regex.replace(/[\r\n]+$/, "") : values[kind];
    return {
      ...NO_CONSTRAINT,
      [kind]: kind === "choices" ? form.lines(kind).map((line) => unescaped(asSeen(line))) : text,
    };
  }

  get isOn() {
    return this.fields() !== NO_CONSTRAINT;
  }

  /** @param {Request} request */
  movedSince(request) {
    return Object.entries(this.fields()).some(([name, value]) => !same(value, request[name] ?? null));
  }

  /** @param {Request} request */
  restore(request) {
    const { form } = this.tab;
    const kind = constraintOf(request);
    form.write({ constraint: kind ?? "none", heal_tokens: Boolean(request.heal_tokens) });
    if (!kind || !this.movedSince(request)) return;
    const text = kind === "choices" ? withSpacesShown(asLines(request.choices)) : request[kind];
    form.write({ [kind]: typeof text === "string" ? text : JSON.stringify(text, null, 2), "fold constraint": true });
  }

  /** @returns {string[]} */
  modes() {
    const kind = this.tab.values.constraint;
    return kind === "none" ? [] : [kind, "constrained"];
  }

  draw() {
    const [chosen, on] = [this.tab.values.constraint !== "none", this.isOn];
    if (this.#drawn === (this.#drawn = `${chosen} ${on}`)) return;
    const example = button("Use the example", () => this.#useExample(), { "data-key": "example" });
    refill(
      this.node,
      !chosen &&
        help("Force the text into a shape, such as JSON. Tokens that would break it are removed at each step."),
      chosen && h(".tools", example, on ? this.extras : help("It also sets the prompt.")),
    );
  }

  #useExample() {
    const { tab } = this;
    const { constraint: kind, max_new_tokens } = tab.values;
    /** @type {Example[]} */
    const forms = tab.config.constraints[kind];
    const { text, tokens, prompt, message } = forms.find((it) => it.message || tab.name !== "chat") ?? forms[0];
    const subject =
      tab.name === "chat" ? { message } : { source: "model", prompt: prompt ?? message, as_chat: !prompt };
    const changes = { ...subject, [kind]: text, max_new_tokens: Math.max(tokens, max_new_tokens ?? 0) };
    tab.remember("using an example");
    tab.form.write(changes);
    tab.changed(Object.keys(changes));
  }
}
