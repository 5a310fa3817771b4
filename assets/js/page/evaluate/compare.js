// @ts-check
// Several decoders on the same dice: the ticked ones, and variations that have another knob's value or another model.
// Or two models on the same text.

import { numbersIn } from "../../numbers.js";
import { Constraint } from "../constraint.js";
import { same } from "../form.js";
import { Knobs, checkedSeeds, promptFields, promptValues } from "../knobs.js";
import { asLines, escaped, unescaped } from "../newlines.js";
import { MERGING } from "../state/comparisons.js";
import { explaining } from "../trials.js";
import { BEAM, MINE, Tool } from "./tool.js";
import { twoModelsRequest, twoModelsValues } from "./two_models.js";

/** @import { Request, Values } from "../state/state.js" */

const MERGED =
  "“Compare two” and “Measure decoders” are now this one tool. You had work in both: Undo shows the other's.";

export class CompareTool extends Tool {
  /** @param {import("../form.js").Form} form @param {import("../tab.js").Page} page */
  constructor(form, page) {
    super(form, page);
    this.knobs = new Knobs(this);
    this.constraint = new Constraint(this);
    this.addPanel("main", { asks: () => this.request(), actions: explaining(page) });
  }

  draw() {
    super.draw();
    if (this.history.undo.at(-1)?.label === MERGING && !this.panel.state.asked) this.panel.tell(MERGED);
  }

  modes() {
    return [this.values.source, this.values.compared];
  }

  takeText() {
    const { trace } = this.page.tabs.sampler.panel;
    const { kind, table, model, prompt, messages } = trace?.request ?? {};
    if (kind !== "sample" || table != null || !trace?.outputs[0]?.text)
      throw new Error("The Sampler has no text from a real model yet. Press Run there first.");
    this.remember("copying the Sampler's text");
    const { text_prompt, replying, text } = twoModelsValues({ prompt, messages, text: trace.outputs[0].text });
    this.form.write({ model_a: model, text_prompt, replying, text });
    this.panel.tell("Copied, with the model that wrote it as model A.");
  }

  take() {
    super.take();
    this.#keepPromptOnOneLine();
  }

  /** @param {string[]} keys */
  changed(keys) {
    super.changed(keys);
    if (keys.includes("prompt") && keys.includes(this.values.constraint)) this.#keepPromptOnOneLine(); // its example
  }

  /** A prompt from elsewhere may have several lines, and here each line is a prompt. */
  #keepPromptOnOneLine() {
    this.form.write({ prompt: escaped(this.values.prompt) });
  }

  /** @returns {Request} */
  request() {
    const { form, values } = this;
    if (values.compared === "models") return twoModelsRequest(values);
    const prompts = form.lines(values.source === "table" ? "table_prompt" : "prompt").map(unescaped);
    const runs = this.#runs(prompts[0] ?? "");
    const seeds = this.#seeds();
    if (prompts.length < 2 && seeds.length < 2) return { kind: "compare", runs };
    // The measures set perplexities side by side, and those compare only if one model has read all the texts.
    const [judge, ...others] = new Set(Object.values(runs).map(({ model }) => model));
    return { kind: "compare", runs, prompts, seeds, ...(others.length > 0 && judge && { judge }) };
  }

  /** They count up from the one in the box. The server names the fault in one that is not a number. */
  #seeds() {
    const [length, first] = [checkedSeeds(this.values.seeds), this.values.seed.trim()];
    return /^\d+$/.test(first) ? Array.from({ length }, (_, at) => String(BigInt(first) + BigInt(at))) : [first];
  }

  /** @param {string} prompt @returns {Record<string, Request>} Each decoder's request, by its label. */
  #runs(prompt) {
    const { knobs, values } = this;
    const { decoders, vary_from: from, vary_model: model, vary_knob: knob } = values;
    const input = promptFields({ ...values, prompt, table_prompt: prompt });
    const shared = { ...input, ...this.constraint.fields(), ...knobs.limits() };
    /** @type {(name: string) => Request} */
    const decoder = (name) => {
      if (name === "beam") return { kind: "beam", ...shared };
      const own = name === "mine" ? knobs.fields() : { preset: name, seed: values.seed.trim() };
      return { kind: "sample", ...shared, ...own };
    };
    /** @type {(run: Request, preset: string) => string} What tells a variation from the decoder that it varies. */
    const traits = (run, preset) => {
      const setting = knob !== "none" && `${this.config.knobLabels[knob].toLowerCase()} ${run[knob]}`;
      const parts = [model !== "same" && (run.model ?? "default"), preset !== "mine" && preset, setting];
      return parts.filter(Boolean).join(", ");
    };
    /** @type {Record<string, Request>} */
    const runs = {};
    for (const name of ["mine", ...Object.keys(this.config.presets), "beam"].filter((it) => decoders.includes(it))) {
      const run = decoder(name);
      const own = name === "mine" && traits(run, name);
      runs[own ? `${MINE} (${own})` : ({ mine: MINE, beam: BEAM }[name] ?? name)] = run;
    }
    for (const change of this.#changes()) {
      const run = { ...decoder(from), ...change };
      runs[traits(run, from)] = run;
    }
    if (!Object.keys(runs).length) throw new Error("Decoders: tick at least one, or vary a knob.");
    return runs;
  }

  /** @returns {Request[]} The fields that each variation changes. */
  #changes() {
    const { vary_from: from, vary_model: model, vary_knob: knob, vary_values: typed } = this.values;
    const other = model === "same" ? {} : { model: model || null };
    if (knob === "none") return model === "same" && from === "mine" ? [] : [other];
    const numbers = numbersIn(typed);
    if (!numbers.length) throw new Error("Values is empty: type the knob's values, such as 0.5 1.5.");
    return numbers.map((value) => ({ ...other, [knob]: value }));
  }

  /** @param {Request} first @param {Request} whole */
  write(first, { runs, sweep, prompts = [], seeds = [] }) {
    if (!runs) return this.form.write(twoModelsValues(first));
    const presets = Object.keys(runs).filter((label) => Object.hasOwn(this.config.presets, label));
    const own = Object.keys(runs).flatMap((label) =>
      runs[label].kind === "sample" && !presets.includes(label) ? [runs[label]] : [],
    );
    // The first with knobs of its own is "my knobs", and the others are variations.
    const mine = own.length > 0 && own[0].model === first.model && own.shift();
    const base = mine || own[0];
    if (base?.order) this.knobs.restore(base);
    this.constraint.restore(first);
    const { prompt, table_prompt, ...source } = promptValues(first);
    const lines = asLines(prompts.length ? prompts : [prompt ?? table_prompt]);
    const beam = Object.values(runs).some(({ kind }) => kind === "beam");
    const variation = sweep
      ? { vary_knob: sweep.field, vary_values: sweep.values.join(" ") }
      : own.length > 0 && this.#variationOf(base, own, first.model);
    this.form.write({
      ...source,
      compared: "decoders",
      [prompt == null ? "table_prompt" : "prompt"]: lines,
      decoders: sweep ? [] : [...(mine ? ["mine"] : []), ...presets, ...(beam ? ["beam"] : [])],
      max_new_tokens: first.max_new_tokens,
      stop: asLines(first.stop ?? []),
      seed: String(seeds[0] ?? first.seed ?? this.values.seed),
      seeds: seeds.length || 1,
      ...{ vary_from: "mine", vary_model: "same", vary_knob: "none" },
      ...(variation && { ...variation, "fold vary": true }),
    });
  }

  /**
   * The simplest setting of the controls that gives these variations.
   * @type {(mine: Request, varied: Request[], model: string | null) => Values}
   */
  #variationOf(mine, varied, model) {
    const { knobs } = this;
    const [{ from, moved }] = ["mine", ...Object.keys(this.config.presets)]
      .map((from) => {
        const start = from === "mine" ? mine : knobs.presetValues(from);
        return { from, moved: knobs.names.filter((name) => varied.some((run) => !same(start[name], run[name]))) };
      })
      .sort((a, b) => a.moved.length - b.moved.length);
    return {
      vary_from: from,
      vary_model: varied[0].model === model ? "same" : varied[0].model,
      vary_knob: moved[0] ?? "none",
      vary_values: moved[0] && varied.map((run) => run[moved[0]]).join(" "),
    };
  }
}
