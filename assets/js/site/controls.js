// @ts-check
// A lesson's controls: a slider over the positions that were recorded, or a list of recorded attempts.

import { fill, fold, h, help } from "../dom.js";
import { same } from "../page/form.js";
import { valueAt } from "./recording.js";

/** @import { Values } from "../page/state/state.js" */
/** @import { Control } from "./recording.js" */
/** @typedef {(control: Control, value: unknown) => unknown} OnMove */

const ABOUT = "These settings were run beforehand. Skip any step that says to open, type or run: just set them here.";
const MOST_WORDS = 400;

/** @type {(value: any) => string} Quotation marks show a space at either end. */
function inWords(value) {
  if (typeof value === "string") return `“${value}”`;
  if (typeof value === "boolean") return value ? "on" : "off";
  if (value == null) return "none";
  if (typeof value === "number") return String(value).replace("-", "−");
  if (Array.isArray(value)) return value.map(inWords).join(", ") || "none";
  const entries = Object.entries(value).map(([key, item]) => `${key}: ${inWords(item)}`);
  return entries.join(", ") || "none";
}

/** @param {Control} control @param {OnMove} onMove */
function slider(control, onMove) {
  const { name, label, values } = control;
  const oninput = () => onMove(control, values[input.valueAsNumber]);
  const input = h("input", { type: "range", id: `control-${name}`, min: 0, max: values.length - 1, oninput });
  const shown = h("output", { "aria-hidden": "true" });
  const head = h(".line", h("label", { for: input.id }, h("strong", label)), shown);
  /** @param {unknown} value */
  const set = (value) => {
    input.value = values.indexOf(value);
    input.ariaValueText = shown.textContent = inWords(value);
  };
  return { set, node: h(".control", head, help(control.help), input) };
}

/** @param {Control} control @param {OnMove} onMove */
function list(control, onMove) {
  const { name, label, values } = control;
  const inputs = values.map((value) =>
    h("input", { type: "radio", name: `control-${name}`, onchange: () => onMove(control, value) }),
  );
  const options = values.map((value, at) =>
    h("label.option", inputs[at], h("span.words", inWords(value).slice(0, MOST_WORDS))),
  );
  /** @param {unknown} value */
  const set = (value) => inputs.forEach((input, at) => (input.checked = same(values[at], value)));
  return { set, node: h("fieldset.control", h("legend", h("strong", label)), options) };
}

export class Controls {
  #news = h("p.help", { role: "status" });

  /** @param {Control[]} controls @param {OnMove} onMove */
  constructor(controls, onMove) {
    this.parts = controls.map((control) => ({ control, ...(control.slides ? slider : list)(control, onMove) }));
    /** @param {boolean} joint */
    const nodes = (joint) => this.parts.filter(({ control }) => control.joint === joint).map(({ node }) => node);
    const others = nodes(false).length > 0 && fold("Other knobs, one at a time", nodes(false));
    this.nodes = controls.length ? [help(ABOUT), nodes(true), others, this.#news] : [];
  }

  /** @param {Values} at */
  set(at) {
    for (const { control, set } of this.parts) set(valueAt(at, control));
  }

  /** Say which controls had to follow the one that was moved. @param {Control} mover @param {Values} from @param {Values} to */
  explain(mover, from, to) {
    const followers = this.parts
      .map(({ control }) => control)
      .filter((it) => it !== mover && !same(valueAt(from, it), valueAt(to, it)))
      .map((it) => `${it.label} is now ${inWords(valueAt(to, it))}`);
    fill(this.#news, followers.length > 0 && `That combination was not recorded, so ${followers.join(", and ")}.`);
  }
}
