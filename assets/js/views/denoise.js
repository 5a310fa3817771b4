// @ts-check
// Denoising: the text at any step, the heat map, one cell's reasons, and the schedule.

import { BLUE, Chart, GREY, figure, upright } from "../chart.js";
import { button, fill, h, help, refill, roving, scrollWithin, tabStop } from "../dom.js";
import { count, decimal, percent, quoted, sum, textOf } from "../format.js";
import { explainCell, recheck, settledBy } from "./cell.js";
import { Dock } from "./dock.js";
import { BAND, HeatMap, blockSizeOf, overviewSpec } from "./heatmap.js";
import { Stepper } from "./stepper.js";
import { chip, ending, legend, pickableToken, tint } from "./tokens.js";

/** @import { Series, Spec } from "../chart/types.js" */
/** @import { DenoiseTrace, Spot } from "./cell.js" */
/** @import { Actions } from "./types.js" */

const UNSCHEDULED = "This policy has no schedule: the surer the model is, the more masks a step fills.";
/** @type {Record<string, string>} By policy, or else by schedule. */
const PACES = {
  cosine:
    "The schedule starts slowly and speeds up, but every step fills at least one mask. Its curve shows with a few steps and many more masks.",
  linear: "The schedule asks for the same number of masks at each step, and one more at first if they do not divide.",
  threshold: UNSCHEDULED,
  entropy_bound: UNSCHEDULED,
  ancestral: "Dice decide, so a step may fill nothing. On average, the masks fall in a straight line to none.",
};

export class DenoiseView {
  /** @type {Spot | null} */
  #selected = null;
  #block = -1;
  /** Once the stepper moves, the explanation leaves the cell that was clicked. */
  #stepper = new Stepper(0, (byHand) => (byHand && (this.#selected = null), this.#draw()));
  #text = roving(h(".text.story"));
  #verdict = h("div", { role: "status" });
  #key = h(".underline");
  #cell = h("section.card.cellcard");
  #dock = new Dock(this.#cell);
  #clashes = h("section.card.clashes");
  #schedule = new Chart("Masks left after each step", 200);

  /**
   * @param {DenoiseTrace} trace
   * @param {Actions} actions
   */
  constructor(trace, actions = {}) {
    this.trace = trace;
    this.actions = actions;
    /** @type {(index: number, position: number) => void} */
    const onCell = (index, position) => {
      const { cells = [], remasked = [] } = trace.steps[index] ?? {};
      if ([...cells, ...remasked].some((cell) => cell.position === position)) this.#select({ index, position });
    };
    const { policy, remask, schedule: pace = "cosine" } = trace.request;
    const cross = policy === "ancestral" && remask > 0 ? " A cross marks a token that was masked again." : "";
    this.map = new HeatMap(trace, onCell);
    this.overview = new Chart("Confidence by step and position", 260, ({ x, y }) => onCell(y - 1, x - 1));
    const map = figure(
      "Every mask at every step",
      `A cell shows the model's guess for one blank, and its confidence in %. A frame marks the step that filled the blank.${cross} Click a cell to see why.`,
      this.map.node,
    );
    const tints = `Tint is confidence, and a dot is a commit.${cross}${blockSizeOf(trace) ? " A dashed line parts two blocks." : ""}`;
    const overview =
      sum(trace.details.gaps) > BAND && !trace.details.columns
        ? figure("The whole heat map at a glance", tints, this.overview)
        : null;
    const schedule = figure("Masks left", PACES[Object.hasOwn(PACES, policy) ? policy : pace], this.#schedule);
    this.stepwise = [this.#stepper.node, overview, map, schedule].filter((part) => part != null);
    this.node = h(
      ".view",
      h("section.card", this.#stepper.node, this.#text, this.#verdict, this.#key),
      overview,
      map,
      h(".pair", this.#dock.node, schedule),
      this.#clashes,
    );
    this.update();
  }

  update() {
    for (const part of this.stepwise) part.hidden = !this.trace.steps.length && !this.trace.running;
    this.#stepper.extend(this.trace.steps.length);
    this.overview.draw(() => overviewSpec(this.trace));
    this.#drawClashes();
  }

  /** @param {Spot} spot */
  #select(spot) {
    this.#selected = spot;
    this.#draw();
    if (!this.#dock.reveal()) this.#cell.querySelector("header + p")?.scrollIntoView({ block: "nearest" });
  }

  #draw() {
    const { steps } = this.trace;
    const shown = this.#stepper.step;
    const index = this.#stepper.touched || this.trace.running ? shown - 1 : 0;
    const first = steps[index]?.cells.find((cell) => cell.rank === 1);
    const selected = this.#selected ?? (first && { index, position: first.position });
    this.#drawText(shown);
    this.#drawVerdict(shown);
    this.map.draw(shown, this.#selected);
    if (selected) this.map.bringIntoView(selected);
    refill(
      this.#cell,
      selected
        ? explainCell(this.trace, shown, selected, this.actions.resume)
        : !steps.length && this.trace.complete
          ? help("Every position is pinned, so there was nothing to denoise. Click a token to mask it again.")
          : [h("h3", "Why this one first?"), help("Click a cell of the heat map, or press Play.")],
    );
    this.#schedule.draw(() => this.#scheduleSpec(shown));
  }

  /** @param {number} shown */
  #drawText(shown) {
    const { request, details, steps, prompt, outputs } = this.trace;
    const blockSize = blockSizeOf(this.trace);
    const settled = settledBy(this.trace, shown);
    const step = steps[Math.max(0, shown - 1)];
    const hidden = step?.hidden ?? 0;
    const clash = outputs[0]?.clash;
    const canvas = request.kind === "continue" && request.layout === "canvas";
    const written = shown === steps.length && !this.trace.running && outputs[0]?.token_ids.length;
    const end = blockSize ? written || (canvas ? Infinity : ((step?.block ?? 0) + 1) * blockSize) : Infinity;
    /** @param {number} position */
    const place = (position) => {
      const token = settled.get(position);
      const boundary =
        blockSize &&
        position % blockSize === 0 &&
        h("span.boundary", { title: `Block ${position / blockSize + 1} starts here` });
      const outside = prompt.length + position < hidden && "outside";
      if (!token) return [boundary, h("span.token.mask", { title: `position ${position + 1}, masked` })];
      const choose = () => this.#select({ index: token.index, position });
      const looks = tint(
        token.confidence ?? 0.1,
        outside,
        token.pinned && "forced",
        !token.pinned && token.index === shown - 1 && "fresh",
        position === this.#selected?.position && "selected",
        clash && shown > (clash.step ?? -1) && clash.positions.includes(position) && "clashing",
      );
      const title = `${quoted(token.text)}: ${token.confidence == null ? "pinned" : `${percent(token.confidence)}, step ${token.index + 1}`}`;
      return [
        boundary,
        pickableToken(position, choose, title, looks, details.columns ? token.text.trim() : token.text),
      ];
    };
    let next = 0;
    const gap = (size = 0) =>
      Array.from({ length: size }, () => next++)
        .filter((position) => position < end)
        .map(place);
    const unseen = textOf(prompt.slice(0, hidden));
    /** @type {(text: string, index: number) => unknown[] | string} */
    const given = (text, index) =>
      index === 0 && text.startsWith(unseen) ? [h("span.outside", unseen), text.slice(unseen.length)] : text;
    /** @type {(text: string, index: number) => unknown} */
    const typed = (text, index) =>
      details.columns
        ? text.match(/\S+/g)?.map((digit) => h("span.given", digit))
        : h("span.given", given(text, index));
    this.#text.classList.toggle("square", Boolean(details.columns));
    this.#text.style.setProperty("--side", String(details.columns));
    refill(
      this.#text,
      details.given.map((text, index) => [typed(text, index), gap(details.gaps[index])]),
      Boolean(written) && ending(outputs[0].finish_reason),
    );
    tabStop(this.#text);
    if (step && this.#text.clientHeight && step.block !== this.#block) {
      this.#block = step.block;
      scrollWithin(this.#text, this.#text.querySelectorAll(".boundary")[step.block] ?? this.#text);
    }
    const window =
      request.kind === "continue" &&
      (canvas
        ? " A bar starts a block. The model sees the whole canvas, and fills one block at a time."
        : ` A bar starts a block. ${hidden ? `The first ${count(hidden, "token")}, in grey italics, lie outside` : "All the text lies inside"} the window of ${request.window}.`);
    fill(
      this.#key,
      legend("confidence"),
      help("Framed: filled at this step.", Object.keys(details.pins).length > 0 && " ⚑ is pinned.", window),
    );
  }

  /** Whether the finished text is a true one, and if not, where it went wrong. @param {number} shown */
  #drawVerdict(shown) {
    const { outputs, steps } = this.trace;
    const { valid, clash } = outputs[0] ?? {};
    const due = valid != null && shown >= (clash?.step == null ? steps.length : clash.step + 1);
    const verdict = valid ? "✓ This is one of the true texts." : "✕ This is not one of the true texts. ";
    fill(this.#verdict, due && h("p.sentence", shown === steps.length && h("strong", verdict), clash?.why));
  }

  #drawClashes() {
    const { steps, request, running, outputs } = this.trace;
    const crowded = steps.filter(({ cells }) => cells.filter((cell) => cell.committed).length > 1);
    const clashes = steps.flatMap(({ cells }, index) =>
      cells.flatMap((cell) => {
        const where = `Step ${index + 1}, position ${cell.position + 1}: `;
        return cell.recheck?.clash ? h("p.sentence", where, chip(cell.text), " ", recheck(cell, cell.recheck)) : [];
      }),
    );
    const check =
      !request.check_clashes &&
      (this.actions.recheck ? button("Check for clashes", this.actions.recheck) : help("Checking needs the model."));
    this.#clashes.hidden = running || !crowded.length || (outputs[0]?.valid != null && !request.check_clashes);
    fill(
      this.#clashes,
      h("header", h("h3", "Tokens filled together can clash"), check),
      help(
        `${count(crowded.length, "step")} filled several masks at once, each blind to the others. The check masks each such token alone and asks again: it clashes if the model now finds another ten times as likely.`,
      ),
      request.check_clashes && (clashes.length ? clashes : h("p.sentence", "None of them clashes.")),
    );
  }

  /** @param {number} shown @returns {Spec} */
  #scheduleSpec(shown) {
    const { steps } = this.trace;
    // Each block's line starts afresh, from all its masks. The null parts it from the line of the block before.
    const x = steps.flatMap(({ step }, index) => (step ? [index + 1] : [index, index, index + 1]));
    /** @type {(name: string, field: "cosine" | "remaining") => Omit<Series, "mode">} */
    const masks = (name, field) => {
      const y = steps.flatMap((it) => (it.step ? [it[field]] : [null, it.cells.length, it[field]]));
      return { name, x, y, tip: (at) => `${name} after step ${x[at]}: ${Number(decimal(y[at]))}` };
    };
    /** @type {Series} */
    const cosine = { ...masks("cosine schedule", "cosine"), mode: "lines", line: { color: GREY, dash: "dash" } };
    return {
      data: [
        ...(steps[0]?.cosine == null ? [] : [cosine]),
        { ...masks("masks left", "remaining"), mode: "lines+markers", line: { color: BLUE } },
      ],
      x: { title: "step", unit: 1 },
      y: { title: "masks", zero: true, unit: 1 },
      guides: [upright(shown, { color: GREY, width: 1, dash: "dot" })],
    };
  }
}
