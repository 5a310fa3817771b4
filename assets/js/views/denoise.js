// Denoising: the text at any step, the heat map, one cell's reasons, and the schedule.

import { BLUE, Chart, GREY, figure, upright } from "../chart.js";
import { askFor, button, fill, h, help, pickable, refill, roving, tabStop } from "../dom.js";
import { count, percent, quoted, sum } from "../format.js";
import { BAND, HeatMap, Overview } from "./heatmap.js";
import { Stepper } from "./stepper.js";
import { chip, ending, legend, marked, tint } from "./tokens.js";

export class DenoiseView {
  #selected = null;
  #stepper = new Stepper(0, () => this.#draw());
  #text = roving(h(".text.story"));
  #key = h(".underline");
  #cell = h("section.card.cellcard");
  #clashes = h("section.card.clashes");
  #schedule = new Chart("Masks left after each step, against the cosine schedule", 200);

  constructor(trace, actions = {}) {
    this.trace = trace;
    this.actions = actions;
    const onCell = (index, position) => this.#select(index, position);
    this.map = new HeatMap(trace, onCell);
    this.overview = sum(trace.details.gaps) > BAND ? new Overview(trace, onCell) : null;
    const map = figure("Every mask at every step", "Each row is a step and each column a position. A cell shows its candidate and confidence in %, and is framed when it is committed. Click one to see why.", this.map.node);
    const overview = this.overview && figure("The whole heat map at a glance", "Tint is confidence, a dot is a commit, and a dashed line parts two blocks.", this.overview.chart);
    const schedule = figure("Masks left", "The schedule starts slowly and speeds up, but every step fills at least one mask. Use fewer steps than masks to see it.", this.#schedule);
    this.node = h(".view", h("section.card", this.#text, this.#key, this.#stepper.node), overview, map, h(".pair", this.#cell, schedule), this.#clashes);
    this.update();
  }

  update() {
    this.#stepper.extend(this.trace.steps.length);
    this.overview?.draw();
    this.#drawClashes();
  }

  #select(index, position) {
    if (!this.trace.steps[index]?.cells.some((cell) => cell.position === position)) return;
    this.#selected = { index, position };
    this.#draw();
  }

  /** Position -> token, for all that were settled by the first `shown` steps. */
  #settled(shown) {
    const settled = new Map(Object.entries(this.trace.details.pins).map(([position, token]) => [Number(position), { ...token, pinned: true }]));
    this.trace.steps.slice(0, shown).forEach(({ cells }, index) => {
      for (const cell of cells) if (cell.committed) settled.set(cell.position, { ...cell, index });
    });
    return settled;
  }

  #draw() {
    const { steps } = this.trace;
    const shown = this.#stepper.step;
    const newest = steps[shown - 1]?.cells.find((cell) => cell.rank === 1);
    const selected = this.#selected ?? (newest && { index: shown - 1, position: newest.position });
    this.#drawText(shown, selected);
    this.map.draw(shown, this.#selected);
    refill(this.#cell, selected ? this.#explain(selected) : [h("h3", "Why this one first?"), help("Click a cell of the heat map, or press Play.")]);
    this.#schedule.draw(() => this.#scheduleSpec(shown));
  }

  #drawText(shown, selected) {
    const { request, details, steps, prompt, outputs } = this.trace;
    const settled = this.#settled(shown);
    const step = steps[Math.max(0, shown - 1)];
    const hidden = step?.hidden ?? 0;
    const written = shown === steps.length && !this.trace.running && outputs[0]?.token_ids.length;
    const end = request.block_size ? written || ((step?.block ?? 0) + 1) * request.block_size : Infinity;
    const place = (position) => {
      const token = settled.get(position);
      const boundary = request.block_size && position % request.block_size === 0 && h("span.boundary", { title: `Block ${position / request.block_size + 1} starts here` });
      const outside = prompt.length + position < hidden && "outside";
      if (!token) return [boundary, h("span.token.mask", { title: `position ${position + 1}, masked` })];
      const choose = () => ((this.#selected = { index: token.index, position }), this.#draw());
      const looks = tint(token.confidence ?? 0.1, outside, token.pinned && "forced", token.index === shown - 1 && "fresh", this.#selected && position === selected.position && "selected");
      const title = `${quoted(token.text)}: ${token.pinned ? "pinned" : `${percent(token.confidence)}, step ${token.index + 1}`}`;
      return [boundary, h("span.token.pick", { ...pickable(position, choose), ...looks, title, "aria-label": title }, marked(token.text))];
    };
    let next = 0;
    const gap = (size = 0) => Array.from({ length: size }, () => next++).filter((position) => position < end).map(place);
    const unseen = prompt.slice(0, hidden).map(({ text }) => text).join("");
    const given = (text, index) => (index === 0 && text.startsWith(unseen) ? [h("span.outside", unseen), text.slice(unseen.length)] : text);
    refill(this.#text, details.given.map((text, index) => [h("span.given", given(text, index)), gap(details.gaps[index])]), written && ending(outputs[0].finish_reason));
    tabStop(this.#text);
    const window = request.block_size && ` A bar starts a block. ${hidden ? `The first ${count(hidden, "token")}, in grey italics, lie outside` : "All the text lies inside"} the window of ${request.window}.`;
    fill(this.#key, legend("confidence"), help("Framed: filled at this step.", Object.keys(details.pins).length > 0 && " ⚑ is pinned.", window));
  }

  #explain({ index, position }) {
    const pins = (settled) => Object.fromEntries([...settled].map(([place, { id }]) => [place, id]));
    const { resume } = this.actions;
    const now = this.#settled(this.#stepper.step);
    const again = resume && now.has(position) && button("Mask this word again", () => resume(pins(withoutWord(now, position))), { title: "Keep the other tokens, and denoise this word again" });
    const cell = this.trace.steps[index]?.cells.find((it) => it.position === position);
    if (!cell) return [h("header", h("h3", `Position ${position + 1}: `, chip(now.get(position).text)), again), help("It was pinned, so the model never filled it.")];
    const pin = resume && ((token) => resume({ ...pins(this.#settled(index)), [position]: token }));
    const tokens = cell.leaders.some(({ id }) => id === cell.id) ? cell.leaders : [...cell.leaders, { ...cell, p: cell.confidence }];
    const others = Math.max(0, 1 - sum(tokens.map(({ p }) => p)));
    const longest = Math.max(others, tokens[0].p);
    const bar = (name, p) => [h("span.name", name), h("span.track", h("span.bar.solo", { style: { width: `${(100 * p) / longest}%` } }))];
    const row = ({ id, text, p }) => {
      const attributes = { type: "button", title: `Pin ${quoted(text)} here and denoise from this step`, "data-key": `pin ${id}`, onclick: () => pin(id) };
      return h(".row", { class: [id === cell.id && "chosen"] }, pin ? h("button.take", attributes, bar(chip(text), p)) : h("span.take", bar(chip(text), p)), h("span.number", percent(p)));
    };
    const spaced = (word) => (/^[\p{Script=Latin}\p{N}]/u.test(word) && cell.text.startsWith(" ") ? ` ${word}` : word);
    return [
      h("header", h("h3", `Step ${index + 1}, position ${position + 1}: `, chip(cell.text)), again),
      h("p.sentence", { role: "status" }, cell.why, cell.recheck && [" ", recheck(cell)]),
      h(".bars.single", tokens.map(row), h(".row.others", h("span.take", bar("all other tokens", others)), h("span.number", percent(others)))),
      pin ? askFor("Pin", "click a bar, or type a word", "Pin it", (word) => word && pin(spaced(word))) : help("Pinning or masking a token needs the model, and a replay has none."),
    ];
  }

  #drawClashes() {
    const { steps, request, running } = this.trace;
    const crowded = steps.filter(({ cells }) => cells.filter((cell) => cell.committed).length > 1);
    const clashes = steps.flatMap(({ cells }, index) => cells.filter((cell) => cell.recheck?.clash).map((cell) => h("p.sentence", `Step ${index + 1}, position ${cell.position + 1}: `, chip(cell.text), " ", recheck(cell))));
    const check = !request.check_clashes && (this.actions.recheck ? button("Check for clashes", this.actions.recheck) : help("Checking needs the model."));
    this.#clashes.hidden = running || !crowded.length;
    fill(
      this.#clashes,
      h("header", h("h3", "Tokens filled together can clash"), check),
      help(`${count(crowded.length, "step")} filled several masks at once, each blind to the others. The check masks each such token alone and asks again: it clashes if the model now finds another ten times as likely.`),
      request.check_clashes && (clashes.length ? clashes : h("p.sentence", "None of them clashes.")),
    );
  }

  #scheduleSpec(shown) {
    const points = (value) => this.trace.steps.flatMap((step, index) => [...(step.step ? [] : [[index, null], [index, step.cells.length]]), [index + 1, value(step)]]);
    const line = (name, pairs, looks) => ({ name, x: pairs.map(([x]) => x), y: pairs.map(([, y]) => y), ...looks });
    const steps = this.trace.steps.length;
    return {
      data: [
        line("cosine schedule", points((step) => step.cosine), { mode: "lines", line: { color: GREY, dash: "dash" } }),
        line("masks left", points((step) => step.remaining), { mode: "lines+markers", line: { color: BLUE } }),
      ],
      layout: { xaxis: { title: "step", ...(steps < 12 && { dtick: 1 }) }, yaxis: { title: "masks", rangemode: "tozero" }, shapes: [upright(shown, { color: GREY, width: 1, dash: "dot" })] },
    };
  }
}

function recheck({ id, confidence, recheck: { p, best, clash } }) {
  const rival = best.id !== id && [", and the model prefers ", chip(best.text), ` (${percent(best.p)})`];
  return [clash && h("strong", "A clash. "), `With the step's other tokens in place, it goes from ${percent(confidence)} to ${percent(p)}`, rival, "."];
}

/** A word may be several tokens: a token that starts with a letter or digit continues the one before it. */
function withoutWord(settled, position) {
  const joined = (at) => /^[\p{Script=Latin}\p{N}]/u.test(settled.get(at)?.text ?? "") && /[\p{L}\p{N}]$/u.test(settled.get(at - 1)?.text ?? "");
  let [first, last] = [position, position];
  while (joined(first)) first -= 1;
  while (joined(last + 1)) last += 1;
  return new Map([...settled].filter(([at]) => at < first || at > last));
}
