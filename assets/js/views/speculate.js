// @ts-check
// A speculative run: its text, a row for each round, and the cards that explain one position and the cost.

import { fill, h, help, keepInView, markOnly, pickable, roving, tabStop, within } from "../dom.js";
import { count, quoted, tail } from "../format.js";
import { Dock } from "./dock.js";
import { Preventer, ownPrevention } from "./prevent.js";
import { hasSource, sourceOf } from "./source.js";
import { costCard } from "./speculate_cost.js";
import { DrawsCard } from "./speculate_draws.js";
import { positionCard } from "./speculate_position.js";
import { chip, ending, markLoop, marked, trailingSpace } from "./tokens.js";

/** @import { Position, Round, SampleTrace, SpeculateTrace } from "#trace" */
/** @import { Actions, Live } from "./types.js" */

const PROMPT_CHARACTERS = 160;
const ORIGINS = {
  kept: "guess kept",
  refused: "refused",
  untested: "never tested",
  replacement: "replacement",
  bonus: "bonus",
  undrafted: "no guess",
};

/**
 * Speculation writes by the target's own probabilities, so a cut acts on it as on a `sample` run with the same knobs.
 * @param {SpeculateTrace} trace
 * @returns {SampleTrace}
 */
function asSampled(trace) {
  const { draft, draft_table, draft_tokens, time_plain, draws, draws_after, ...request } = trace.request;
  return { ...trace, request: { ...request, kind: "sample" }, details: null, steps: [], outputs: [] };
}

export class SpeculateView {
  #written = h("span");
  #story = h(".text.story");
  #rounds = roving(h("ol.rounds", { "aria-label": "Rounds" }));
  #position = h("div");
  #preventer = new Preventer();
  #dock = new Dock(h("section.card.position", this.#position, this.#preventer.nodes));
  #cost = h("div");
  #draws = new DrawsCard(() => this.#ask(true));
  /** @type {{ position: Position, round: Round }[]} */
  #places = [];
  #step = 0;
  #chosen = false;

  /** @param {Live<SpeculateTrace>} trace @param {Actions} actions */
  constructor(trace, actions = {}) {
    this.trace = trace;
    this.actions = actions;
    this.undrafted = asSampled(trace);
    const { messages, prompt, model, draft } = trace.request;
    const given = tail(messages?.at(-1)?.content ?? prompt ?? "", PROMPT_CHARACTERS);
    const source = hasSource(trace) && [sourceOf(trace), h("h3", "Output")];
    fill(this.#story, !source && h(messages ? "p.asked" : "span.around", given), this.#written);
    const key = Object.entries(ORIGINS).map(([origin, name]) => h(`span.chip.${origin}`, name));
    const explanation = help(
      `In each round ${draft ?? "the toy draft"} guesses ahead, and ${model ?? "the toy target"} checks all the guesses `,
      "at once. Click a token to see why.",
    );
    const text = [trailingSpace(trace), source, this.#story];
    const top = h("section.card", text, explanation, this.#rounds, h(".tools.help", key));
    top.hidden = !trace.request.max_new_tokens;
    this.node = h(".view.speculation", top, this.#dock.node, this.#draws.node, this.#cost);
    this.update();
  }

  update() {
    const { steps, outputs, running, request } = this.trace;
    for (const round of steps.slice(this.#rounds.children.length)) this.#append(round);
    if (!running && outputs[0])
      this.#story.append(
        markLoop(within(this.#written, ".token"), outputs[0].loop),
        ending(outputs[0].finish_reason) ?? "",
      );
    if (!this.#chosen) this.#step = running ? this.#places.length - 1 : (this.#drawsStep() ?? 0);
    this.#show();
    fill(this.#cost, !running && costCard(this.trace));
    if (this.#chosen || request.draws) void this.#ask(false); // a run that was stopped never got to its draws
  }

  /** @param {Round} round */
  #append(round) {
    const chips = round.positions.flatMap((position, at) => {
      const { step, origin, token } = position;
      this.#places.push({ position, round });
      const text = marked(position.reasoning + position.text);
      this.#written.append(h(`span.token.${origin}`, { "data-key": step, onclick: () => this.#select(step) }, text));
      const label = `${quoted(token.text)}: ${ORIGINS[origin]}`;
      const own = chip(token.text, { ...pickable(step, () => this.#select(step), label), class: ["pick", origin] });
      if (origin !== "replacement") return [own];
      const refused = { class: ["refused"], title: ORIGINS.refused, onclick: () => this.#select(step) };
      return [chip(round.draft[at].text, refused), h("span.help", "→"), own];
    });
    const untested = round.draft.slice(round.positions.length);
    const wasted = untested.map(({ text }) => chip(text, { class: ["untested"], title: ORIGINS.untested }));
    const number = h("span.help", `Round ${this.#rounds.children.length + 1}`);
    const gain = h("span.help.number", count(round.positions.length, "token"));
    this.#rounds.append(h("li", number, h(".chips", chips, wasted), gain));
  }

  /** @param {number} step */
  #select(step) {
    this.#chosen = true;
    this.#step = step;
    this.#show();
    this.#dock.reveal();
    void this.#ask(false);
  }

  #show() {
    const place = this.#places[this.#step];
    markOnly(this.node, "selected", within(this.node, `[data-key="${this.#step}"]`));
    tabStop(this.#rounds);
    const reveal = () => {
      keepInView(this.#story, this.#story.querySelector(".selected"));
      keepInView(this.#rounds, this.#rounds.querySelector(".selected")?.closest("li"));
    };
    requestAnimationFrame(reveal); // a new view is not on the page yet
    this.#dock.node.hidden = !place;
    fill(this.#position, place && positionCard(place.position, place.round));
    this.#preventer.show(place && !this.trace.running ? this.#prevention() : undefined, place);
    this.#showDraws();
  }

  #prevention() {
    const [{ prevent, apply }, step] = [this.actions, this.#step];
    const ids = this.#places.map(({ position }) => position.token.id);
    return prevent && (async () => ownPrevention(await prevent(this.undrafted, 0, ids, step), apply));
  }

  #showDraws() {
    const elsewhere = this.#places.length > 0 && this.#drawsStep() == null;
    this.#draws.show(this.trace, this.#canAsk() ? this.#step : null, elsewhere);
  }

  /** The position that the request's draws are for, if they follow the start of this text. */
  #drawsStep() {
    const ids = this.trace.request.draws_after;
    const follows = ids.every((id, step) => id === this.#places[step]?.position.token.id);
    return follows && ids.length < this.#places.length ? ids.length : null;
  }

  #canAsk() {
    const { running, outputs } = this.trace;
    const drawn = outputs[0]?.draws && this.#drawsStep() === this.#step;
    return Boolean(this.actions.draw && !running && outputs[0] && this.#places[this.#step] && !drawn);
  }

  /** Bring the draws to the chosen position. @param {boolean} needed If not, the model is not called for them. */
  async #ask(needed) {
    if (!this.#canAsk()) return;
    const ids = this.#places.slice(0, this.#step).map(({ position }) => position.token.id);
    this.trace = (await this.actions.draw?.(ids, needed)) ?? this.trace;
    this.#showDraws();
  }
}
