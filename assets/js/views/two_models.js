// @ts-check
// Two models on one text: the divergence at each token, where the favourite flips, and the bars of both.

import { BLUE, Chart, GREY, ORANGE, figure, stepAxis, upright } from "../chart.js";
import { fill, h, help, markOnly, roving, tabStop, wide } from "../dom.js";
import { decimal, percent, quoted, sum, visible } from "../format.js";
import { Dock } from "./dock.js";
import { chip, partial, pickableToken, promptEnding } from "./tokens.js";

/** @import { Divergence, TextTrace, TwoProbabilities } from "#trace" */
/** @import { Series, Spec } from "../chart/types.js" */
/** @import { Live } from "./types.js" */

const RULE =
  "A flip is a near tie if neither model finds its own favourite 1.5 times as likely as the other's. Otherwise it is a change of mind.";
const FLIPS = {
  near_tie: { name: "near tie", sign: "≈", colour: BLUE },
  change_of_mind: { name: "change of mind", sign: "≠", colour: ORANGE },
};
const LEAST_SCALE = 0.1; // nats. Two models that all but agree should not look far apart.

/** @param {Record<string, any>} request */
export const hasTwoModels = (request) => Boolean(request.other_model || request.other_precision);

/** @param {number} kl */
const nats = (kl) => `${kl > 0 && kl < 0.0001 ? "under 0.0001" : decimal(kl, 4)} nats`;

/** @type {(side: "a" | "b") => HTMLElement} */
const key = (side) => h(`span.key.of-${side}`);

export class TwoModelsView {
  /** @type {HTMLElement[]} */
  #spans = [];
  /** @type {number | null} The token that the visitor clicked. */
  #picked = null;
  #readers = h(".readers");
  #verdict = h("p.sentence");
  #text = roving(h(".text.story.diverging"));
  #legend = h("div");
  #title = h("span");
  #about = h("span");
  #bars = h("div");
  #dock = new Dock(figure(this.#title, this.#about, this.#bars));
  #chart = new Chart("The divergence at each token", 170, ({ x }) => this.select(x - 1));

  /** @param {Live<TextTrace>} trace */
  constructor(trace) {
    this.trace = trace;
    this.#text.append(promptEnding(trace));
    const meaning = "KL divergence from A to B, before any knob. It is 0 where they agree.";
    this.node = h(
      ".view",
      h("section.card", this.#readers, this.#verdict, this.#text, this.#legend),
      this.#dock.node,
      figure("How far apart they are", meaning, this.#chart),
    );
    this.update();
  }

  get #compared() {
    return this.trace.steps.map(({ divergence }) => /** @type {Divergence} */ (divergence));
  }

  update() {
    const { request, model, steps, outputs } = this.trace;
    const [compared, output] = [this.#compared, outputs.at(0)];
    /** @type {(side: "a" | "b", name: string | null, precision?: string, perplexity?: number | null) => HTMLElement} */
    const reader = (side, name, precision, perplexity) =>
      h(
        "p",
        h("strong", key(side), side.toUpperCase()),
        ` is ${name}${precision ? ` (${precision})` : ""}`,
        perplexity != null && `, with perplexity ${decimal(perplexity)}`,
      );
    fill(
      this.#readers,
      reader("a", request.model, model?.precision, output?.perplexity),
      reader("b", request.other_model, output?.other_model?.precision, output?.other_perplexity),
    );
    fill(this.#verdict, output?.verdict);
    for (const { step, text } of steps.slice(this.#spans.length)) this.#append(step, text, compared[step]);
    const scale = compared.reduce((most, { kl }) => Math.max(most, kl), LEAST_SCALE);
    this.#text.style.setProperty("--scale", String(scale));
    const signs = Object.values(FLIPS).map(({ sign, name }) => ` ${sign} marks a ${name}.`);
    const flipped = compared.some(({ flip }) => flip);
    const shade = `Click a token. The stronger its orange, the larger the divergence. Full orange is ${nats(scale)}.`;
    fill(this.#legend, help(shade, flipped && signs), flipped && help(RULE));
    this.#show();
  }

  /** @param {number} step */
  select(step) {
    this.#picked = step;
    this.#show();
    this.#dock.reveal();
  }

  /** @param {number} step @param {string} text @param {Divergence} divergence */
  #append(step, text, { token, kl, flip }) {
    const name = `${quoted(token.text)}: ${nats(kl)}${flip ? `, a ${FLIPS[flip].name}` : ""}`;
    const looks = { style: { "--kl": kl }, class: [partial(token.text, text)], "data-flip": flip && FLIPS[flip].sign };
    this.#spans.push(this.#text.appendChild(pickableToken(step, () => this.select(step), name, looks, text)));
  }

  /** Until a token is clicked, the one with the largest divergence is on show. */
  #show() {
    const compared = this.#compared;
    this.#dock.node.hidden = !compared.length;
    if (!compared.length) return;
    const step = this.#picked ?? compared.reduce((most, { kl }, at) => (kl > compared[most].kl ? at : most), 0);
    const it = compared[step];
    markOnly(this.#text, "selected", [this.#spans[step]]);
    tabStop(this.#text, this.#spans[step]);
    fill(this.#title, `Token ${step + 1}: `, chip(it.token.text));
    fill(this.#about, `What each model expected in this place. Their divergence here is ${nats(it.kl)}.`);
    fill(this.#bars, h("p.sentence", { role: "status" }, favourites(it)), bothBars(it));
    this.#chart.draw(() => divergenceSpec(compared, step));
  }
}

/** @param {Divergence} divergence */
function favourites({ favourite: a, other_favourite: b, flip }) {
  if (!flip) return ["Both prefer ", chip(a.text), `: A gives it ${percent(a.p)}, and B ${percent(a.q)}.`];
  return [
    h("strong", `A ${FLIPS[flip].name}. `),
    ["Model A prefers ", chip(a.text), " to ", chip(b.text), `, by ${percent(a.p)} to ${percent(b.p)}. `],
    ["Model B prefers ", chip(b.text), `, by ${percent(b.q)} to ${percent(a.q)}.`],
  ];
}

/** @param {Divergence} divergence */
function bothBars({ leaders, token }) {
  const tokens = leaders.some(({ id }) => id === token.id) ? leaders : [...leaders, token];
  const [p, q] = [tokens.map((it) => it.p), tokens.map((it) => it.q)].map((all) => Math.max(0, 1 - sum(all)));
  const longest = Math.max(p, q, ...tokens.flatMap((it) => [it.p, it.q]));
  /** @type {(name: import("../dom.js").Child, it: Pick<TwoProbabilities, "p" | "q">, looks: string | false) => HTMLElement} */
  const row = (name, it, looks) => {
    const track = h("span.track", h("span.bar.of-a", wide(it.p / longest)), h("span.bar.of-b", wide(it.q / longest)));
    const numbers = [it.p, it.q].map((value) => h("span.number", percent(value)));
    return h(".row", { class: [looks] }, h("span.take", h("span.name", name), track), numbers);
  };
  return h(
    ".bars.both",
    h(".row.head", h("span"), h("span.number", key("a"), "A"), h("span.number", key("b"), "B")),
    tokens.map((it) => row(chip(it.text), it, it.id === token.id && "chosen")),
    row("all other tokens", { p, q }, "others"),
  );
}

/** @type {(compared: Divergence[], selected: number) => Spec} */
function divergenceSpec(compared, selected) {
  /** @type {(flip: string | null, looks: { name: string, colour: string }) => Series} */
  const bars = (flip, { name, colour }) => {
    const steps = [...compared.keys()].filter((step) => compared[step].flip === flip);
    return {
      mode: "bars",
      name,
      x: steps.map((step) => step + 1),
      y: steps.map((step) => compared[step].kl),
      marker: { color: colour, hatched: flip === "near_tie" },
      tip: (at) => `${visible(compared[steps[at]].token.text)}: ${nats(compared[steps[at]].kl)}`,
    };
  };
  return {
    data: [bars(null, { name: "same favourite", colour: GREY }), ...Object.entries(FLIPS).map((it) => bars(...it))],
    x: stepAxis(compared.length, "token"),
    y: { title: "nats", zero: true },
    guides: [upright(selected + 1, { color: GREY, width: 1 })],
  };
}
