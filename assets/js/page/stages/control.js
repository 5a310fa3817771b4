// @ts-check
// The control for one knob of an added stage.

import { h, help } from "../../dom.js";
import { same } from "../form.js";
import { asLines, unescaped } from "../newlines.js";

/** @import { Knob } from "./added.js" */

/** @type {Record<string, string>} */
const FORMS = {
  lines: "One a line; \\n is a newline.",
  amounts: "One id and amount a line, as in 7042: -5. “Why not…” gives ids.",
};

/**
 * `show` leaves a control alone if it already holds the value, so that a half-typed "0." or a drag is not disturbed.
 * @param {string} id
 * @param {Knob} knob
 * @param {string[]} models
 * @param {(value: unknown, typing: boolean) => void} onValue `typing` is true in the middle of a text.
 * @returns {{ node: HTMLElement, show: (value: any) => void }}
 */
export function control(id, { title, help: explanation, control: kind, slider }, models, onValue) {
  const inputs = inputsFor(kind, slider, models);
  /** @param {HTMLInputElement} input */
  const read = ({ checked, value }) => {
    if (kind === "switch") return checked;
    if (kind === "lines") return value.split("\n").filter(Boolean).map(unescaped);
    return kind === "number" && value !== "" ? Number(value) : value;
  };
  const isText = inputs[0].matches("textarea");
  for (const input of inputs) {
    input.setAttribute("aria-label", input.type === "range" ? `${title}, slider` : title);
    input.addEventListener("input", () => onValue(read(input), isText));
    if (isText) input.addEventListener("change", () => onValue(read(input), false));
  }
  const [box, range] = inputs;
  const words = [explanation, FORMS[kind]].filter(Boolean).join(" ");
  const beside = kind === "number" || kind === "switch";
  return {
    node: h(
      ".knob",
      { id },
      h("label.line", h("strong", title), beside && box),
      words && help(words),
      beside ? range : box,
    ),
    show(value) {
      if (box instanceof HTMLSelectElement && ![...box.options].some((option) => option.value === value))
        box.append(h("option", { value }, value)); // as from a link that another host made
      const text = kind === "lines" ? asLines(value) : value;
      for (const input of inputs)
        if (!same(read(input), value)) Object.assign(input, kind === "switch" ? { checked: value } : { value: text });
    },
  };
}

/** @type {(kind: Knob["control"], slider: number[], models: string[]) => HTMLInputElement[]} */
function inputsFor(kind, [min, max, step], models) {
  if (kind === "switch") return [h("input", { type: "checkbox" })];
  if (kind === "model") {
    const options = ["", ...models.filter(Boolean)].map((value) => h("option", { value }, value || "none"));
    return [h("select.text", options)];
  }
  if (kind !== "number") return [h("textarea.text", { rows: kind === "lines" ? 4 : 2 })];
  const box = h("input.text", { type: "number", step: "any", class: [!step && "long"] });
  return step ? [box, h("input", { type: "range", min, max, step })] : [box];
}
