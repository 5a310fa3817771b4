// @ts-check
// One position of a speculative run: the target's probabilities p over the draft's q, the test, and the residual.

import { glossed, h, help, wide } from "../dom.js";
import { decimal, percent, quoted } from "../format.js";
import { chip } from "./tokens.js";

/** @import { Position, Round, Shares, Test } from "#trace" */

/** @type {(position: Position, round: Round) => import("../dom.js").Child} */
export function positionCard(position, round) {
  const { step, origin, token, test } = position;
  const guess = quoted(position.bars.find(({ id }) => id === test?.guess)?.text ?? "");
  const titles = {
    kept: `the guess ${guess} is kept`,
    replacement: `the guess ${guess} is refused, and ${quoted(token.text)} replaces it`,
    bonus: `${quoted(token.text)} is a bonus`,
    undrafted: `${quoted(token.text)} is drawn with no guess`,
  };
  const untested = round.draft.length
    ? "Every guess of this round was kept. The same check gave the target's probabilities for one more token, so it is free."
    : "The draft had nothing to offer, or only one token was left to write. So the target draws it, as usual.";
  const told = test ? [h("p.sentence", glossed(verdict(position, test))), testLine(test)] : h("p.sentence", untested);
  return [h("header", h("h3", `Token ${step + 1}: ${titles[origin]}`)), told, bars(position), test && key(test)];
}

/** @type {(position: Position, test: Test) => string} */
function verdict({ origin }, { p, q, dart }) {
  const both = `After the knobs, the target gives the guess p = ${percent(p)}, and the draft gave it q = ${percent(q)}.`;
  const redrawn = "The replacement is drawn from the residual: the tokens that the draft offers too seldom.";
  if (p >= q) return `${both} Since p is at least q, it is always kept.`;
  if (p === 0) return `${both} So it is never kept. ${redrawn}`;
  const chance = `So its chance of being kept is p ÷ q = ${percent(p / q)}, and the dart fell at ${percent(dart)}.`;
  return `${both} ${chance} ${origin === "kept" ? "" : redrawn}`;
}

/** @param {Test} test */
function testLine({ p, q, dart }) {
  const chance = Math.min(1, p / q);
  const label = `The dart fell at ${decimal(dart, 3)}. Under ${decimal(chance, 3)} the guess is kept.`;
  return h(
    ".board",
    { role: "img", "aria-label": label },
    h(".slice", wide(chance), chance > 0.12 && "keep"),
    h(".slice.rest", wide(1 - chance), chance < 0.85 && "refuse"),
    h(".dart", { style: { left: `${100 * dart}%` } }),
  );
}

/** @param {Position} position */
function bars({ bars, others, test, token }) {
  const longest = Math.max(...[...bars, others].flatMap(({ p, q }) => [p, q]));
  /** @type {(whole: number, overlap: number, rest: string) => HTMLElement} */
  const lane = (whole, overlap, rest) =>
    h(".lane", h(".both", wide(overlap / longest)), h(rest, wide(Math.max(0, whole - overlap) / longest)));
  /** @type {(name: import("../dom.js").Child, shares: Shares, looks: unknown[]) => HTMLElement} */
  const row = (name, { p, q, overlap, residual }, looks) =>
    h(
      ".row",
      { class: looks },
      h(".name", name),
      h(".lanes", test ? [lane(p, overlap, ".wanted"), lane(q, overlap, ".surplus")] : lane(p, p, ".wanted")),
      (test ? [p, q, test.overlap < 1 ? residual : 0] : [p]).map((share) => h(".number", percent(share))),
    );
  const headings = (test ? ["target p", "draft q", "residual"] : ["target p"]).map((it) => h(".number", it));
  return h(
    ".bars",
    { class: [test ? "versus" : "alone"] },
    h(".row.head", h("span"), h("span", test && "p above, q below"), headings),
    bars.map((bar) => row(chip(bar.text), bar, [bar.id === token.id ? "chosen" : bar.id === test?.guess && "removed"])),
    others.p + others.q > 0 && row("all others", others, ["others"]),
  );
}

/** @param {Test} test */
const key = ({ overlap }) =>
  help(
    [h("span.key.both"), `The overlap, ${percent(overlap)} in all, is the chance that a guess here is kept. `],
    [
      h("span.key.wanted"),
      "Here the target wants more than the draft offers. Scaled up to 100%, these parts are the residual. ",
    ],
    [h("span.key.surplus"), "Here the draft offers too much."],
  );
