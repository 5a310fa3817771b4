// @ts-check
// Masking is not conditioning: the probabilities of whole texts under each, side by side.

import { figure } from "../chart.js";
import { fill, fold, h, help } from "../dom.js";
import { clipped, count, decimal, percent, quoted, whole } from "../format.js";
import { sideBySide } from "./shares.js";
import { marked } from "./tokens.js";

/** @import { TextProbability, WeighTrace } from "#trace" */
/** @import { Live } from "./types.js" */

const WORTH_SAYING = 0.001;
const FEW = 0.25; // of the samples

const WHY = [
  "Masking looks only one token ahead. So it may take a likely first token, and then find that every allowed ending is absurd.",
  "At each step the allowed tokens hold some share of the probability. Multiply those shares to get a text's weight. Masking divides the text's probability by this weight, so multiplying by it puts the probabilities right again.",
  "Where a text could still go on, its probability includes that of the stop token.",
];

export class WeighView {
  node = h(".view");

  /** @param {Live<WeighTrace>} trace */
  constructor(trace) {
    this.trace = trace;
    this.update();
  }

  update() {
    const { outputs, details } = this.trace;
    if (!outputs.length) return;
    const sampled = details.effective_samples != null;
    /** @param {TextProbability} it */
    const gap = (it) => Math.abs(it.masked - it.conditioned);
    const bent = outputs.filter((it) => it.valid && gap(it) >= WORTH_SAYING).toSorted((a, b) => gap(b) - gap(a));
    const subject = bent.find((it) => it.masked > it.conditioned) ?? bent[0] ?? null;
    const rows = outputs.map((it) => ({
      name: [h("span.words", marked(it.text)), !it.valid && h("span.badge", "not valid")],
      shares: [it.masked, it.conditioned],
      marked: it === subject,
    }));
    const [before, after] = sampled ? ["Share of the samples", "After weighting"] : ["Masking", "Conditioning"];
    /** @type {Parameters<typeof sideBySide>[1]} */
    const columns = [
      { title: before, looks: "other" },
      { title: after, looks: "final" },
    ];
    const card = figure(
      "The probabilities of whole texts",
      "Masking is what the constraint does: it removes tokens step by step. Conditioning is what you might have meant: let the model write freely, and keep only the texts that match. " +
        (sampled ? "Weighting the samples estimates that. " : "") +
        "No knob is on for either.",
      h(".texts", sideBySide("The probabilities of whole texts", columns, rows, "Text")),
    );
    const why = WHY.map((it) => help(it));
    const finding = [this.#verdict(subject, sampled), " ", sampled ? this.#effective() : this.#exactness()];
    card.append(h("p.sentence", finding), fold("Why do they differ?", why));
    fill(this.node, card);
  }

  /** @type {(it: TextProbability | null, sampled: boolean) => string} */
  #verdict(it, sampled) {
    if (!this.trace.outputs.some(({ valid }) => valid)) return "No sample is valid, so none has any weight.";
    if (!it) return sampled ? "Weighting changes next to nothing in these samples." : "Here the two agree.";
    const [text, masked, conditioned] = [quoted(clipped(it.text, 60)), percent(it.masked), percent(it.conditioned)];
    return sampled
      ? `${text} is ${masked} of the samples, and has ${conditioned} of their weight.`
      : `Masking writes ${text} ${masked} of the time, and conditioning ${conditioned}.`;
  }

  #effective() {
    const [{ length }, worth] = [this.trace.steps, this.trace.details.effective_samples ?? 0];
    if (!worth) return "Raise the length limit.";
    const doubt = worth < FEW * length ? " That is few, so the weighted probabilities are only a rough guess." : "";
    return `Once weighted, the ${count(length, "sample")} tell as much as ${decimal(worth, 1)} of equal weight would: that is the effective sample size.${doubt}`;
  }

  #exactness() {
    const { unsettled_masked = 0, unsettled_conditioned = 0, stuck } = this.trace.details;
    const unsettled = Math.max(unsettled_masked, unsettled_conditioned);
    return [
      `These probabilities are worked out, over ${whole(this.trace.steps.length)} ways to write the choices as tokens.`,
      unsettled > 0 && ` The ways that were not followed could move one by ${percent(unsettled)} at most.`,
      Boolean(stuck) && ` Masking gets stuck ${percent(stuck ?? 0)} of the time, with no allowed token left.`,
    ];
  }
}
