// @ts-check
// The choice among the policies or the decoders in the host's file, and the knobs of the chosen one.

import { fill, h, help } from "../../dom.js";
import { withDefaults } from "./added.js";
import { control } from "./control.js";
import { stageFile } from "./file.js";

export class OwnChoice {
  node = h(".own-choice");
  #key = "";
  /** @type {(() => void)[]} */
  #shows = [];

  /** Its values in the form are `own_ROLE` and `ROLE_knobs`. @param {import("../tab.js").Tab} tab @param {"policy" | "decoder"} role */
  constructor(tab, role) {
    this.tab = tab;
    this.role = role;
    this.none = `The host's file has no ${role}. Put @playground.${role} above a function, and save the file.`;
    tab.form.declare(`own_${role}`, "");
    tab.form.declare(`${role}_knobs`, {});
    if (!tab.config.ownStages) return;
    stageFile.addEventListener("news", () => tab.touch());
    void stageFile.follow(() => []);
  }

  get #cards() {
    return this.role === "policy" ? stageFile.policies : stageFile.decoders;
  }

  get names() {
    return this.#cards.map(({ name }) => name);
  }

  /** @returns {string} */
  get #name() {
    return this.tab.values[`own_${this.role}`] || this.names[0];
  }

  /** One of them, with a value for each of its knobs. */
  chosen(name = this.#name) {
    if (!name) throw new Error(stageFile.problem ?? this.none);
    const moved = this.tab.values[`${this.role}_knobs`][name] ?? {};
    return { name, knobs: withDefaults({ [name]: moved }, this.#cards)[name] };
  }

  /** The controls are made again only if the file has changed, so that a drag survives. @param {boolean} shown */
  draw(shown) {
    const key = JSON.stringify([shown, this.#name, this.#cards, stageFile.problem]);
    if (this.#key !== (this.#key = key)) fill(this.node, shown && this.#controls(this.#name));
    for (const show of this.#shows) show();
  }

  /** @param {string} key @param {unknown} value */
  #write(key, value) {
    this.tab.form.write({ [key]: value });
    this.tab.changed([key]);
  }

  /** @param {string | undefined} name */
  #controls(name) {
    const { role, tab } = this;
    const problem = stageFile.problem && h("p.error", { role: "alert" }, stageFile.problem);
    this.#shows = [];
    if (!name) return problem || help(this.none);
    const card = this.#cards.find((it) => it.name === name);
    const options = [...new Set([...this.names, name])].map((it) =>
      h("option", { value: it, selected: it === name }, it),
    );
    const onchange = () => this.#write(`own_${role}`, menu.value);
    /** @type {HTMLSelectElement} */
    const menu = h("select.text", { "aria-label": `Your ${role}`, onchange }, options);
    const knobs = (card?.knobs ?? []).map((knob) => {
      const all = () => tab.values[`${role}_knobs`];
      /** @param {unknown} value */
      const write = (value) =>
        this.#write(`${role}_knobs`, { ...all(), [name]: { ...all()[name], [knob.name]: value } });
      const { node, show } = control(`${tab.name}-own-${knob.name}`, knob, [], write);
      this.#shows.push(() => show(this.chosen(name).knobs[knob.name]));
      return node;
    });
    return [h(".knob", menu), card?.summary && help(card.summary), knobs, problem];
  }
}
