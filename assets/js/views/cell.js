// One cell of the heat map: its distribution, why it was or was not committed, and pinning or masking it.

import { askFor, button, h, help } from "../dom.js";
import { percent, quoted, sum } from "../format.js";
import { chip } from "./tokens.js";

/** Position -> token, for all that were settled by the first `shown` steps. */
export function settledBy(trace, shown) {
  const settled = new Map(
    Object.entries(trace.details.pins).map(([position, token]) => [Number(position), { ...token, pinned: true }]),
  );
  trace.steps.slice(0, shown).forEach(({ cells }, index) => {
    for (const cell of cells) if (cell.committed) settled.set(cell.position, { ...cell, index });
  });
  return settled;
}

/** `resume(pins)` denoises again around the pinned tokens. A replay has none. */
export function explainCell(trace, shown, { index, position }, resume) {
  const pins = (settled) => Object.fromEntries([...settled].map(([place, { id }]) => [place, id]));
  const now = settledBy(trace, shown);
  const again =
    resume &&
    now.has(position) &&
    button("Mask this word again", () => resume(pins(withoutWord(now, position))), {
      title: "Keep the other tokens, and denoise this word again",
    });
  const cell = trace.steps[index]?.cells.find((it) => it.position === position);
  if (!cell)
    return [
      h("header", h("h3", `Position ${position + 1}: `, chip(now.get(position).text)), again),
      help("It was pinned, so the model never filled it."),
    ];
  const pin = resume && ((token) => resume({ ...pins(settledBy(trace, index)), [position]: token }));
  const tokens = cell.leaders.some(({ id }) => id === cell.id)
    ? cell.leaders
    : [...cell.leaders, { ...cell, p: cell.confidence }];
  const others = Math.max(0, 1 - sum(tokens.map(({ p }) => p)));
  const longest = Math.max(others, tokens[0].p);
  const bar = (name, p) => [
    h("span.name", name),
    h("span.track", h("span.bar.solo", { style: { width: `${(100 * p) / longest}%` } })),
  ];
  const row = ({ id, text, p }) => {
    const attributes = {
      type: "button",
      title: `Pin ${quoted(text)} here and denoise from this step`,
      "data-key": `pin ${id}`,
      onclick: () => pin(id),
    };
    return h(
      ".row",
      { class: [id === cell.id && "chosen"] },
      pin ? h("button.take", attributes, bar(chip(text), p)) : h("span.take", bar(chip(text), p)),
      h("span.number", percent(p)),
    );
  };
  const spaced = (word) => (/^[\p{Script=Latin}\p{N}]/u.test(word) && cell.text.startsWith(" ") ? ` ${word}` : word);
  return [
    h("header", h("h3", `Step ${index + 1}, position ${position + 1}: `, chip(cell.text)), again),
    h("p.sentence", { role: "status" }, cell.why, cell.recheck && [" ", recheck(cell)]),
    h(
      ".bars.single",
      tokens.map(row),
      h(".row.others", h("span.take", bar("all other tokens", others)), h("span.number", percent(others))),
    ),
    pin
      ? askFor("Pin", "click a bar, or type a word", "Pin it", (word) => word && pin(spaced(word)))
      : help("Pinning or masking a token needs the model, and a replay has none."),
  ];
}

export function recheck({ id, confidence, recheck: { p, best, clash } }) {
  const rival = best.id !== id && [", and the model prefers ", chip(best.text), ` (${percent(best.p)})`];
  return [
    clash && h("strong", "A clash. "),
    `With the step's other tokens in place, it goes from ${percent(confidence)} to ${percent(p)}`,
    rival,
    ".",
  ];
}

/** A word may be several tokens: a token that starts with a letter or digit continues the one before it. */
function withoutWord(settled, position) {
  const joined = (at) =>
    /^[\p{Script=Latin}\p{N}]/u.test(settled.get(at)?.text ?? "") &&
    /[\p{L}\p{N}]$/u.test(settled.get(at - 1)?.text ?? "");
  let [first, last] = [position, position];
  while (joined(first)) first -= 1;
  while (joined(last + 1)) last += 1;
  return new Map([...settled].filter(([at]) => at < first || at > last));
}
