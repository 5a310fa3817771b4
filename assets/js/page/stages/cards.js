// @ts-check
// A card for each stage that has been added, and the menu that adds one. A stage that is off takes no room.

import { button, fill, h, help, refill, within } from "../../dom.js";
import { adding, removing, shownStages, withDefaults } from "./added.js";
import { checking } from "./checking.js";
import { control } from "./control.js";
import { stageFile } from "./file.js";

/** @import { Card, Knob, Values } from "./added.js" */
/** @typedef {{ node: HTMLElement, key: string, show: () => void }} Drawn */

const TYPING_MS = 450;
const MISSING = "This playground has no stage of that name. Remove it to run without it.";

export class StageCards {
  #cards = h(".added");
  #menu = h("div");
  node = h(".stage-cards", this.#cards, this.#menu);
  /** What is wrong with the host's file. A tab puts this where it cannot be missed. */
  problem = h(".file-problem", { role: "alert" });
  /** @type {Map<string, HTMLElement>} What a tab adds to the foot of a stage's card. */
  extras = new Map();
  /** @type {Map<string, Drawn>} */
  #drawn = new Map();
  #offered = "";
  /** @type {number | undefined} */
  #typing;

  /** @param {import("../tab.js").Tab} tab */
  constructor(tab) {
    this.tab = tab;
    /** @type {Card[]} */
    this.builtIn = tab.config.stageCards;
    tab.form.declare("added", []);
    tab.form.declare("stages", {});
    tab.form.declare("checks", []);
    for (const knob of this.builtIn.flatMap(({ knobs }) => knobs)) {
      tab.form.declare(knob.name, knob.default);
      tab.form.labels[knob.name] = knob.title;
    }
    if (!tab.config.ownStages) return;
    stageFile.addEventListener("news", () => tab.knobs?.draw());
    stageFile.addEventListener("code", () => {
      if (stageFile.stages.some(({ name }) => Object.hasOwn(tab.values.stages, name))) tab.changed(["stages"]);
      tab.touch();
    });
    void stageFile.follow(() => tab.values.checks.filter((/** @type {string[]} */ [it]) => this.shown.includes(it)));
  }

  get shown() {
    return shownStages(this.tab.values, this.builtIn);
  }

  /** A request's `stages`. */
  get own() {
    return withDefaults(this.tab.values.stages, stageFile.stages);
  }

  /** Whether a stage has a card, and it is not on show. @param {string} name */
  hides(name) {
    return this.builtIn.some((card) => card.name === name) && !this.shown.includes(name);
  }

  /** A card is made again only if its definition has changed, so that a drag or a caret survives. */
  draw() {
    const { shown } = this;
    const known = [...stageFile.stages, ...this.builtIn];
    const drawn = shown.map((name) => {
      const card = known.find((it) => it.name === name);
      const key = JSON.stringify(card ? [card.summary, card.knobs] : stageFile.version);
      const old = this.#drawn.get(name);
      return old?.key === key ? old : this.#card(name, card, key);
    });
    this.#drawn = new Map(shown.map((name, at) => [name, drawn[at]]));
    const nodes = drawn.map(({ node }) => node);
    if (nodes.length !== this.#cards.children.length || nodes.some((node, at) => node !== this.#cards.children[at]))
      refill(this.#cards, nodes);
    for (const { show } of drawn) show();
    this.#offer(known.filter(({ name }) => !shown.includes(name)));
    const problem = stageFile.problem ?? "";
    if (this.problem.textContent !== problem) fill(this.problem, problem && h("p.error", problem));
  }

  /** In the middle of a text, the value is kept at once, but the model is asked only after a pause. @param {Values} changes */
  #write(changes, typing = false) {
    const { tab } = this;
    const tell = () => tab.changed(Object.keys(changes));
    tab.form.write({ added: this.shown, ...changes });
    tab.knobs?.draw();
    clearTimeout(this.#typing);
    if (!typing) tell();
    else if (!tab.quotaNote.isSpending) this.#typing = setTimeout(tell, TYPING_MS);
  }

  /** @param {Card[]} cards */
  #offer(cards) {
    const offered = JSON.stringify(cards.map(({ name, summary }) => [name, summary]));
    if (offered === this.#offered) return;
    this.#offered = offered;
    /** @param {Card} card */
    const item = ({ name, label, summary }) => {
      const add = () => {
        this.#write(adding(name, this.tab.values, this.builtIn));
        const node = this.#drawn.get(name)?.node;
        if (!node) return;
        (within(node, "input[type=range]")[0] ?? within(node, "textarea, button").at(-1)).focus({
          preventScroll: true,
        });
        node.scrollIntoView({ block: "nearest" });
      };
      const attributes = { type: "button", onclick: add, "aria-label": `Add ${label}` };
      return h("button.offer", attributes, h("strong", label), h("span.help", summary));
    };
    fill(this.#menu, cards.length > 0 && h("details.adder", h("summary", "Add a stage"), cards.map(item)));
  }

  /** @type {(name: string, card: Card | undefined, key: string) => Drawn} */
  #card(name, card, key) {
    const { tab } = this;
    const isOwn = !card || !this.builtIn.includes(card);
    /** @type {(knob: Knob, value: unknown) => Values} */
    const change = (knob, value) =>
      isOwn
        ? { stages: { ...tab.values.stages, [name]: { ...tab.values.stages[name], [knob.name]: value } } }
        : { [knob.name]: value };
    const controls = (card?.knobs ?? []).map((knob) => {
      const id = [tab.name, ...(isOwn ? ["own", name] : []), knob.name].join("-");
      const models = /** @type {string[]} */ (tab.form.choices.model);
      return { knob, ...control(id, knob, models, (value, typing) => this.#write(change(knob, value), typing)) };
    });
    const label = card?.label ?? name;
    const remove = () => {
      tab.remember(`removing ${label}`);
      this.#write(removing(name, tab.values, this.builtIn));
      within(this.#menu, "summary")[0]?.focus();
    };
    const waiting = tab.config.ownStages && stageFile.version == null;
    const marking = h(".marking", { role: "status" });
    const node = h(
      "section.card",
      { "data-stage": name },
      h("header", h("h3", label), button("Remove", remove, { class: ["quiet"], "aria-label": `Remove ${label}` })),
      card ? isOwn && card.summary && help(card.summary) : !waiting && h("p.notice", MISSING),
      controls.map((it) => it.node),
      isOwn ? marking : this.extras.get(name),
    );
    let marked = "";
    const show = () => {
      const values = isOwn ? this.own[name] : tab.values;
      for (const it of controls) it.show(values[it.knob.name]);
      const own = stageFile.stages.find((it) => it.name === name);
      const news = JSON.stringify([own?.exercises, own?.reports, tab.values.checks]);
      if (news !== marked) refill(marking, own && checking(own, tab));
      marked = news;
    };
    return { node, key, show };
  }
}
