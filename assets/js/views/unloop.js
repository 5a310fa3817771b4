// @ts-check
// "End this loop": for each knob against repeats, the settings that were tried, and the text that has no loop.

import { button, fill, h, help, refill } from "../dom.js";
import { ending, legend, markLoop, promptEnding, tintedTokens } from "./tokens.js";

/** @import { Rewrite, Remedy, UnloopTrace } from "#trace" */
/** @import { Actions, Live } from "./types.js" */

/** @type {Record<Remedy["knob"], string>} */
const LABELS = {
  repetition_penalty: "Repetition penalty",
  frequency_penalty: "Frequency penalty",
  dry_multiplier: "DRY",
  no_repeat_ngram_size: "N-gram block",
};
const HOW =
  "The text is written again on the same dice, with one knob changed. A crossed-out setting did not end the loop, or led to another. A frame marks the first token that changed.";

export class UnloopView {
  #own = h("div");
  #rows = h("div");
  #drawn = "";

  /** @param {Live<UnloopTrace>} trace @param {Actions} actions */
  constructor(trace, actions = {}) {
    this.trace = trace;
    this.actions = actions;
    this.node = h(".view", h("section.card.unloop", this.#own, this.#rows));
    this.update();
  }

  update() {
    const { steps, outputs } = this.trace;
    const news = `${steps.length} ${outputs.length}`;
    if (!steps.length || news === this.#drawn) return;
    this.#drawn = news;
    fill(this.#own, h("strong", "With your knobs"), this.#text(steps[0]));
    if (!steps[0].loop) return void fill(this.#rows, h("p.sentence", "This text has no loop to end."));
    const knobs = /** @type {Remedy["knob"][]} */ (Object.keys(LABELS));
    refill(
      this.#rows,
      knobs.map((knob) => this.#row(knob)),
      help(HOW),
      legend(),
    );
  }

  /** @param {Remedy["knob"]} knob */
  #row(knob) {
    const { steps, outputs, details } = this.trace;
    const tried = steps.filter((it) => it.knob === knob);
    const found = tried.find((it) => !it.loop && !it.error);
    /** @param {number} setting */
    const rung = (setting) => {
      const attempt = tried.find((it) => it.setting === setting);
      if (!attempt) return h("span.untried", { title: "Not tried" }, setting);
      return attempt === found ? h("strong", setting) : h("s", { title: attempt.error ?? "It loops" }, setting);
    };
    const name = found ? `${LABELS[knob]} ${found.setting}` : LABELS[knob];
    const { remedy } = this.actions;
    const looks = { "aria-label": `Apply ${name}`, "data-key": knob };
    const apply = found && remedy && button("Apply", () => remedy(knob, Number(found.setting)), looks);
    return h(
      ".lookup.remedy",
      h("header", h("strong", name), h("span.ladder", details.grids[knob]?.map(rung)), apply),
      found && this.#text(found),
      h("p.help", outputs.find((it) => it.knob === knob)?.why),
    );
  }

  /** @param {Rewrite} attempt */
  #text({ tokens, logprobs, first_change, loop, finish_reason }) {
    const spans = tintedTokens(tokens, logprobs, first_change);
    const whole = finish_reason !== "cancelled";
    const end = whole ? ending(finish_reason) : " …";
    return h(".text", { tabindex: 0 }, promptEnding(this.trace), spans, end, markLoop(spans, loop, whole));
  }
}
