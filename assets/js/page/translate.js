// @ts-check
// The way back from the Translate example, under the prompt. The model's own menu is folded away.

import { button, h, refill } from "../dom.js";

const MODEL = "t5-small";
const HOW = "Begin with, for example, “translate English to French:”.";

export class TranslationNote {
  node = h("p.help");

  /** @param {import("./tab.js").Tab} tab */
  constructor(tab) {
    this.tab = tab;
    tab.slots.translate = this.node;
    const back = button("Back to continuing text", () => this.#leave(), { class: ["link"] });
    refill(this.node, `${MODEL} translates English to German, French or Romanian. ${HOW} `, back);
  }

  draw() {
    this.node.hidden = this.tab.values.model !== MODEL;
  }

  /** A prompt that the visitor typed stays. */
  #leave() {
    const { tab } = this;
    /** @type {import("./intro.js").Example[]} */
    const examples = tab.config.intros[tab.name].examples;
    const ours = examples.some(({ request }) => request.prompt === tab.values.prompt);
    const keys = ours ? ["model", "prompt"] : ["model"];
    tab.remember("leaving the example");
    for (const key of keys) tab.form.reset(key);
    tab.changed(keys);
  }
}
