// @ts-check
// The inspector for one token of another server's response, of whose rivals only the likeliest few are known.

import { figure } from "../chart.js";
import { askFor, fill, h, help } from "../dom.js";
import { percent, quoted, whole } from "../format.js";
import { singleBar } from "./bars.js";
import { Dock } from "./dock.js";
import { lacksTemperature, listedCuts } from "./listed_cuts.js";
import { QUESTION, cutRow } from "./prevention.js";
import { chip } from "./tokens.js";

/** @import { ResponseRequest, ResponseStep } from "#trace" */
/** @import { Child } from "../dom.js" */

const BASIS =
  "This takes the reported probabilities to be the model's own, with no penalty or bias on. With a second cut on, more tokens may go.";

export class ListedInspector {
  /** @type {ResponseStep | undefined} */
  #step;
  #word = "";
  #title = h("span");
  #bars = h(".distribution");
  #sentence = h("p.sentence", { role: "status" });
  #lookup = h(".lookups", { role: "status" });
  #prevention = h(".lookups");

  /** @param {ResponseRequest} request @param {import("./types.js").Actions} actions */
  constructor(request, { apply, reopen }) {
    this.request = request;
    this.apply = apply;
    const explanation = "The server listed only its likeliest tokens. The hatched bar is what all the others hold.";
    const card = figure(this.#title, explanation, this.#bars);
    const question = askFor("Why not…", "type any word", "Look it up", (word) => ((this.#word = word), this.#lookUp()));
    card.classList.add("inspector");
    card.append(this.#sentence, question, this.#lookup, h("h3", QUESTION));
    if (reopen) card.append(serverForm(request, (fields) => this.#step && reopen(fields, this.#step)));
    card.append(this.#prevention);
    this.dock = new Dock(card);
  }

  /** @param {ResponseStep[]} steps Those of one reply. @param {number} at */
  show(steps, at) {
    const step = (this.#step = steps[at]);
    fill(this.#title, `Token ${at + 1}: `, chip(step.token));
    fill(this.#bars, bars(step));
    fill(this.#sentence, standing(step));
    fill(this.#prevention, this.#cuts(steps, at));
    this.#lookUp();
  }

  /** @param {ResponseStep[]} steps @param {number} at */
  #cuts(steps, at) {
    const { token, best_rank, worst_rank } = steps[at];
    if (best_rank === 1) {
      const why =
        worst_rank === 1
          ? " was the favourite, and top-k, top-p and min-p all keep the favourite."
          : " may have been the favourite, which no cut removes. Ask the server for more top_logprobs.";
      return h("p.sentence", chip(token), why);
    }
    const tokens = steps.map((it) => it.token);
    return [
      h("p", chip(token), " Each of these surely removes it. A weaker one might too."),
      listedCuts(this.request, steps, at).map((cut) => cutRow(cut, tokens, this.apply)),
      lacksTemperature(this.request) &&
        h("p.sentence", "Top-p and min-p depend on the server's temperature, which its response does not give."),
      help(BASIS),
    ];
  }

  #lookUp() {
    fill(this.#lookup, this.#step && this.#word.trim() && h("p.lookup", whyNot(this.#step, this.#word.trim())));
  }
}

/** @type {(request: ResponseRequest, onSubmit: (fields: Partial<ResponseRequest>) => unknown) => HTMLElement} */
function serverForm({ temperature, temperature_first }, onSubmit) {
  const order = h(
    "select.btn",
    { "aria-label": "The server's order" },
    h("option", "before the cuts (vLLM, Ollama)"),
    h("option", { selected: temperature_first === false }, "after the cuts (llama.cpp)"),
  );
  const form = askFor("The server's temperature", "such as 0.8", "Use it", (typed) =>
    onSubmit({ temperature: typed ? Number(typed) : null, temperature_first: order.selectedIndex === 0 }),
  );
  const box = /** @type {HTMLInputElement} */ (form.querySelector("input"));
  Object.assign(box, { type: "number", min: 0.01, max: 100, step: "any", value: temperature ?? "" }).after(order);
  form.classList.add("server");
  return form;
}

/** @type {(step: ResponseStep) => { text: string, p: number | null, chosen: boolean }[]} */
function known({ token, p, listed, place }) {
  const rivals = listed.map((it, at) => ({ ...it, chosen: at === place }));
  return place == null ? [...rivals, { text: token, p, chosen: true }] : rivals;
}

/** @param {ResponseStep} step */
function bars(step) {
  const tokens = known(step);
  const longest = Math.max(step.rest, ...tokens.map(({ p }) => p ?? 0)) || 1;
  const rows = tokens.map(({ text, p, chosen }) => singleBar(chip(text), p, longest, { looks: chosen && "chosen" }));
  const rest = step.rest > 0 && singleBar("not listed", step.rest, longest, { looks: "others", hatched: true });
  return h(".bars.single", rows, rest);
}

/** @param {ResponseStep} step */
function standing({ p, best_rank: best, worst_rank: worst, unlisted_at_most }) {
  const had =
    p == null
      ? `The server gave no usable probability for it. It had at most ${percent(unlisted_at_most)}.`
      : `It had ${percent(p)}.`;
  if (best === worst) return `${had} It was ${best === 1 ? "the favourite" : `choice number ${whole(best)}`}.`;
  const range = worst == null ? `${whole(best)} or later` : `between ${whole(best)} and ${whole(worst)}`;
  return `${had} Its rank is unknown: ${range}.`;
}

/** @type {(step: ResponseStep, word: string) => Child} */
function whyNot(step, word) {
  const begin = known(step).filter(({ text }) => text.trim() && word.startsWith(text.trimStart()));
  const lines = begin.map(({ text, p, chosen }) => [
    chip(text),
    text.trimStart() === word ? "" : " could begin it, and",
    ` had ${p == null ? "an unknown probability" : percent(p)}${chosen ? ". It was chosen" : ""}. `,
  ]);
  if (begin.some(({ text }) => text.trimStart() === word)) return lines;
  const bound = `so its probability is unknown. No unlisted token had more than ${percent(step.unlisted_at_most)}.`;
  return [lines, `${quoted(word)} is not in the server's list, ${bound}`];
}
