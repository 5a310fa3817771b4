// @ts-check
// What a speculative run gained or lost, beside what the formula expects.

import { BLUE, Chart, GREY, ORANGE, figure } from "../chart.js";
import { h, help } from "../dom.js";
import { count, decimal, duration, percent, sum, whole } from "../format.js";
import { measuredSpeedup } from "./speedup.js";

/** @import { Forecast, SpeculateTrace } from "#trace" */
/** @import { Series, Spec } from "../chart/types.js" */

/** @type {(value: string, meaning: string) => HTMLElement} */
const fact = (value, meaning) => h("li", h("strong", value), h("span.help", meaning));

/** @param {SpeculateTrace} trace */
export function costCard({ request, outputs: [output], details }) {
  if (!output || !details) return null;
  const [kept, tokens, rounds] = [sum(output.kept), output.token_ids.length, output.kept.length];
  const { timing, forecasts, verdict } = details;
  const speedup = measuredSpeedup(timing);
  /** @type {(of: number, which: string) => HTMLElement | false} */
  const share = (of, which) =>
    of > 0 && fact(percent(kept / of), `of ${which} were kept (${whole(kept)} of ${whole(of)})`);
  const facts = h(
    "ul.facts",
    share(output.tested, "tested guesses"),
    share(output.drafted, "all guesses"),
    fact(decimal(tokens / rounds), `tokens for each check (${whole(tokens)} in ${count(rounds, "round")})`),
    timing &&
      fact(duration(timing.speculative_ms), `with the draft, and ${duration(timing.plain_ms)} without, timed once`),
  );
  const untimed = request.table ? "A toy model costs next to nothing, so it is not timed." : "This run was not timed.";
  const method =
    " To compare, the same tokens were written again with no draft, so the totals under Details count both. " +
    "Neither time includes reading the prompt.";
  const told = [verdict && h("p.sentence", verdict), help(timing ? [timing.verdict, method] : untimed)];
  const card = h("section.card", h("h3", "Did it pay?"), facts, told);
  if (output.acceptance == null) return card;

  const chart = new Chart("The formula, by the number of guesses a round", 240);
  chart.draw(() => curve(forecasts, speedup != null, request.draft_tokens, speedup ?? tokens / rounds));
  const formula = [
    `Here p and q overlap by a = ${percent(output.acceptance)} on average. `,
    ["With g guesses, a round should write 1 + a + … + a", h("sup", "g"), " tokens, on average over a long text. "],
    request.draft === "lookup" && "A round in which lookup finds nothing writes one. ",
    speedup != null &&
      "Divide that by the round's cost to get the speed. The curve assumes that a check gets slower as g grows.",
  ];
  return h(".view", card, figure("How far should it guess?", formula, chart));
}

/** @type {(forecasts: Forecast[], timed: boolean, length: number, measured: number) => Spec} */
function curve(forecasts, timed, length, measured) {
  const x = forecasts.map((it) => it.draft_tokens);
  /** @type {(name: string, y: (number | null)[], line: Series["line"]) => Series} */
  const line = (name, y, line) => ({ name, x, y, mode: "lines", line, tip: (at) => `${name}: ${decimal(y[at])}` });
  /** @type {(name: "speedup" | "ideal_speedup" | "tokens") => (number | null)[]} */
  const column = (name) => forecasts.map((it) => it[name]);
  const lines = timed
    ? [
        line("formula", column("speedup"), { color: BLUE }),
        line("if a check cost one plain step", column("ideal_speedup"), { color: BLUE, dash: "dot" }),
      ]
    : [line("formula", column("tokens"), { color: BLUE })];
  const marker = { color: ORANGE, size: 11, symbol: "diamond" };
  return {
    data: [
      ...lines,
      line("plain decoding", Array(x.length).fill(1), { color: GREY, dash: "dash" }),
      {
        name: "this run",
        x: [length],
        y: [measured],
        mode: "markers",
        marker,
        tip: () => `this run: ${decimal(measured)}`,
      },
    ],
    x: { title: "guesses a round (g)", unit: 1 },
    y: { title: timed ? "× the plain speed" : "tokens for each check", zero: true },
  };
}
