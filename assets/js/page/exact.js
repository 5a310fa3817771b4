// @ts-check
// The Beam tab's other methods, the exact search and a user's decoder: from their controls to a request, and back.

import { SearchView } from "../views/search.js";
import { differ, same } from "./form.js";
import { promptFields } from "./knobs.js";
import { unescaped } from "./newlines.js";
import { OwnChoice } from "./stages/choice.js";
import { stageFile } from "./stages/file.js";

/** @import { Request, Trace } from "./state/state.js" */

const CUTS = ["top_k", "top_p", "min_p"];
const NUMBERS = [
  ...["temperature", ...CUTS, "repetition_penalty", "no_repeat_ngram_size"],
  ...["n", "budget", "beam_width", "max_new_tokens"],
];
const RESHAPING = [...NUMBERS, "two_temperatures", "text_temperature", "decoder_knobs"];
const RESTING_MS = 250;

export class ExactSearch {
  /** @type {number | undefined} */
  #resting;
  /** @type {Promise<unknown> | undefined} */
  #reshaping;
  /** @type {Request | undefined} The newest request that a moved knob made. */
  #asked;

  /** @param {import("./tab.js").Tab} tab */
  constructor(tab) {
    this.tab = tab;
    this.own = new OwnChoice(tab, "decoder");
    tab.slots.own = this.own.node;
  }

  get isOn() {
    return this.tab.values.method !== "beam";
  }

  /** @returns {Request} */
  #knobs() {
    const { form, values } = this.tab;
    const numbers = Object.fromEntries(NUMBERS.map((name) => [name, form.number(name)]));
    if (values.method === "exact")
      return {
        ...numbers,
        text_temperature: values.two_temperatures ? form.number("text_temperature") : null,
        decoder: {},
      };
    const { name, knobs } = this.own.chosen();
    return { ...numbers, text_temperature: null, decoder: { [name]: knobs } };
  }

  /** @returns {Request} */
  request() {
    const { form, values, constraint } = this.tab;
    const stop = form.lines("stop").map(unescaped);
    return { kind: "search", preset: "raw", ...promptFields(values), ...constraint?.fields(), stop, ...this.#knobs() };
  }

  /** The labels of a request's knobs that are on, and have no control on this tab. @param {Request} request */
  foreignKnobs(request) {
    const { knobs, knobLabels } = this.tab.config;
    const others = Object.keys(knobs).filter((name) => name !== "preset" && !NUMBERS.includes(name));
    return others
      .filter((name) => name in request && !same(request[name], knobs[name]))
      .map((name) => knobLabels[name]);
  }

  /** @param {Request} request */
  movedSince(request) {
    if (!this.isOn || stageFile.savedSince(request) || this.foreignKnobs(request).length) return true;
    try {
      const now = this.request();
      return now.text_temperature !== request.text_temperature || differ({ ...now, preset: null }, request);
    } catch {
      return false; // the host's file has not been heard of yet
    }
  }

  /** @param {Request} request */
  write(request) {
    const { text_temperature, decoder, top_k, top_p, min_p } = request;
    const [own] = Object.keys(decoder);
    this.tab.form.write({
      ...Object.fromEntries(NUMBERS.map((name) => [name, request[name]])),
      method: own && this.tab.config.ownStages ? "own" : "exact",
      two_temperatures: text_temperature != null,
      text_temperature,
      ...(own && { own_decoder: own, decoder_knobs: decoder }),
      ...(text_temperature != null && { "fold temperatures": true }),
      ...((top_k > 0 || top_p < 1 || min_p > 0) && { "fold cuts": true }),
    });
  }

  /** When a knob comes to rest, the search on show is run again. Where calls are charged, it waits for Search. @param {string[]} keys */
  changed(keys) {
    const { panel, config } = this.tab;
    if (!keys.some((key) => RESHAPING.includes(key)) || config.metered.includes(panel.trace?.request.model)) return;
    this.rest();
    const { state } = this.tab;
    this.#resting = setTimeout(() => (state === this.tab.state ? this.settle() : this.rest()), RESTING_MS);
  }

  /** Forget a knob that has not been acted on yet. */
  rest() {
    clearTimeout(this.#resting);
    this.#resting = undefined;
  }

  /** Resolves once the search on show has caught up with the knobs. */
  async settle() {
    const due = this.#resting != null;
    this.rest();
    if (due) this.#reshaping = this.#reshape().catch((error) => this.tab.panel.report(error));
    await this.#reshaping;
  }

  async #reshape() {
    const { panel } = this.tab;
    const shown = (panel.busy && panel.state.asked?.request) || panel.trace?.request;
    if (!this.isOn || shown?.kind !== "search") return;
    const knobs = this.#knobs();
    const halfTyped = Object.values(knobs).includes("");
    if (halfTyped || !same(Object.keys(knobs.decoder), Object.keys(shown.decoder))) return;
    const underWay = panel.busy && shown !== this.#asked;
    const request = { ...shown, ...knobs };
    this.#asked = underWay ? undefined : request;
    await panel.run(request, { undoable: underWay || Boolean(panel.state.origin) });
  }

  /** The view that is on show takes a moved knob's run, so that its boxes slide. @param {Trace} trace */
  display(trace) {
    const { view, state, busy } = this.tab.panel;
    const reshapes = busy && this.#asked && state.asked?.request === this.#asked && view instanceof SearchView;
    return reshapes ? view.reshape(/** @type {any} */ (trace)) : undefined;
  }
}
