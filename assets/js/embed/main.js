// @ts-check
// Starts an embedded chart: the text so far, the bars, and the sliders. playground/runs/figures/embed.py gives its data.

import { button, fill, followTheme, h, wide, within } from "../dom.js";
import { count, percent, visible, whole } from "../format.js";
import { chancesAfter, unpacked } from "./chances.js";

/** @import { Bar, Slider, Stage } from "./chances.js" */

/**
 * @type {{ model: string, asked: string, text: string, earlier: string[], logits: string, stages: Stage[],
 *   bars: Bar[], tail: number, possible: number }}
 */
const embed = JSON.parse(document.getElementById("embed")?.textContent ?? "");
const logits = await unpacked(embed.logits);
const stages = structuredClone(embed.stages); // the sliders change these, and Reset goes back to the run's

const [main] = within(document, "main");
followTheme(main);

const chart = h(".chart", { role: "table", "aria-label": "The probabilities of the next token" });
const kept = h("strong", { role: "status" });

/** @type {(name: string, p: number, final: number, removedBy?: string | null) => HTMLElement} */
function row(name, p, final, removedBy) {
  /** @type {(kind: string, share: number) => HTMLElement} */
  const bar = (kind, share) => h(`span.bar.${kind}`, wide(share));
  /** @type {(kind: string, text: string) => HTMLElement} */
  const number = (kind, text) => h(`span.number.${kind}`, { role: "cell", class: [text.length > 7 && "long"] }, text);
  return h(
    ".row",
    { role: "row", class: [removedBy && "removed"] },
    h("span.name", { role: "rowheader", title: name }, name),
    h("span.track", { "aria-hidden": "true" }, bar("model", p), bar("final", final)),
    number("was", percent(p)),
    number("now", removedBy ? `✕ ${removedBy}` : percent(final)),
  );
}

/** @type {(kind: string, label: string) => HTMLElement} */
const heading = (kind, label) => h("span.number", { role: "columnheader" }, h(`span.key.${kind}`), label);

function draw() {
  const { bars, tail, possible } = embed;
  const chances = chancesAfter(logits, stages, bars);
  fill(
    chart,
    h(
      ".row.head",
      { role: "row" },
      h("span.name", { role: "columnheader" }, "next token"),
      heading("model", "model"),
      heading("final", "after the knobs"),
    ),
    chances.fates.map(({ final, removedBy }, at) => row(visible(bars[at].text), bars[at].p, final, removedBy)),
    possible > bars.length && row("all others", tail, chances.others),
  );
  fill(kept, `Keeps ${chances.kept === possible ? "all" : `${whole(chances.kept)} of`} ${count(possible, "token")}.`);
}

/** The number is kept apart from the thumb, since the run's own value may lie between two steps or past the end. */
function control(/** @type {Stage} */ stage, /** @type {Slider} */ { title, help, range: [min, max, step] }) {
  const [start, number] = [stage.value, h("span.value", { "aria-hidden": "true" })];
  const input = h("input", { type: "range", min, max, step, oninput: () => (set(input.valueAsNumber), draw()) });
  /** @param {number} value */
  const set = (value) => {
    input.value = stage.value = value;
    number.textContent = input.ariaValueText = value === stage.off && stage.name !== "temperature" ? "off" : `${value}`;
  };
  set(start);
  return { node: h("label", { title: help }, h("span", title), number, input), reset: () => set(start) };
}

/** What the probabilities go through, in order. A stage with no slider shows its value. */
function route() {
  const live = stages.map(({ label, value, slider }) => (slider ? label : `${label} ${value}`));
  const spaces = embed.bars.some((bar) => bar.text.includes(" "));
  return [embed.model, ...embed.earlier, ...live].join(" → ") + (spaces ? ". A dot marks a space." : "");
}

/** With a long text and many sliders, the type shrinks until nothing has to scroll. */
function fit() {
  for (let scale = 100; scale >= 70; scale -= 3) {
    main.style.setProperty("--scale", `${scale / 100}`);
    if (main.offsetHeight <= innerHeight) return;
  }
}

const controls = stages.flatMap((stage) => (stage.slider ? control(stage, stage.slider) : []));
const reset = button("Reset", () => (controls.forEach((it) => it.reset()), draw()));
const text = embed.text.replaceAll("\n", "↵").replace(/\s+$/, visible);
fill(
  main,
  embed.asked && h("p.question", { title: embed.asked }, embed.asked),
  (text || embed.asked) && h(".so-far", h("p", text, h("span.blank", "?"))),
  chart,
  h(
    ".sliders",
    controls.map(({ node }) => node),
  ),
  h(".foot", h("p", kept, h("br"), route()), reset),
);
draw();
fit();
addEventListener("resize", fit);
