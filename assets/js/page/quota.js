// @ts-check
// On ZeroGPU, a large model spends the visitor's quota. This line says so while one is chosen, and offers a small one.

import { button, fill, h } from "../dom.js";

export class QuotaNote {
  node = h("div");
  #shown = "";

  /** @param {import("./tab.js").Tab} tab */
  constructor(tab) {
    this.tab = tab;
  }

  /** The controls that name a model on the GPU. */
  get #keys() {
    const { values, config } = this.tab;
    const main = ["toy", "table"].includes(values.source) ? [] : ["model", "draft", "amateur_model"];
    const keys = values.compared === "models" ? ["model_a", "other_model"] : [...main, "judge", "vary_model"];
    return keys.filter((key) => config.metered.includes(values[key]));
  }

  /** If so, the model is asked only when the visitor presses something. */
  get isSpending() {
    return this.#keys.length > 0;
  }

  draw() {
    const { values, config, form } = this.tab;
    const name = values[this.#keys[0]] ?? "";
    if (name === this.#shown) return;
    this.#shown = name;
    const small = config.freeModels.find((/** @type {string} */ it) => form.choices.model?.includes(it));
    const change = () => {
      const keys = this.#keys;
      form.write(Object.fromEntries(keys.map((key) => [key, small])));
      this.tab.panel.report(null);
      this.tab.changed(keys);
    };
    const words = `${name} runs on the GPU, so each run of it spends some of your daily ZeroGPU quota.`;
    fill(this.node, name && h("p.notice.line.quota", words, small && button(`Use ${small}, which needs none`, change)));
  }
}
