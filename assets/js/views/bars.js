// @ts-check
// One step's distribution: the funnel, the bars, and the dart.

import { h, named, wide } from "../dom.js";
import { clipped, count, decimal, percent, quoted, sum, visible, whole } from "../format.js";
import { chip } from "./tokens.js";

/** @import { Candidate, Choice, FunnelRow } from "#trace" */
/** @typedef {{ id?: number, p: number, final: number }} Share A token, or all the others together. */

const SLICES = 10;
const NO_CUT_LINE = ["xtc", "constraint"]; // one cuts the top and not the tail, and the other goes by the text

/** @type {(choice: Choice, name: string | null) => FunnelRow | undefined} */
export const stageOf = (choice, name) => choice.funnel.find((row) => row.stage === name);

/**
 * A token's fate from the step's own record, for when the model is not at hand to say more.
 * @param {Choice} choice
 * @param {Candidate} token
 */
export function fate(choice, token) {
  const row = stageOf(choice, token.removed_by);
  if (row) return `The model gave it ${percent(token.p)}. Removed by ${row.label}: ${row.reason}.`;
  if (!choice.funnel.length) return `No knob is on, so it keeps the model's own ${percent(token.p)}.`;
  return `It survives every stage, and goes from the model's ${percent(token.p)} to ${percent(token.final)}.`;
}

/** @type {(choice: Choice, stage: FunnelRow) => string} What a struck bar says. */
function cause({ allowance }, { stage, label }) {
  const expected = stage === "constraint" && allowance?.expected[0];
  return expected ? `expected ${quoted(clipped(expected.text, 6))}` : label;
}

/**
 * How the draw went for a token that survived every stage.
 * @param {Choice} choice
 * @param {Candidate} token
 */
export function dartFate(choice, token) {
  const hit = choice.hit ?? choice.token;
  const overruled = choice.forced && hit.id !== choice.token.id;
  if (overruled && token.id === choice.token.id) return ` It was forced: the dart hit ${quoted(hit.text)}.`;
  if (!token.final || choice.kept === 1) return "";
  if (token.id !== hit.id) return ` It lost on the dart, which hit ${quoted(hit.text)}.`;
  return overruled ? ` The dart hit it, but ${quoted(choice.token.text)} was forced.` : " The dart hit it.";
}

/**
 * @param {Choice} choice
 * @param {(sentence: string) => void} onStage
 */
export function funnel(choice, onStage) {
  /** @type {(row: FunnelRow, at: number) => HTMLElement} */
  const stage = (row, at) => {
    const removes = row.kept < (choice.funnel[at - 1]?.kept ?? choice.possible);
    const cut = row.skipped ? null : row.cut;
    const filters = cut != null;
    const line = filters ? ` The least likely token that it kept had ${percent(cut)}.` : "";
    const onclick = () => onStage(`${row.label}: ${row.reason}.${line}`);
    const edge = filters && !NO_CUT_LINE.includes(row.stage) ? `, cut at ${percent(cut)}` : "";
    const otherwise = row.skipped ? "skipped" : `${removes ? "and " : ""}shifts the probabilities`;
    const effect = filters ? `holding ${percent(row.mass)}${edge}` : otherwise;
    const attributes = { type: "button", "data-key": row.stage, "data-stage": row.stage, onclick };
    const kept = (filters || removes) && ` keeps ${whole(row.kept)}, `;
    return h("li", h("button.stage", attributes, h("strong", row.label), kept, h("small", effect)));
  };
  return h(
    "ol.funnel",
    { "aria-label": "What each stage kept" },
    h("li", h("span.stage", h("strong", "model"), h("small", count(choice.possible, "token")))),
    choice.funnel.length
      ? choice.funnel.map(stage)
      : h("li", h("span.stage.off", "no knob is on", h("small", "so every token stays"))),
  );
}

/**
 * Widths are true shares of the longest bar, with the model behind and "after the knobs" in front. With no
 * knob on the two are the same, and there is one column.
 * @param {Choice} choice
 * @param {object} options
 * @param {Candidate | null} options.chosen
 * @param {Record<string, number>} [options.counts] How many of the `draws` hit each leader.
 * @param {number} options.draws
 * @param {number | null} options.explained
 * @param {(token: Candidate) => void} options.onExplain
 * @param {(token: Candidate) => unknown} [options.onForce]
 */
export function bars(choice, { chosen, counts = {}, draws, explained, onExplain, onForce }) {
  const tokens = [...choice.leaders];
  const others = { p: choice.tail, final: choice.final_tail };
  if (chosen && !tokens.some(({ id }) => id === chosen.id)) {
    tokens.push(chosen);
    others.p = Math.max(0, others.p - chosen.p);
    others.final = Math.max(0, others.final - chosen.final);
  }
  /** @type {(token: Share) => number | undefined} */
  const hits = ({ id }) => (id === undefined ? draws - sum(Object.values(counts)) : counts[id]);
  const longest = Math.max(
    ...[...tokens, others].flatMap((it) => [it.p, it.final, draws ? (hits(it) ?? 0) / draws : 0]),
  );
  /** @type {(kind: string, p: number) => HTMLElement} */
  const bar = (kind, p) => h(`span.bar.${kind}`, wide(p / longest));
  const knobs = choice.funnel.length > 0;
  /** @param {Share} it */
  const track = (it) =>
    h(
      "span.track",
      knobs ? [bar("model", it.p), bar("final", it.final)] : bar("solo", it.p),
      draws > 0 && bar("drawn", (hits(it) ?? 0) / draws),
    );
  /** @param {Share} it */
  const numbers = (it) => [
    knobs && h("span.number.was", percent(it.p)),
    draws > 0 && h("span.number.hits", hits(it) == null ? "–" : whole(hits(it) ?? 0)),
  ];

  /** @param {Candidate} token */
  const row = (token) => {
    const stage = stageOf(choice, token.removed_by);
    const explain = () => onExplain(token);
    const force = token.removed_by === "constraint" ? undefined : onForce; // a forbidden token cannot be forced
    const title = force ? `Force ${quoted(token.text)} and continue from there` : `Explain ${quoted(token.text)}`;
    const take = {
      type: "button",
      ...named(title),
      "data-key": `take ${token.id}`,
      onclick: force ? () => force(token) : explain,
    };
    const why = { type: "button", title: "Why?", "data-key": `why ${token.id}`, onclick: explain };
    const [was, drawn] = numbers(token);
    return h(
      ".row",
      {
        class: [stage && "removed", token.id === chosen?.id && "chosen", token.id === explained && "explained"],
        "data-token": token.id,
      },
      h("button.take", take, h("span.name", chip(token.text)), track(token)),
      was,
      h("button.number.now", why, stage ? `✕ ${cause(choice, stage)}` : percent(token.final)),
      drawn,
    );
  };
  const [was, drawn] = numbers(others);
  /** @type {(kind: string, label: string) => HTMLElement} */
  const key = (kind, label) => h("span.number", h(`span.key.${kind}`), label);
  return h(
    ".bars",
    { class: [draws > 0 && "thrown", !knobs && "single"] },
    h(
      ".row.head",
      h("span"),
      knobs ? [key("model", "model"), key("final", "after the knobs")] : h("span.number", "chance"),
      draws > 0 && key("drawn", "hits"),
    ),
    tokens.map(row),
    choice.possible > tokens.length &&
      h(
        ".row.others",
        h("span.take", h("span.name", "all other tokens"), track(others)),
        was,
        h("span.number.now", percent(others.final)),
        drawn,
      ),
  );
}

/**
 * A row of a chart that has one bar for each token.
 * @param {import("../dom.js").Child} name
 * @param {number | null} p Null if it is unknown.
 * @param {number} longest
 * @param {{ looks?: string | false, hatched?: boolean, click?: object }} options With `click`, it is a button.
 */
export function singleBar(name, p, longest, { looks, hatched, click }) {
  const bar = h("span.bar.solo", { class: [hatched && "hatched"], ...wide((p ?? 0) / longest) });
  const take = h(click ? "button.take" : "span.take", click ?? {}, h("span.name", name), h("span.track", bar));
  return h(".row", { class: [looks] }, take, h("span.number", p == null ? "unknown" : percent(p)));
}

/**
 * The tokens laid end to end from 0 to 1.
 * @param {Choice} choice
 * @param {boolean} thrown Whether to show the dart.
 */
export function dartBar(choice, thrown) {
  const alive = choice.leaders.filter((token) => token.final > 0).sort((a, b) => b.final - a.final || a.id - b.id);
  const slices = alive.slice(0, SLICES);
  const rest = choice.kept > slices.length ? 1 - sum(slices.map((token) => token.final)) : 0;
  const hit = choice.hit ?? choice.token;
  /** @param {number} p */
  const share = (p) => `${100 * p}%`;
  /** @param {Candidate} token */
  const slice = (token) =>
    h(
      "span.slice",
      { ...wide(token.final), title: `${quoted(token.text)}: ${percent(token.final)}` },
      token.final > 0.04 && visible(token.text),
    );
  const landing = `The dart landed at ${decimal(choice.dart, 3)}, on ${quoted(hit.text)}`;
  const forced = choice.forced && hit.id !== choice.token.id ? `, but ${quoted(choice.token.text)} was forced.` : ".";
  return h(
    ".dartboard",
    h(
      ".board",
      { "aria-hidden": "true" },
      slices.map(slice),
      rest > 0 && h("span.slice.rest", wide(rest), rest > 0.08 && "others"),
      thrown && h("span.hit", { style: { left: share(choice.hit_start), width: share(hit.final) } }),
      thrown && h("span.dart", { style: { left: share(choice.dart) } }),
    ),
    h(
      "p.help.scale",
      h("span", "0"),
      h("span", thrown ? landing + forced : "A draw is a dart thrown at this bar: a wider slice is hit more often."),
      h("span", "1"),
    ),
  );
}
