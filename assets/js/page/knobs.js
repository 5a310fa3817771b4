// @ts-check
// The sampler's knobs: from the controls to a request's fields and back, the presets, and the order of the stages.

import { button, h, help, refill } from "../dom.js";
import { same } from "./form.js";
import { asLines, unescaped } from "./newlines.js";
import { StageCards } from "./stages/cards.js";
import { stageFile } from "./stages/file.js";

/** @import { Request, Values } from "./state/state.js" */

const MOST_SEEDS = 32;
const GREEDY = 1e-6;

export class Knobs {
  node = h(".order");

  /** @param {import("./tab.js").Tab} tab */
  constructor(tab) {
    const { form, config } = tab;
    this.form = form;
    this.config = config;
    this.onOrder = () => tab.changed(["order"]);
    this.cards = new StageCards(tab);
    Object.assign(tab.slots, { stages: this.cards.node, order: this.node });
    this.names = Object.keys(config.knobs).filter((name) => !["preset", "order", "logit_bias"].includes(name));
    form.declare("order", config.orders.default);
  }

  /** @returns {string[]} The stages as they will run. Temperature 0 leaves one token, so users' stages come before it. */
  get order() {
    const { order, temperature, stages } = this.form.values;
    const [named, all] = [this.#named(order), this.#runningOrder(order)];
    if (temperature == null || temperature > GREEDY) return all;
    const pick = all.indexOf("temperature");
    const moving = all.slice(pick).filter((stage) => Object.hasOwn(stages, stage) && !named.includes(stage));
    return all.filter((stage) => !moving.includes(stage)).toSpliced(pick, 0, ...moving);
  }

  /** A request's `order`. It names a user's stage only if that has been moved. @param {string[]} order */
  #named(order) {
    const all = this.#runningOrder(order);
    let named = all;
    for (const own of Object.keys(this.form.values.stages)) {
      const others = named.filter((stage) => stage !== own);
      if (same(this.#runningOrder(others), all)) named = others;
    }
    return named;
  }

  /** @param {string} name A knob whose default is null is off when its box is empty. */
  #value(name) {
    if (name === "stages") return this.cards.own;
    const value = this.form.number(name);
    return value === "" && this.config.knobs[name] === null ? null : value;
  }

  /** @param {Request} request Its knobs as the controls hold them. */
  #valuesOf(request) {
    return Object.fromEntries(this.names.map((name) => [name, request[name] ?? this.config.knobs[name] ?? ""]));
  }

  /** @returns {Request} */
  fields() {
    const { form } = this;
    const knobs = Object.fromEntries(this.names.map((name) => [name, this.#value(name)]));
    const preset = form.values.preset === "custom" ? "raw" : form.values.preset;
    const order = this.#named(form.values.order);
    return { preset, ...knobs, order, logit_bias: this.#bias(), seed: form.values.seed.trim() };
  }

  /** @param {Request} request One from an earlier release lacks the newer knobs, which were then off. */
  movedSince(request) {
    const ran = { ...this.config.knobs, ...request, order: this.#named(request.order) };
    if (stageFile.savedSince(request)) return true;
    try {
      const { preset, seed, ...knobs } = this.fields();
      return Object.entries(knobs).some(([name, value]) => !same(value, ran[name]));
    } catch {
      return false; // a knob cannot be read, as while it is half typed
    }
  }

  /** The fields that only a `sample` request has. */
  limits() {
    return { max_new_tokens: this.form.number("max_new_tokens"), stop: this.form.lines("stop").map(unescaped) };
  }

  /** @param {Request} request */
  restore(request) {
    const logit_bias = Object.entries(request.logit_bias)
      .map(([token, amount]) => `${token}: ${amount}`)
      .join("\n");
    const { max_new_tokens, stop, seed, model } = request;
    this.form.write({
      ...this.#valuesOf(request),
      logit_bias,
      added: [],
      model,
      max_new_tokens,
      stop: stop && asLines(stop),
      seed: String(seed),
    });
    this.arrange(request.order);
  }

  /**
   * A preset sets every knob, and a moved knob makes the preset "your own".
   * @param {string[]} keys
   * @param {(label: string) => void} remember Called before the visitor's own knobs are overwritten.
   */
  changed(keys, remember) {
    const { preset } = this.form.values;
    if (keys.includes("preset") && preset !== "custom") {
      if (this.#matchingPreset() === "custom") remember("choosing a preset");
      this.form.write({ ...this.#valuesOf(this.presetValues(preset)), logit_bias: "", added: [] });
      this.draw();
    } else if (keys.some((key) => this.names.includes(key) || key === "logit_bias"))
      this.form.echo("preset", this.#matchingPreset());
  }

  /** @param {string} preset @returns {Request} */
  presetValues(preset) {
    return Object.fromEntries(
      this.names.map((name) => [name, this.config.presets[preset][name] ?? this.config.knobs[name]]),
    );
  }

  #matchingPreset() {
    /** @param {string} preset */
    const matches = (preset) =>
      !this.form.values.logit_bias.trim() &&
      Object.entries(this.presetValues(preset)).every(([name, value]) => same(this.#value(name), value));
    return Object.keys(this.config.presets).find(matches) ?? "custom";
  }

  #bias() {
    /** @param {string} line */
    const entry = (line) => {
      const parts = /^\s*(\d+)\s*[:=\s]\s*([-+−]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*$/i.exec(line);
      if (!parts)
        throw new Error(`Logit bias: cannot read “${line.trim()}”. Write a token id and an amount, such as 7042: -5.`);
      return [parts[1], Number(parts[2].replace("−", "-"))];
    };
    return Object.fromEntries(this.form.lines("logit_bias").map(entry));
  }

  /** As in a request, the stages that are named trade places, and the others keep theirs. @param {string[]} named */
  #runningOrder(named) {
    const { orders, ownPlace, processors, processorPlace } = this.config;
    const own = Object.keys(this.form.values.stages);
    const early = own.filter(
      (stage) => stageFile.stages.find(({ name }) => name === stage)?.isProcessor ?? processors.includes(stage),
    );
    /** @type {string[]} */
    const usual = orders.default
      .toSpliced(ownPlace, 0, ...own.filter((stage) => !early.includes(stage)))
      .toSpliced(processorPlace, 0, ...early);
    const queue = named.filter((stage) => usual.includes(stage));
    return usual.map((stage) => (named.includes(stage) && queue.shift()) || stage);
  }

  /** @param {string[]} named */
  arrange(named) {
    this.form.write({ order: this.#runningOrder(named) });
    this.draw();
  }

  /** Draw, from the form's values, what is not a Gradio control. */
  draw() {
    this.form.write({ preset: this.#matchingPreset() });
    this.cards.draw();
    const displaced = this.order[0] !== "constraint"; // It comes first, unless a link says otherwise.
    const listed = this.order.filter((stage) => !this.cards.hides(stage) && (stage !== "constraint" || displaced));
    /** @param {string[]} order */
    const choose = (order) => (this.arrange(order), this.onOrder());
    /** @param {[string, string[]]} entry */
    const ready = ([name, order]) => {
      const pressed = order.join() === this.order.filter((stage) => order.includes(stage)).join();
      return button(name, () => choose(order), { "aria-pressed": String(pressed), "data-key": name });
    };
    /** @type {(stage: string, at: number) => HTMLElement} */
    const row = (stage, at) => {
      const label = Object.hasOwn(this.config.stages, stage) ? this.config.stages[stage] : stage;
      /** @param {string} other */
      const swapped = (other) => this.order.map((it) => (it === stage ? other : it === other ? stage : it));
      /** @type {(sign: string, word: string, to: number) => HTMLElement} */
      const move = (sign, word, to) =>
        button(sign, () => to in listed && choose(swapped(listed[to])), {
          "aria-label": `Move ${label} ${word}`,
          "data-key": `${stage} ${word}`,
        });
      return h("li", h("span", label), move("↑", "earlier", at - 1), move("↓", "later", at + 1));
    };
    const explanation = help(
      "Stages run from top to bottom, and each judges what the last one left. One that is off does nothing.",
    );
    refill(
      this.node,
      explanation,
      h(".tools", Object.entries(this.config.orders).map(ready)),
      h("ol", listed.map(row)),
    );
  }
}

/** A prompt as a request's fields: plain, or as a chat message, or for the toy model. @param {Values} values @returns {Request} */
export function promptFields({ source, table, table_prompt, prompt, as_chat, model, heal_tokens }) {
  if (source === "table") return { table, prompt: table_prompt, heal_tokens };
  const input = as_chat ? { messages: [{ role: "user", content: prompt }] } : { prompt };
  return { model: model || null, ...input, heal_tokens };
}

/** @param {Request} request @returns {Values} */
export function promptValues({ table, prompt, messages, model }) {
  if (table != null) return { source: "table", table, table_prompt: prompt ?? "" };
  return { source: "model", model, as_chat: Boolean(messages), prompt: messages?.at(-1).content ?? prompt ?? "" };
}

/** @type {(count: number) => number} How many seeds a comparison runs on. It throws what the user should read. */
export function checkedSeeds(count) {
  if (Number.isInteger(count) && count >= 1 && count <= MOST_SEEDS) return count;
  throw new Error(`Seeds must be a whole number from 1 to ${MOST_SEEDS}.`);
}
