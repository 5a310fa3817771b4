// @ts-check
// "Where was the answer decided?": each answer's share along a reply, the token that moved it, and that token's rivals.

import { Chart, GREY, figure, series, shaded } from "../chart.js";
import { button, fill, h, help, wide } from "../dom.js";
import { clipped, count, percent, quoted, sharedLength, tail, visible } from "../format.js";
import { chip, marked, readable } from "./tokens.js";

/** @import { DecidedTrace, TokenPath, Point, AnswerShare } from "#trace" */
/** @import { Series, Spec } from "../chart/types.js" */
/** @import { Actions, Live } from "./types.js" */

export const DECIDED = "Where was the answer decided?";

const MOST_LABELLED = 32; // tokens, on the axis
const PIXELS_A_LABEL = 14;
const EXPLANATION =
  "From each point, the sampler wrote many continuations with the run's knobs. A band is a share's 95% interval. Rare answers are left out.";

/** @type {(answer: string | null) => string} */
const nameOf = (answer) => (answer == null ? "no answer" : `“${clipped(answer, 24)}”`);

export class DecidedView {
  #verdict = h("p.sentence", { role: "status" });
  #reply = h(".text.reply");
  #paths = h("section.card.paths");
  #chart = new Chart("Each answer's share after each token", 290, ({ x }) => x > 0 && this.actions.open?.(x - 1));
  #figure = figure("Each answer's share along the reply", EXPLANATION, this.#chart);
  node = h(".view.decided", this.#reply, this.#verdict, this.#figure, this.#paths);

  /** @param {Live<DecidedTrace>} trace @param {Actions} actions */
  constructor(trace, actions = {}) {
    this.trace = trace;
    this.actions = actions;
    this.update();
  }

  update() {
    const { request, details, steps, outputs } = this.trace;
    const [points, named] = [steps.at(-1)?.points ?? [], outputs[0]?.step ?? null];
    const texts = readable(details.tokens.map(({ text }) => text));
    const asked = request.messages?.at(-1)?.content ?? request.prompt ?? "";
    fill(
      this.#reply,
      asked && h("span.given", tail(asked, 120), request.messages && "\n"),
      texts.map((text, step) => h("span.token", { class: [step === named && "named"] }, marked(text))),
    );
    fill(this.#verdict, outputs[0]?.verdict);
    this.#figure.hidden = !points.length;
    this.#chart.draw(() => this.#spec(points, named));
    this.#paths.hidden = named == null;
    if (named != null) this.#drawPaths(outputs[0].paths, named, points);
  }

  /** @param {Point[]} points @param {number | null} named @returns {Spec} */
  #spec(points, named) {
    const labels = ["start", ...this.trace.details.tokens.map(({ text }) => clipped(visible(text), 12))];
    const x = points.map(({ place }) => place);
    const data = (points[0]?.shares ?? []).flatMap(({ answer }, index) => {
      const shares = points.map((point) => point.shares[index]);
      const { color, dash, symbol } = { ...series(index), ...(answer == null && { color: GREY }) };
      const name = nameOf(answer);
      /** @param {number} at */
      const tip = (at) =>
        [
          x[at] ? `After token ${x[at]}, “${labels[x[at]]}”` : "Before the first token",
          `${name}: ${shares[at].votes} of ${points[at].continuations}`,
          `${percent(shares[at].low)} to ${percent(shares[at].high)}`,
        ].join("\n");
      /** @type {Series} */
      const band = {
        x,
        y: shares.map(({ low, high }) => high - low),
        base: shares.map(({ low }) => low),
        mode: "band",
        marker: { color, opacity: index ? 0.11 : 0.22 },
        follows: name,
      };
      /** @type {Series} */
      const line = {
        x,
        y: shares.map(({ votes }, at) => votes / points[at].continuations),
        name,
        mode: "lines+markers",
        line: { color, dash, width: index ? 1.5 : 3 },
        marker: { symbol, size: 5 },
        tip,
      };
      return [band, line];
    });
    const fits = labels.length <= Math.min(MOST_LABELLED, (this.#chart.node.clientWidth - 60) / PIXELS_A_LABEL);
    return {
      data,
      x: {
        title: "after this token",
        range: [-0.3, labels.length - 0.7],
        unit: 1,
        grid: false,
        ...(fits && { labels }),
      },
      y: { range: [-0.03, 1.03], percent: true, unit: 0.25 },
      guides: named == null ? [] : [shaded(named, named + 1, GREY)],
    };
  }

  /** @param {TokenPath[]} paths @param {number} step @param {Point[]} points */
  #drawPaths(paths, step, points) {
    const { actions, trace } = this;
    const drawn = points[0]?.shares.map(({ answer }) => answer) ?? [];
    const parting = Math.min(...paths.slice(1).map(({ example }) => sharedLength(example, trace.details.text)));
    /** @type {(path: TokenPath, at: number) => HTMLElement} */
    const row = ({ token, continuations, shares, example }, at) => {
      /** @param {AnswerShare} share */
      const part = ({ answer, votes }) => {
        const color = answer == null ? GREY : drawn.includes(answer) ? series(drawn.indexOf(answer)).color : null;
        return h("span", { style: { ...wide(votes / continuations).style, ...(color && { background: color }) } });
      };
      const words = shares.map(({ answer, votes }) => `${nameOf(answer)} ${percent(votes / continuations)}`);
      const from = example.slice(0, parting).search(/\S*$/);
      return h(
        ".path",
        h("span.name", token ? chip(token.text) : "all others", at === 0 && h("small", "the reply's own")),
        h(".answers", { "aria-hidden": "true" }, shares.map(part)),
        h("span", words.join(" · "), h("span.help", ` of ${count(continuations, "text")}`)),
        example !== trace.details.text &&
          example &&
          h("span.help.example", "For example: ", from > 0 && "…", clipped(example.slice(from), 110)),
      );
    };
    const open = actions.open && button("Show it in the inspector", () => actions.open?.(step));
    const title = `Token ${step + 1}, ${quoted(trace.details.tokens[step].text)}, and its rivals`;
    fill(
      this.#paths,
      h("header", h("h3", title), open),
      help("The answers that followed each token that the sampler drew there."),
      paths.map(row),
    );
  }
}
