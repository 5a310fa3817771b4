// @ts-check
// Denoising: the text at any step, the heat map, one cell's reasons, and the schedule.

import { BLUE, Chart, GREY, figure, upright } from "../chart.js";
import { button, fill, h, help, refill, roving, scrollWithin, tabStop } from "../dom.js";
import { count, percent, quoted, sum, textOf } from "../format.js";
import { explainCell, recheck, settledBy } from "./cell.js";
import { Dock } from "./dock.js";
import { BAND, HeatMap, blockSizeOf, overviewSpec } from "./heatmap.js";
import { Stepper } from "./stepper.js";
import { chip, ending, legend, pickableToken, tint } from "./tokens.js";

/** @import { DenoiseTrace, Spot } from "./cell.js" */
/** @import { Actions } from "./types.js" */

export class DenoiseView {
  /** @type {Spot | null} */
  #selected = null;
  #block = -1;
  /** Once the stepper moves, the explanation leaves the cell that was clicked. */
  #stepper = new Stepper(0, (byHand) => (byHand && (this.#selected = null), this.#draw()));
  #text = roving(h(".text.story"));
  #key = h(".underline");
  #cell = h("section.card.cellcard");
  #dock = new Dock(this.#cell);
  #clashes = h("section.card.clashes");
  #schedule = new Chart("Masks left after each step, against the cosine schedule", 200);

  /**
   * @param {DenoiseTrace} trace
   * @param {Actions} actions
   */
  constructor(trace, actions = {}) {
    this.trace = trace;
    this.actions = actions;
    /** @type {(index: number, position: number) => void} */
    const onCell = (index, position) => {
      if (trace.steps[index]?.cells.some((cell) => cell.position === position)) this.#select({ index, position });
    };
    this.map = new HeatMap(trace, onCell);
    this.overview = new Chart("Confidence by step and position", 260, ({ x, y }) => onCell(y - 1, x - 1));
    const map = figure(
      "Every mask at every step",
      "A cell shows the model's guess for one blank, and its confidence in %. A frame marks the step that filled the blank. Click a cell to see why.",
      this.map.node,
    );
    const tints = "Tint is confidence, a dot is a commit, and a dashed line parts two blocks.";
    const overview =
      sum(trace.details.gaps) > BAND ? figure("The whole heat map at a glance", tints, this.overview) : null;
    const schedule = figure(
      "Masks left",
      "The schedule starts slowly and speeds up, but every step fills at least one mask. Use fewer steps than masks to see it.",
      this.#schedule,
    );
    this.stepwise = [this.#stepper.node, overview, map, schedule].filter((part) => part != null);
    this.node = h(
      ".view",
      h("section.card", this.#stepper.node, this.#text, this.#key),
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
    this.overview.draw(() => overviewSpec(this.trace, this.overview.node));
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
    const written = shown === steps.length && !this.trace.running && outputs[0]?.token_ids.length;
    const end = blockSize ? written || ((step?.block ?? 0) + 1) * blockSize : Infinity;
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
      );
      const title = `${quoted(token.text)}: ${token.confidence == null ? "pinned" : `${percent(token.confidence)}, step ${token.index + 1}`}`;
      return [boundary, pickableToken(position, choose, title, looks, token.text)];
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
    refill(
      this.#text,
      details.given.map((text, index) => [h("span.given", given(text, index)), gap(details.gaps[index])]),
      Boolean(written) && ending(outputs[0].finish_reason),
    );
    tabStop(this.#text);
    if (step && this.#text.clientHeight && step.block !== this.#block) {
      this.#block = step.block;
      scrollWithin(this.#text, this.#text.querySelectorAll(".boundary")[step.block] ?? this.#text);
    }
    const window =
      request.kind === "continue" &&
      ` A bar starts a block. ${hidden ? `The first ${count(hidden, "token")}, in grey italics, lie outside` : "All the text lies inside"} the window of ${request.window}.`;
    fill(
      this.#key,
      legend("confidence"),
      help("Framed: filled at this step.", Object.keys(details.pins).length > 0 && " ⚑ is pinned.", window),
    );
  }

  #drawClashes() {
    const { steps, request, running } = this.trace;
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
    this.#clashes.hidden = running || !crowded.length;
    fill(
      this.#clashes,
      h("header", h("h3", "Tokens filled together can clash"), check),
      help(
        `${count(crowded.length, "step")} filled several masks at once, each blind to the others. The check masks each such token alone and asks again: it clashes if the model now finds another ten times as likely.`,
      ),
      request.check_clashes && (clashes.length ? clashes : h("p.sentence", "None of them clashes.")),
    );
  }

  /** @param {number} shown */
  #scheduleSpec(shown) {
    const { steps } = this.trace;
    // Each block's line starts afresh, from all its masks. The null parts it from the line of the block before.
    const x = steps.flatMap(({ step }, index) => (step ? [index + 1] : [index, index, index + 1]));
    /** @param {"cosine" | "remaining"} field */
    const masks = (field) => steps.flatMap((it) => (it.step ? [it[field]] : [null, it.cells.length, it[field]]));
    return {
      data: [
        { name: "cosine schedule", x, y: masks("cosine"), mode: "lines", line: { color: GREY, dash: "dash" } },
        { name: "masks left", x, y: masks("remaining"), mode: "lines+markers", line: { color: BLUE } },
      ],
      layout: {
        xaxis: { title: "step", ...(steps.length < 12 && { dtick: 1 }) },
        yaxis: { title: "masks", rangemode: "tozero" },
        shapes: [upright(shown, { color: GREY, width: 1, dash: "dot" })],
      },
    };
  }
}
