// @ts-check
// The strip under a constrained text: how much of the model's probability was allowed at each step.

import { figure } from "../chart.js";
import { fill, h, markOnly, pickable, roving, tabStop } from "../dom.js";
import { count, percent, quoted, visible } from "../format.js";

/** @import { SampleStep } from "#trace" */

export class AllowanceStrip {
  #strip = roving(h(".strip"));
  #sentence = h("p.sentence");
  /** @type {SampleStep[]} The list that is on show. It only grows, so its cells are only appended. */
  #steps = [];

  /** @param {(step: number) => unknown} onStep */
  constructor(onStep) {
    this.onStep = onStep;
    const explanation = [
      "Each bar is the share of the model's probability that was allowed. ",
      h("strong.overruled", "✕"),
      " its favourite was forbidden, ",
      h("strong", "="),
      " there was no choice of text.",
    ];
    this.node = figure("What was allowed at each step", explanation, this.#strip);
    this.node.append(this.#sentence);
    this.node.hidden = true;
  }

  /** @param {SampleStep[]} steps @param {number} selected */
  show(steps, selected) {
    const allowances = steps.flatMap(({ choice }) => choice.allowance ?? []);
    this.node.hidden = !allowances.length || allowances.length < steps.length;
    if (this.node.hidden) return;
    if (steps !== this.#steps) fill(this.#strip);
    this.#steps = steps;
    this.#strip.append(...steps.slice(this.#strip.children.length).map((step) => this.#cell(step)));
    markOnly(this.#strip, "selected", [this.#strip.children[selected]]);
    tabStop(this.#strip);
    const overruled = allowances.filter((it) => it.overruled).length;
    const fixed = allowances.filter((it) => it.no_choice).length;
    this.#sentence.textContent = `In ${count(steps.length, "step")}, the model's favourite was forbidden ${count(overruled, "time")}. It had no choice ${count(fixed, "time")}.`;
  }

  /** @param {SampleStep} step */
  #cell({ step, choice: { token, allowance } }) {
    const { mass = 0, overruled, no_choice } = allowance ?? {};
    const facts = [`${percent(mass)} allowed`, overruled && "favourite forbidden", no_choice && "no choice"];
    const title = `${quoted(token.text)}: ${facts.filter(Boolean).join(", ")}`;
    return h(
      ".pick",
      pickable(step, () => this.onStep(step), title),
      h(".marks", overruled && h("span.overruled", "✕"), no_choice && "="),
      h(".well", h("span", { style: { height: `${100 * mass}%` } })),
      h(".word", visible(token.text)),
    );
  }
}
