// @ts-check
// The script's side of a tab's Gradio controls (playground/ui/form.py): their values, and writing into them.

import { h } from "../dom.js";
import { update } from "./gradio.js";

/** @import { Values } from "./state/state.js" */
/** @typedef {Record<string, string>} Labels */
/** @typedef {{values: Values, folds: Record<string, Labels>, choices: Record<string, unknown[]>, labels: Labels}} Description */

// Gradio pulls a typed number into its slider's range on leaving the box. That range is only the useful part of what is
// allowed, and past what is allowed the server names the fault, so the number stays as it was typed.
addEventListener(
  "blur",
  (event) => event.target instanceof HTMLInputElement && event.target.type === "number" && event.stopPropagation(),
  { capture: true },
);

const REDRAW_MS = 80;

/** @type {(a: unknown, b: unknown) => boolean} */
export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** @type {(fields: Values | null, request: Values) => boolean} Whether a request has another value for a field that is set. */
export const differ = (fields, request) =>
  Object.entries(fields ?? {}).some(([name, value]) => value != null && !same(value, request[name]));

export class Form {
  /** @type {Values} Of the controls, of the folds (as "fold NAME"), and of what was declared. */
  values = {};
  /** Hears of every change of a value, whoever made it. */
  onChange = () => {};
  /** @type {Values} */
  #defaults = {};
  /** @type {Values} */
  #unsent = {};
  /** @type {Record<string, string[]>} */
  #replaced = {};
  #style = document.head.appendChild(h("style"));

  /** @param {string} tab @param {Description} description @param {(event: string) => void} trigger */
  constructor(tab, { values, folds, choices, labels }, trigger) {
    this.tab = tab;
    this.controls = Object.keys(values);
    this.folds = Object.keys(folds).map((fold) => `fold ${fold}`);
    this.inFolds = folds;
    this.choices = choices;
    this.labels = labels;
    this.trigger = trigger;
    for (const [key, value] of Object.entries(values)) this.declare(key, value);
    for (const fold of this.folds) this.declare(fold, false);
  }

  /** A value is saved, restored and undone with the rest, even if it has no Gradio control. @param {string} key @param {unknown} initial */
  declare(key, initial) {
    this.values[key] = this.#defaults[key] = initial;
  }

  /** The values that differ from the defaults. */
  changes() {
    return Object.fromEntries(Object.entries(this.values).filter(([key, value]) => !same(value, this.#defaults[key])));
  }

  /** Set every value: these, and the defaults for the rest. @param {Values} changes */
  load(changes) {
    for (const [key, initial] of Object.entries(this.#defaults))
      this.#set(key, key in changes && this.#offers(key, changes[key]) ? changes[key] : initial);
    this.#send();
  }

  /** Takes these controls' values, and returns the keys that the user changed. @param {unknown[]} list @param {string[]} keys */
  read(list, keys) {
    const changed = keys.filter((key, index) => {
      const unchanged = same(list[index], this.values[key]);
      // Until Gradio has reported what we wrote into a control, it may still report what was there before.
      const stale = this.#replaced[key]?.includes(JSON.stringify(list[index]));
      if (unchanged && !(key in this.#unsent)) delete this.#replaced[key];
      return !unchanged && !stale;
    });
    for (const key of changed) this.values[key] = list[keys.indexOf(key)];
    if (changed.length) this.onChange();
    return changed;
  }

  /** Keys that the form lacks are passed over, and so are choices that a drop-down does not offer. @param {Values} changes */
  write(changes) {
    for (const [key, value] of Object.entries(changes))
      if (key in this.values && value != null && this.#offers(key, value)) this.#set(key, value);
    this.#send();
  }

  /**
   * For a control that only echoes another. Any write takes Gradio a frame or two, so the bars are redrawn first.
   * @type {(key: string, value: unknown) => void}
   */
  echo(key, value) {
    this.#set(key, value);
    if (key in this.#unsent) setTimeout(() => this.#send(), REDRAW_MS);
  }

  /** @param {string} key */
  reset(key) {
    this.write({ [key]: this.#defaults[key] });
  }

  /** @param {string} key @param {unknown} value */
  #offers(key, value) {
    return this.choices[key]?.includes(value) ?? true;
  }

  /** @param {string} key @param {unknown} value */
  #set(key, value) {
    if (same(value, this.values[key])) return;
    if (this.controls.includes(key)) (this.#replaced[key] ??= []).push(JSON.stringify(this.values[key]));
    if (this.controls.includes(key) || this.folds.includes(key)) this.#unsent[key] = value;
    this.values[key] = value;
  }

  #send() {
    if (Object.keys(this.#unsent).length) this.trigger(`write_${this.tab}`);
    this.onChange();
  }

  /** The user opened or closed a fold. @param {string} fold @param {boolean} open */
  folded(fold, open) {
    this.values[`fold ${fold}`] = open;
    this.onChange();
  }

  /** What Gradio asks for once it has been triggered: a value, or "no change", for each control and fold. */
  takeWrites() {
    const unsent = this.#unsent;
    this.#unsent = {};
    return [
      ...this.controls.map((key) => (key in unsent ? unsent[key] : update())),
      ...this.folds.map((key) => update(key in unsent ? { open: unsent[key] } : {})),
    ];
  }

  /** A number, or the empty text that makes the server name the field. @param {string} key */
  number(key) {
    return this.values[key] ?? "";
  }

  /** @param {string} key @returns {string[]} */
  lines(key) {
    return this.values[key].split(/\r?\n/).filter((/** @type {string} */ line) => line.trim());
  }

  /** A new seed, unless it is locked. @returns {string} */
  nextSeed() {
    if (this.values.seed_locked) return this.values.seed.trim();
    return String(crypto.getRandomValues(new Uint32Array(1))[0] % 1_000_000);
  }

  /** Only a tab's main run puts its seed in the box, since Step, Back and forcing go on with that one. */
  roll() {
    if (!this.values.seed_locked) this.write({ seed: this.nextSeed() });
  }

  /**
   * Controls of the class "when-MODE" show only in that mode. A rule works even before Gradio has drawn the tab.
   * @param {string[]} modes
   * @param {boolean} busy
   */
  present(modes, busy) {
    const shown = modes.map((mode) => `#${this.tab}-tab .when.when-${mode} { display: flex !important; }`);
    const stop = busy ? "" : `#${this.tab}-stop-button { opacity: 0.45; cursor: default; }`;
    const rules = [...shown, stop, ...this.#foldNotes()].join("\n");
    if (this.#style.textContent !== rules) this.#style.textContent = rules;
  }

  /** A closed fold names what has been changed in it, or an example or a link would leave settings that nobody sees. */
  #foldNotes() {
    const { seed, ...changes } = this.changes(); // each run rolls a seed
    return Object.entries(this.inFolds).flatMap(([fold, labels]) => {
      const changed = Object.keys(labels).flatMap((key) => (key in changes ? labels[key] : []));
      const note = JSON.stringify(`Changed: ${changed.join(", ")}`);
      return changed.length ? `#${this.tab}-${fold}-fold > button { --changed: ${note}; }` : [];
    });
  }
}
