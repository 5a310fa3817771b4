// The sampler's knobs: from the controls to a request's fields and back, the presets, and the order of the stages.

import { button, h, help, refill } from "../dom.js";
import { differ } from "./form.js";

const escaped = (text) => text.replaceAll("\\", "\\\\").replaceAll("\n", "\\n");
const unescaped = (text) => text.replace(/\\([n\\])/g, (_, letter) => (letter === "n" ? "\n" : "\\"));

export class Knobs {
  node = h(".order");

  constructor(form, config, onOrder) {
    Object.assign(this, { form, config, onOrder });
    this.names = Object.keys(config.knobs).filter((name) => !["preset", "order", "logit_bias"].includes(name));
    this.arrange([]);
  }

  fields() {
    const { form } = this;
    const knobs = Object.fromEntries(this.names.map((name) => [name, form.number(name)]));
    const preset = form.values.preset === "custom" ? "raw" : form.values.preset;
    return { preset, ...knobs, order: this.order, logit_bias: this.#bias(), seed: form.values.seed.trim() };
  }

  /** The fields that shape the distribution, or null while one of them cannot be read. */
  odds() {
    try {
      const { preset, seed, ...odds } = this.fields();
      return odds;
    } catch {
      return null;
    }
  }

  movedSince(request) {
    const ran = { ...request, order: this.#runningOrder(request.order) };
    return differ(this.odds(), ran);
  }

  /** The fields that only a `sample` request has. */
  limits() {
    return { max_new_tokens: this.form.number("max_new_tokens"), stop: this.form.lines("stop").map(unescaped) };
  }

  restore(request) {
    const logit_bias = Object.entries(request.logit_bias)
      .map(([token, amount]) => `${token}: ${amount}`)
      .join("\n");
    const knobs = Object.fromEntries(this.names.map((name) => [name, request[name]]));
    const { max_new_tokens, stop, seed, model } = request;
    this.form.write({
      ...knobs,
      logit_bias,
      model,
      max_new_tokens,
      stop: stop?.map(escaped).join("\n"),
      seed: String(seed),
    });
    this.arrange(request.order);
    this.#namePreset();
  }

  /** A preset sets every knob, and a moved knob makes the preset "your own". */
  changed(keys) {
    const { preset } = this.form.values;
    if (keys.includes("preset") && preset !== "custom")
      this.form.write({ ...this.presetValues(preset), logit_bias: "" });
    else if (keys.some((key) => this.names.includes(key) || key === "logit_bias")) this.#namePreset();
  }

  presetValues(preset) {
    return Object.fromEntries(
      this.names.map((name) => [name, this.config.presets[preset][name] ?? this.config.knobs[name]]),
    );
  }

  #namePreset() {
    const { values } = this.form;
    const matches = (preset) =>
      !values.logit_bias.trim() &&
      Object.entries(this.presetValues(preset)).every(([name, value]) => values[name] === value);
    this.form.write({ preset: Object.keys(this.config.presets).find(matches) ?? "custom" });
  }

  #bias() {
    const entry = (line) => {
      const parts = /^\s*(\d+)\s*[:=\s]\s*([-+−]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*$/i.exec(line);
      if (!parts)
        throw new Error(`Logit bias: cannot read “${line.trim()}”. Write a token id and an amount, such as 7042: -5.`);
      return [parts[1], Number(parts[2].replace("−", "-"))];
    };
    return Object.fromEntries(this.form.lines("logit_bias").map(entry));
  }

  /** As in a request, the stages that are named trade places, and the others keep theirs. */
  #runningOrder(named) {
    const queue = [...named];
    return this.config.orders.default.map((stage) => (named.includes(stage) ? queue.shift() : stage));
  }

  arrange(named) {
    this.order = this.#runningOrder(named);
    const choose = (order) => (this.arrange(order), this.onOrder());
    const ready = ([name, order]) => {
      const pressed = order.join() === this.order.filter((stage) => order.includes(stage)).join();
      return button(name, () => choose(order), { "aria-pressed": String(pressed), "data-key": name });
    };
    const row = (stage, at) => {
      const label = this.config.stages[stage];
      const move = (sign, word, to) =>
        button(sign, () => to in this.order && choose(this.order.with(at, this.order[to]).with(to, stage)), {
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
      h("ol", this.order.map(row)),
    );
  }
}

/** A prompt as a request's fields: plain, or as a chat message, or for the toy model. */
export function promptFields({ source, table, table_prompt, prompt, as_chat, model }) {
  if (source === "table") return { table, prompt: table_prompt };
  return { model: model || null, ...(as_chat ? { messages: [{ role: "user", content: prompt }] } : { prompt }) };
}

export function promptValues({ table, prompt, messages, model }) {
  if (table != null) return { source: "table", table, table_prompt: prompt ?? "" };
  return { source: "model", model, as_chat: Boolean(messages), prompt: messages?.at(-1).content ?? prompt ?? "" };
}

/** A continuation that was typed without the space that its first word needs. */
export const spacedAfter = (prompt, text) =>
  /\S$/.test(prompt ?? "") && /^[\p{Script=Latin}\p{N}]/u.test(text) ? ` ${text}` : text;
