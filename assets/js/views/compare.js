// @ts-check
// Several decoders: their texts side by side, a table of measures, and a plot that suits the comparison.

import { BLUE, Chart, figure, logAxis, series, stepAxis } from "../chart.js";
import { button, fill, fold, h, help, table } from "../dom.js";
import { clipped, count, decimal, duration, percent, visible, whole } from "../format.js";
import { parting } from "./parting.js";
import { ending, legend, markLoop, tintedTokens } from "./tokens.js";
import { trialRequest } from "./trial_request.js";
import { freeAgainstConstrained, isFreeAgainstConstrained, validity } from "./validity.js";

/** @import { CompareTrace, Summary, Trial } from "#trace" */
/** @import { Series, Spec } from "../chart/types.js" */
/** @import { Child } from "../dom.js" */
/** @import { Actions, Live } from "./types.js" */

const MEASURES =
  "Perplexity is how surprised the model is by a text: low is predictable, which is not the same as good. " +
  "Distinct is the share of a text's single tokens, pairs and triples that are not repeats.";
const OVER_MANY =
  " Perplexity is taken over all of a decoder's tokens together. Loop rate is the share of texts that say a phrase again and again. Passes and time are means.";

/** @param {Trial} trial */
const facts = ({ seed, perplexity }) => `${seed == null ? "" : `seed ${seed} · `}perplexity ${decimal(perplexity, 1)}`;

/**
 * @param {Trial & { given?: boolean }} trial
 * @param {string | null} [prompt]
 */
function text(trial, prompt) {
  /** @param {string | null | undefined} words */
  const given = (words) => words && h("span.around", words);
  const { around = {} } = trial;
  const spans = tintedTokens(trial.tokens, trial.logprobs, trial.first_difference);
  const tokens = spans.map((span, index) => [given(around[index]), span]);
  return h(
    ".text",
    given(around[0] ? null : prompt && trial.from_source ? `${prompt} → ` : prompt),
    tokens,
    given(around[spans.length]),
    markLoop(spans, trial.loop),
    !trial.given && ending(trial.finish_reason),
    validity(trial),
  );
}

export class CompareView {
  #body = h("div");
  #plot = h("div");
  #chart = new Chart("The decoders compared", 280);

  /** @param {Live<CompareTrace>} trace @param {Actions} actions */
  constructor(trace, actions = {}) {
    this.trace = trace;
    this.actions = actions;
    this.runs = Object.values(trace.request.runs);
    this.kinds = new Set(this.runs.map(({ kind }) => kind));
    this.node = h(".view", this.#plot, this.#body);
    this.update();
  }

  update() {
    const { steps, outputs, request } = this.trace;
    const { sweep } = request;
    const many = request.prompts.length > 0 || request.seeds.length > 0;
    const denoised = this.kinds.has("infill") || this.kinds.has("continue");
    if (!steps.length) return;
    if (isFreeAgainstConstrained(request))
      return void fill(this.#body, freeAgainstConstrained(this.trace, text), legend());
    if (many)
      fill(this.#body, outputs.length ? this.#measures() : help(`${count(steps.length, "text")} written so far.`));
    else if (this.runs.length === 2 && steps.length <= 2 && !sweep) fill(this.#body, this.#sideBySide());
    else fill(this.#body, this.#trials(denoised));
    if (!outputs.length) return;
    if (this.kinds.has("text"))
      this.#draw(
        "Surprise, token by token",
        "The running total of surprise (−log₂ of each token's probability). People pick unlikely words far more often than a decoder does.",
        () => this.#surprise(),
      );
    else if (denoised && sweep)
      this.#draw(
        `${this.#spoken(sweep.field)} against quality`,
        `Quality here is perplexity under ${this.#judges()}, a second model that reads the whole result. Lower means that it finds the text more natural.`,
        () => this.#swept(sweep),
      );
    else if (many)
      this.#draw(
        "Predictable or varied?",
        "Each point is a decoder. Lower left is safe and repetitive, and upper right is varied and risky.",
        () => this.#tradeOff(),
      );
  }

  /** @param {Trial} trial */
  #opener(trial) {
    const [{ explain }, request] = [this.actions, trialRequest(this.trace.request, trial)];
    if (!explain || !request) return null;
    const open = button("Explain it in the Sampler", () => explain(request, trial), { class: ["link"] });
    return h("p.help", open);
  }

  /** The models that measured the texts. An empty text has none. */
  #judges() {
    return [...new Set(this.trace.steps.flatMap(({ judge }) => judge ?? []))].join(" and ") || "no model";
  }

  /**
   * A sweep's labels hold a field's name, such as "top_p 0.9".
   * @param {string} label
   */
  #spoken(label) {
    const field = this.trace.request.sweep?.field;
    return field ? label.replace(field, field.replace(/^(top|min|typical)_/, "$1-").replaceAll("_", " ")) : label;
  }

  /**
   * @param {string} title
   * @param {string} explanation
   * @param {() => Spec} spec
   */
  #draw(title, explanation, spec) {
    fill(this.#plot, figure(title[0].toUpperCase() + title.slice(1), explanation, this.#chart));
    this.#chart.draw(spec);
  }

  #sideBySide() {
    const [first, second] = this.trace.steps;
    const parted = second && parting(first, second);
    /** @param {Trial} trial */
    const column = (trial) => {
      const run = this.trace.request.runs[trial.label];
      return h(
        "section.card",
        h("h3", trial.label),
        text(trial, "prompt" in run ? run.prompt : null),
        help(facts(trial), trial.judge && ` under ${trial.judge}`),
        this.#opener(trial),
      );
    };
    return [
      h(".pair", column({ ...first, first_difference: parted?.inFirst ?? null }), second && column(second)),
      parted && h("p.sentence", parted.sentence),
      legend(),
    ];
  }

  /** @param {boolean} denoised */
  #trials(denoised) {
    const beams = this.kinds.size === 1 && this.kinds.has("beam");
    const framed = !this.kinds.has("text");
    /** @param {Trial} trial */
    const given = (trial) => this.trace.request.runs[trial.label]?.kind === "text";
    /** @param {Trial} trial */
    const row = (trial) => [
      h("strong", this.#spoken(trial.label)),
      [
        text({ ...trial, given: given(trial), first_difference: framed ? trial.first_difference : null }),
        this.#opener(trial),
      ],
      decimal(beams ? trial.score : trial.perplexity, beams ? 3 : 1),
      whole(trial.forward_passes),
      ...(beams ? [whole(trial.sequences_read)] : []),
      duration(trial.latency_ms),
    ];
    const headings = [
      "Decoder",
      denoised ? "What it filled in" : "Text",
      [beams ? "Best score" : "Perplexity"],
      ["Forward passes"],
      ...(beams ? [["Beams read"]] : []),
      ["Time"],
    ];
    const notes = beams
      ? "One forward pass reads all the live beams at once. "
      : `Perplexity is under ${this.#judges()}: lower is more predictable. `;
    const frame = framed ? "A frame marks where a text leaves the first one." : "";
    return h(
      "section.card",
      table("The decoders", headings, this.trace.steps.map(row)),
      help(notes, frame),
      legend(denoised ? "confidence" : undefined),
    );
  }

  #measures() {
    const { outputs, steps, request } = this.trace;
    const samples = h("div", { role: "status" });
    const judged = outputs.some(({ valid }) => valid != null);
    /** @param {Trial} trial */
    const sample = (trial) => {
      const unframed = { ...trial, first_difference: null };
      return h(".lookup", text(unframed, request.prompts[trial.prompt]), help(facts(trial)), this.#opener(unframed));
    };
    /** @param {string} label */
    const open = (label) =>
      fill(samples, h("h3", this.#spoken(label)), steps.filter((trial) => trial.label === label).map(sample));
    /** @param {number | null} value */
    const share = (value) => (value == null ? "–" : percent(value));
    /** @type {(summary: Summary) => Child[]} */
    const row = (it) => [
      button(this.#spoken(it.label), () => open(it.label), { class: ["link"] }),
      it.texts,
      ...(judged ? [share(it.valid ?? null)] : []),
      decimal(it.perplexity, 1),
      ...it.distinct.map(share),
      percent(it.loop_rate),
      decimal(it.forward_passes, 0),
      duration(it.latency_ms),
    ];
    const measures = ["Perplexity", "Distinct 1", "Distinct 2", "Distinct 3", "Loop rate", "Passes", "Time"];
    const headings = ["Decoder", ["Texts"], ...(judged ? [["Valid"]] : []), ...measures.map((name) => [name])];
    const how = fold("What the measures mean", help(MEASURES, OVER_MANY));
    return h(
      "section.card",
      help("Click a decoder to read its texts."),
      table("The decoders' measures", headings, outputs.map(row)),
      how,
      samples,
    );
  }

  /** @returns {Spec} */
  #surprise() {
    /** @type {(trial: Trial, index: number) => Series} */
    const line = (trial, index) => {
      let total = 0;
      return {
        name: trial.label,
        x: trial.tokens.map((_, at) => at + 1),
        y: trial.logprobs.map((logprob) => (total -= logprob / Math.LN2)),
        mode: "lines+markers",
        line: series(index),
        marker: series(index),
        tip: (at) => `${visible(trial.tokens[at])}: ${percent(Math.exp(trial.logprobs[at]))}`,
      };
    };
    const longest = Math.max(...this.trace.steps.map(({ tokens }) => tokens.length));
    return { data: this.trace.steps.map(line), x: stepAxis(longest, "token"), y: { title: "surprise so far (bits)" } };
  }

  /** @type {(sweep: import("#trace").Sweep) => Spec} */
  #swept = ({ field, values }) => {
    const x = this.trace.outputs.map((_, index) => index % values.length);
    const y = this.trace.outputs.map(({ perplexity }) => perplexity);
    return {
      data: [{ x, y, mode: "lines+markers", line: { color: BLUE, width: 3 }, tip: (at) => decimal(y[at], 1) }],
      x: { title: this.#spoken(field), labels: values.map(String) },
      y: logAxis("perplexity"),
    };
  };

  /** @returns {Spec} */
  #tradeOff() {
    /** @type {(summary: Summary, index: number) => Series} */
    const point = (it, index) => ({
      x: [it.perplexity ?? NaN],
      y: [it.distinct[1]],
      mode: "markers",
      name: `${clipped(this.#spoken(it.label), 24)} (loops: ${percent(it.loop_rate)})`,
      marker: { ...series(index), size: 15 },
      tip: () =>
        `${this.#spoken(it.label)}: perplexity ${decimal(it.perplexity, 1)}, distinct ${percent(it.distinct[1] ?? 0)}`,
    });
    const y = { title: "distinct pairs", percent: true, range: [0, 1.08] };
    return { data: this.trace.outputs.map(point), x: logAxis("perplexity"), y };
  }
}
