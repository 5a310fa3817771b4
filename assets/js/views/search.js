// @ts-check
// A search among whole texts, the exact one or a user's own: its verdict, its tree call by call, and its texts.

import { figure } from "../chart.js";
import { button, fill, glossed, h, refill } from "../dom.js";
import { count, percent, tail, textOf } from "../format.js";
import { Dock } from "./dock.js";
import { pathTo, prefixesOf, spanOf, vantage } from "./prefixes.js";
import { hasSource, sourceOf } from "./source.js";
import { Stepper } from "./stepper.js";
import { chip, marked, trailingSpace } from "./tokens.js";
import { besideRivals, chance, likeliest, sameText, twoTemperatures } from "./whole_texts.js";
import { ROWS, WidthTree } from "./width_tree.js";

/** @import { SearchTrace, WholeText } from "#trace" */
/** @import { Prefix } from "./prefixes.js" */
/** @import { Actions, Live } from "./types.js" */

const EXPLANATION =
  "Each row adds a token, and widths are probabilities. Strong blue ends a text, and the hatched part was not searched. Click to zoom in.";
const MOST_CRUMBS = 12;

export class SearchView {
  /** @type {Prefix | null} */
  #selected = null;
  #reshaping = false;
  #tree = new WidthTree((prefix) => this.#pick(prefix));
  #stepper = new Stepper(1, (byHand) => (byHand ? this.#follow() : this.#draw()));
  #verdict = h("p.sentence.outcome", { role: "status" });
  #crumbs = h(".crumbs");
  #about = h("p.sentence", { role: "status" });
  #texts = h("div");
  #temperatures = h("section.card.texts.temperatures");
  #temperatureDock = new Dock(this.#temperatures);
  #zoomOut = button("Whole tree", () => this.#zoom(this.prefixes.root, null));

  /** @param {Live<SearchTrace>} trace @param {Actions} actions */
  constructor(trace, actions = {}) {
    this.trace = trace;
    this.prefixes = prefixesOf(trace);
    this.top = this.prefixes.root;
    this.picture = h("div", this.#crumbs, this.#tree.node);
    const tree = figure("The tree of texts", EXPLANATION, this.picture, this.#zoomOut);
    tree.append(this.#stepper.node, this.#about);
    this.treeDock = new Dock(tree);
    this.node = h(
      ".view.search",
      trailingSpace(trace, actions.heal),
      hasSource(trace) && h("section.card", sourceOf(trace)),
      this.#temperatureDock.node,
      this.#verdict,
      this.treeDock.node,
      this.#texts,
    );
    this.update();
  }

  /** Take the same search at other knobs. The old picture stays until the new one is whole. @param {Live<SearchTrace>} trace */
  reshape(trace) {
    [this.trace, this.#reshaping] = [trace, true];
    this.update();
    return this;
  }

  update() {
    const { trace } = this;
    this.node.classList.toggle("stale", this.#reshaping && Boolean(trace.running));
    if (this.#reshaping && trace.running) return;
    const path = pathTo(this.top).map(({ edge }) => edge.id);
    this.prefixes = prefixesOf(trace);
    [this.top, this.#selected] = [this.prefixes.root, null];
    for (const id of path)
      this.top = this.top.children.find((it) => it.edge.id === id && it.children.length) ?? this.top;
    this.shown = trace;
    const [own] = Object.keys(trace.request.decoder);
    const stopped = !trace.running && !trace.complete && `Stopped after ${count(trace.steps.length, "model call")}.`;
    fill(this.#verdict, glossed(trace.details.verdict || stopped));
    /** @param {WholeText} text */
    const show = (text) => (this.#pick(this.prefixes.endOf(text)), this.picture.scrollIntoView({ block: "nearest" }));
    const found = trace.outputs.length + trace.details.rivals.length > 0;
    fill(this.#texts, found && (own ? besideRivals : likeliest)(trace, show));
    const tempered = trace.outputs[0]?.tempered_bounds != null;
    fill(this.#temperatures, tempered && twoTemperatures(trace));
    this.#temperatureDock.node.hidden = !tempered;
    this.#stepper.extend(trace.steps.length);
    if (this.#reshaping) {
      if (!this.#atTheEnd) this.#stepper.go(Infinity);
      (tempered ? this.#temperatureDock : this.treeDock).reveal();
    }
    this.#reshaping = false;
  }

  get #atTheEnd() {
    return this.#stepper.step >= this.prefixes.asked.length;
  }

  /** A prefix with something under it fills the picture. Any other is brought into view. @param {Prefix} prefix */
  #pick(prefix) {
    if (prefix.seen >= this.#stepper.step) this.#stepper.go(Infinity);
    this.#zoom(prefix.children.length ? prefix : vantage(prefix, 0.1, ROWS), prefix);
  }

  /** @param {Prefix} top @param {Prefix | null} selected */
  #zoom(top, selected) {
    [this.top, this.#selected] = [top, selected];
    this.#draw();
  }

  /** The stepper has moved. The picture zooms only if that call's prefix could not be seen. */
  #follow() {
    const { root, asked } = this.prefixes;
    const prefix = asked[this.#stepper.step - 1];
    const visible = this.#atTheEnd || (prefix.depth < ROWS && (spanOf(prefix, root)?.width ?? 0) >= 0.004);
    this.#zoom(visible ? root : vantage(prefix, 0.1, ROWS - 1), null);
  }

  #draw() {
    const trace = this.shown ?? this.trace;
    const [{ top }, over, step] = [this, this.#atTheEnd, this.#stepper.step - 1];
    const selected = this.#selected ?? (over ? null : this.prefixes.asked[step]);
    const searched = over && trace.details.unsearched === 0;
    this.#tree.draw({ top, step: over ? Infinity : step, selected, marks: over ? this.#marks(trace) : [], searched });
    this.#zoomOut.hidden = !top.parent;
    const start = trace.request.messages
      ? "the reply"
      : hasSource(trace)
        ? "the output"
        : marked(tail(trace.request.prompt || "the start", 50));
    /** @type {(prefix: Prefix, label: import("../dom.js").Child) => HTMLElement} */
    const crumb = (prefix, label) =>
      button(label, () => this.#zoom(prefix, prefix.parent && prefix), { class: ["quiet"], "data-key": prefix.depth });
    const tokens = pathTo(top)
      .slice(-MOST_CRUMBS)
      .map((it) => crumb(it, chip(it.edge.text)));
    refill(this.#crumbs, crumb(this.prefixes.root, start), top.depth > MOST_CRUMBS && "…", tokens);
    fill(this.#about, this.#selected ? about(this.#selected) : this.#call(trace, step));
  }

  /** Decoders that land on one text share a mark. @param {SearchTrace} trace */
  #marks({ request, outputs, details }) {
    const [own] = Object.keys(request.decoder);
    const first = { decoder: own ? "yours" : details.proved ? "★ likeliest" : "★ best found", best: outputs[0] };
    const all = [...(outputs.length ? [first] : []), ...details.rivals];
    return all.flatMap((landing) => {
      const together = all.filter(({ best }) => sameText(best, landing.best));
      if (together[0] !== landing) return [];
      const label = `${together.map(({ decoder }) => decoder).join(", ")}: ${chance(landing.best)}`;
      return { prefix: this.prefixes.endOf(landing.best), label, looks: landing === first ? "first" : landing.decoder };
    });
  }

  /** @param {SearchTrace} trace @param {number} step */
  #call({ request, steps }, step) {
    const prefix = this.prefixes.asked[step];
    if (!prefix || (this.#atTheEnd && !Object.keys(request.decoder).length)) return null;
    const call = h("strong", `Call ${step + 1}`);
    if (steps[step].past_the_end)
      return [call, " asks what follows ", quotation(prefix), ", though that text is over."];
    const again = prefix.asked !== step && ` Call ${(prefix.asked ?? 0) + 1} asked the same.`;
    if (!prefix.parent) return [call, " asks for the first token.", again];
    return [call, " asks what follows ", quotation(prefix), `, which has ${probabilityOf(prefix)}.`, again];
  }
}

/** @param {Prefix} prefix */
const quotation = (prefix) => h("span.words", `“${tail(textOf(pathTo(prefix).map(({ edge }) => edge)), 90)}”`);

/** @param {Prefix} prefix */
function probabilityOf(prefix) {
  const each = pathTo(prefix).map(({ edge }) => edge.p);
  return percent(each.includes(0) ? 0 : each.reduce((product, p) => product * p, 1) || Number.MIN_VALUE);
}

/** @param {Prefix} prefix */
function about(prefix) {
  const probability = probabilityOf(prefix);
  if (prefix.edge.ends) return [quotation(prefix), ` is a whole text, with ${probability}.`];
  const call = prefix.asked == null ? "It was not searched." : `Call ${prefix.asked + 1} asked what follows it.`;
  return ["The texts that begin with ", quotation(prefix), ` have ${probability} together. ${call}`];
}
