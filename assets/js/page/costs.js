// @ts-check
// The Sampler's two tools on what a constraint costs: free against constrained, and masking against conditioning.

import { button } from "../dom.js";
import { isFreeAgainstConstrained } from "../views/validity.js";
import { NO_CONSTRAINT } from "./constraint.js";
import { checkedSeeds } from "./knobs.js";

/** @import { Request } from "./state/state.js" */

const WEIGHED_BY = ["model", "table", "prompt", "messages", "heal_tokens", ...Object.keys(NO_CONSTRAINT)];

export class Costs {
  /**
   * @param {import("./tab.js").Tab} tab
   * @param {import("./constraint.js").Constraint} constraint
   * @param {() => Request} sampling The request that Run would make.
   */
  constructor(tab, constraint, sampling) {
    this.tab = tab;
    this.constraint = constraint;
    this.sampling = sampling;
    tab.addPanel("free", { asks: () => this.#free() });
    tab.addPanel("weigh", { asks: () => this.#weigh() });
    constraint.extras = [
      button("Free against constrained", () => this.#goTo("free")),
      button("How it bends the probabilities", () => this.#goTo("weigh")),
    ];
  }

  #constrained() {
    if (!this.constraint.isOn) throw new Error("There is no constraint yet. Fill in “Output must match” first.");
    return this.sampling();
  }

  #free() {
    const [constrained, seeds] = [this.#constrained(), checkedSeeds(this.tab.values.free_seeds)];
    const runs = { free: { ...constrained, ...NO_CONSTRAINT }, constrained };
    return { kind: "compare", runs, seeds: Array.from({ length: seeds }, (_, index) => index + 1) };
  }

  /** @returns {Request} */
  #weigh() {
    const request = this.#constrained();
    const fields = [...WEIGHED_BY, "max_new_tokens"].map((name) => [name, request[name] ?? null]);
    return { kind: "weigh", ...Object.fromEntries(fields), seed: this.tab.form.nextSeed() };
  }

  /** @param {string} tool */
  async #goTo(tool) {
    this.tab.form.write({ [`fold ${tool}`]: true });
    setTimeout(() => this.tab.panels[tool].node.closest("[id$=-fold]")?.scrollIntoView(), 400); // once it has opened
    await this.tab.act(tool);
    this.tab.panels[tool].node.scrollIntoView({ block: "nearest" }); // the page has grown by the result
  }

  /** @param {Request} request */
  toolFor(request) {
    return request.kind === "weigh" ? "weigh" : isFreeAgainstConstrained(request) ? "free" : undefined;
  }

  /** The part of a request that is these tools' own. @param {Request} request */
  write(request) {
    if (this.toolFor(request) === "weigh") this.tab.form.write({ max_new_tokens: request.max_new_tokens });
    if (this.toolFor(request) !== "free") return;
    this.tab.form.write({ free_seeds: request.seeds.length });
    this.constraint.restore(Object.values(request.runs)[1]);
  }
}
