// @ts-check
// Many denoising runs against the truth: how often each text came out, or each policy's valid share against its passes.

import { Chart, figure, series } from "../chart.js";
import { fill, fold, h, help, table, wide } from "../dom.js";
import { count, decimal, percent, sum } from "../format.js";

/** @import { Tally, TallyOutput, TallyTrace, TextCount } from "#trace" */
/** @import { Series, Spec } from "../chart/types.js" */
/** @import { Actions, Live } from "./types.js" */
/** @typedef {{ name: string, truth: number, share: number, seed?: TextCount["seed"], looks?: string }} Row */

const MOST_TRUE = 6;
const MOST_IMPOSSIBLE = 3;

/** @param {string} name */
const spaced = (name) => name.replaceAll("_", " ");
/** @param {Tally} tally */
const setting = ({ changes }) =>
  Object.entries(changes)
    .map(([name, value]) => `${spaced(name)} ${value}`)
    .join(", ");

export class TallyView {
  node = h(".view");
  #chart = new Chart("Each policy's share of valid texts, against its passes", 440);
  #numbers = h("div");

  /** @param {Live<TallyTrace>} trace @param {Actions} actions */
  constructor(trace, actions = {}) {
    this.trace = trace;
    this.actions = actions;
    const { policies, times, schedule, threshold, remask } = trace.request;
    const explanation = `Up and to the left is better. A point is ${count(times, "run")} of one policy at one speed, so it may be off by up to about ${decimal(100 / Math.sqrt(times), 0)} points. The schedule is ${schedule}, adaptive's threshold is ${percent(threshold)}, and ancestral's remask is ${remask}.`;
    if (policies.length)
      fill(
        this.node,
        figure("Valid texts against passes", explanation, this.#chart),
        fold("The numbers", this.#numbers),
      );
    this.update();
  }

  update() {
    const { request, steps, outputs, running } = this.trace;
    if (!request.policies.length) {
      fill(
        this.node,
        !running && !outputs.length && h("p.sentence", "It was stopped before the runs were counted."),
        outputs.length > 1 && apart(outputs),
        outputs.toReversed().map((it) => this.#shares(it)),
      );
      return;
    }
    this.#chart.draw(() => validitySpec(steps));
    const rows = steps.map((it) => [
      spaced(it.policy),
      setting(it),
      decimal(it.passes, 1),
      percent(it.valid / it.runs),
    ]);
    fill(this.#numbers, table("Each policy at each speed", ["Policy", "Setting", "Passes", "Valid"], rows));
  }

  /** @param {TallyOutput} output */
  #shares(output) {
    const rows = rowsOf(output);
    const longest = Math.max(...rows.flatMap(({ truth, share }) => [truth, share]));
    // Beside a trained model, the perfect denoiser's runs have no request of their own.
    const watch = output.perfect === (this.trace.request.texts != null) ? this.actions.watch : undefined;
    /** @param {Row} row */
    const bars = ({ name, truth, share, seed, looks }) => {
      const click = watch &&
        seed != null && { type: "button", title: "Watch a run that wrote this", onclick: () => watch(String(seed)) };
      const track = h(
        "span.track",
        h("span.bar.model", wide(truth / longest)),
        h("span.bar.final", wide(share / longest)),
      );
      const take = h(click ? "button.take" : "span.take", click || {}, h("span.name", name), track);
      return h(".row", { class: [looks] }, take, h("span.number", percent(truth)), h("span.number", percent(share)));
    };
    /** @type {(kind: string, label: string) => HTMLElement} */
    const key = (kind, label) => h("span.number", h(`span.key.${kind}`), label);
    const picture = h(
      "div",
      h("p.sentence", output.verdict),
      h(".bars.tally", h(".row.head", h("span"), key("model", "true"), key("final", "written")), rows.map(bars)),
    );
    const title = `${count(output.runs, "run")} of the ${output.perfect ? "perfect denoiser" : "trained model"}`;
    const passes = `A run took ${Number(decimal(output.passes, 1))} ${output.passes === 1 ? "pass" : "passes"} on average.`;
    return figure(title, [passes, watch && " Click a text to watch a run that wrote it."], picture);
  }
}

/** The texts that matter most, then the other true ones together, and last the impossible ones. @param {TallyOutput} output */
function rowsOf({ texts, runs, valid }) {
  /** @type {(text: TextCount, looks?: string) => Row} */
  const row = (it, looks) => ({ name: it.text, truth: it.truth, share: it.runs / runs, seed: it.seed, looks });
  /** @param {TextCount} it */
  const size = (it) => Math.max(it.truth, it.runs / runs);
  const possible = texts.filter((it) => it.truth > 0).sort((a, b) => size(b) - size(a));
  const shown = possible.slice(0, MOST_TRUE);
  const rest = { truth: 1 - sum(shown.map((it) => it.truth)), share: (valid - sum(shown.map((it) => it.runs))) / runs };
  const impossible = texts.filter((it) => it.truth === 0);
  return /** @type {Row[]} */ (
    [
      ...shown.map((it) => row(it)),
      possible.length > shown.length && { name: "all other true texts", ...rest, looks: "others" },
      { name: "all impossible texts", truth: 0, share: 1 - valid / runs, looks: "impossible-total" },
      ...impossible.slice(0, MOST_IMPOSSIBLE).map((it) => row(it, "impossible-text")),
    ].filter(Boolean)
  );
}

/** @param {TallyOutput[]} outputs The perfect denoiser's, and the trained model's. */
function apart(outputs) {
  const [perfect, trained] = outputs.map(({ valid, runs }) => percent(1 - valid / runs));
  return h(
    "section.card",
    h("h3", "The model's errors, or the decoder's?"),
    h(
      "p.sentence",
      `With the trained model, ${trained} of the texts were impossible. With the perfect denoiser, ${perfect} were.`,
    ),
    help("Both ran the same decoder on the same dice. The perfect denoiser's errors are all the decoder's."),
  );
}

/** @type {(tallies: Tally[]) => Spec} */
function validitySpec(tallies) {
  const policies = [...new Set(tallies.map(({ policy }) => policy))];
  /** @type {(policy: string, index: number) => Series} */
  const line = (policy, index) => {
    const own = tallies.filter((it) => it.policy === policy);
    const [x, y] = [own.map((it) => it.passes), own.map((it) => it.valid / it.runs)];
    /** @param {number} at */
    const tip = (at) => `${spaced(policy)}, ${setting(own[at])}: ${percent(y[at])} in ${decimal(x[at], 1)} passes`;
    const looks = series(index);
    return { name: spaced(policy), x, y, tip, mode: "lines+markers", line: looks, marker: { ...looks, size: 8 } };
  };
  return {
    data: policies.map(line),
    x: { title: "passes for one text", zero: true },
    y: { title: "valid texts", range: [-0.03, 1.03], percent: true },
  };
}
