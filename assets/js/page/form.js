// The script's side of a tab's Gradio controls (playground/ui/form.py): their values, and writing into them.

import { h } from "../dom.js";

const UNCHANGED = { __type__: "update" };
const QUOTATION_OR_FIELD = /“[^”]*”|'[^']*'|\b[a-z]+(?:_[a-z]+)+\b|^[a-z]+\b/g;

// Gradio pulls a typed number into its slider's range on leaving the box. That range is only the useful part of what is
// allowed, and past what is allowed the server names the fault, so the number stays as it was typed.
addEventListener("blur", (event) => event.target.type === "number" && event.stopPropagation(), { capture: true });

/** Whether a request has another value for any of the fields that are set. */
export const differ = (fields, request) =>
  Object.entries(fields ?? {}).some(
    ([name, value]) => value != null && JSON.stringify(value) !== JSON.stringify(request[name]),
  );

export class Form {
  #unsent = {};
  #replaced = {};
  #style = document.head.appendChild(h("style"));
  #modes = [];
  #busy = false;

  constructor(tab, { values, folds, choices, labels }, trigger) {
    Object.assign(this, { tab, values, folds, choices, labels, trigger });
  }

  /** Takes the controls' values, and returns the keys that the user changed. */
  read(list) {
    const changed = [];
    Object.keys(this.values).forEach((key, index) => {
      const same = JSON.stringify(list[index]) === JSON.stringify(this.values[key]);
      // Until Gradio has reported what we wrote into a control, it may still report what was there before.
      const stale = this.#replaced[key]?.includes(JSON.stringify(list[index]));
      if (same && !(key in this.#unsent)) delete this.#replaced[key];
      if (same || stale) return;
      this.values[key] = list[index];
      changed.push(key);
    });
    return changed;
  }

  /** Keys that the form lacks are passed over, and so are choices that a drop-down does not offer. */
  write(changes) {
    for (const [key, value] of Object.entries(changes)) {
      const offered = this.choices[key]?.includes(value) ?? true;
      if (!(key in this.values) || value == null || !offered || value === this.values[key]) continue;
      this.#replaced[key] = [...(this.#replaced[key] ?? []), JSON.stringify(this.values[key])];
      this.values[key] = this.#unsent[key] = value;
    }
    if (Object.keys(this.#unsent).length) this.trigger(`write_${this.tab}`);
  }

  unfold(fold) {
    this.#unsent[`fold ${fold}`] = { ...UNCHANGED, open: true };
    this.trigger(`write_${this.tab}`);
  }

  /** What Gradio asks for once it has been triggered: a value, or "no change", for each control and fold. */
  takeWrites() {
    const unsent = this.#unsent;
    this.#unsent = {};
    return [...Object.keys(this.values), ...this.folds.map((fold) => `fold ${fold}`)].map(
      (key) => unsent[key] ?? { ...UNCHANGED },
    );
  }

  /** A number, or the empty text that makes the server name the field. */
  number(key) {
    return this.values[key] ?? "";
  }

  lines(key) {
    return this.values[key].split(/\r?\n/).filter((line) => line.trim());
  }

  /** The server names a request's fields, and the visitor knows them by their controls' labels. */
  labelled(message) {
    return message.replace(QUOTATION_OR_FIELD, (name) => {
      if (!Object.hasOwn(this.labels, name)) return name;
      return this.labels[name].toLowerCase() === name ? this.labels[name] : `${this.labels[name]} (${name})`;
    });
  }

  /** A new seed, unless it is locked. */
  roll() {
    if (!this.values.seed_locked)
      this.write({ seed: String(crypto.getRandomValues(new Uint32Array(1))[0] % 1_000_000) });
  }

  /** Controls of the class "when-MODE" show only in that mode. A rule works even before Gradio has drawn the tab. */
  present({ modes = this.#modes, busy = this.#busy }) {
    [this.#modes, this.#busy] = [modes, busy];
    const shown = modes.map((mode) => `#${this.tab}-tab .when.when-${mode} { display: flex !important; }`);
    const rules = [...shown, busy ? "" : `#${this.tab}-stop-button { opacity: 0.45; cursor: default; }`].join("\n");
    if (this.#style.textContent !== rules) this.#style.textContent = rules;
  }
}
