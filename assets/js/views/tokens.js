// Tokens on the page: one at a time as chips, and in running text tinted by probability.

import { h, pickable, roving, tabStop } from "../dom.js";
import { ENDINGS, percent, quoted, visible } from "../format.js";
import { HeldBack } from "./heldback.js";

const BLANKS = { " ": "space", "\n": "newline", "\t": "tab" };
const UNLIKELY = 0.1;

/** The text as it is, with each space and newline wrapped so that the style sheet can show it. */
export function marked(text) {
  const blank = (part) => h(`span.${BLANKS[part]}`, part);
  return text.split(/([ \n\t])/).map((part) => (Object.hasOwn(BLANKS, part) ? blank(part) : part));
}

export const chip = (text, attributes = {}) => h("span.chip", attributes, marked(text));

export const tint = (p, ...classes) => ({
  style: { "--p": p },
  class: ["tinted", p < UNLIKELY && "unlikely", ...classes],
});

export const ending = (reason) => ENDINGS[reason] && h("span.badge.ending", ENDINGS[reason]);

export const legend = (what = "the model's probability") =>
  h(
    "span.legend",
    `Tint is ${what}: `,
    [0.03, 0.3, 0.6, 1].map((p) => h("span.token", tint(p), p < UNLIKELY ? "under 10%" : percent(p))),
  );

/** What each token adds to the text. A character that is split into bytes goes to the token that completes it. */
export function readable(labels) {
  const decoder = new TextDecoder();
  const bytes = (part, index) => (index % 2 ? Uint8Array.of(parseInt(part, 16)) : new TextEncoder().encode(part));
  const added = (label) =>
    label.split(/<0x([0-9A-F]{2})>/).map((...part) => decoder.decode(bytes(...part), { stream: true }));
  return labels.map((label) => added(label).join(""));
}

/** The class of a token that holds only part of a character, and so adds no text yet. */
export const partial = (label, text) => !text && label.includes("<0x") && "bytes";

export function promptTokens(tokens) {
  const texts = readable(tokens.map(({ text }) => text));
  const token = ({ id, text }, at) =>
    h(
      "span.token.given",
      { title: `${quoted(text)}, token ${id}`, class: [partial(text, texts[at])] },
      marked(texts[at]),
    );
  return tokens.map(token);
}

export function trailingSpace({ request }) {
  const warning = "The prompt ends with a space. Most tokens bring their own, so the model now expects something odd.";
  return !request.table && request.prompt?.endsWith(" ") && h("p.notice", warning);
}

/** One sequence's steps as running text. It only ever appends, so a step costs the same at any length. */
export class TokenText {
  #spans = [];
  #over = false;
  #held = new HeldBack();

  constructor({ request }, onSelect) {
    this.stopStrings = request.stop ?? [];
    this.onSelect = onSelect;
    this.answer = h("span.written");
    this.thoughts = h(".text");
    this.reasoning = h("details.fold.reasoning", h("summary", "Reasoning"), this.thoughts);
    this.node = roving(h("span.sequence", this.answer));
  }

  /** `output` is there once the run is over. */
  update(steps, output) {
    for (const step of steps.slice(this.#spans.length)) this.#append(step);
    if (this.#spans.length && !this.node.querySelector('[tabindex="0"]')) tabStop(this.node);
    if (!output || this.#over) return;
    this.#over = true;
    if (output.loop) {
      const { start, period } = output.loop;
      this.#spans.slice(start).forEach((span, index) => span.classList.add(index % period ? "loop" : "lap"));
      this.answer.append(h("span.badge.warm", `loop from token ${start + 1}, period ${period}`));
    }
    output.removed_by?.forEach((stage, step) => this.#spans[step].classList.toggle("impossible", Boolean(stage)));
    if (!output.removed_by) this.answer.append(ending(output.finish_reason) ?? "");
  }

  select(step) {
    this.node.querySelector(".selected")?.classList.remove("selected");
    this.#spans[step]?.classList.add("selected");
    if (this.#spans[step]) tabStop(this.node, this.#spans[step]);
  }

  spans() {
    return this.#spans;
  }

  #append({ step, choice, text, reasoning, finish_reason }) {
    const { token, forced } = choice;
    const notes = [forced && "forced", token.removed_by && "the knobs would remove it"].filter(Boolean);
    const title = [`${quoted(token.text)}: ${percent(token.p)}`, ...notes].join(", ");
    const looks = tint(token.p, forced && "forced");
    const attributes = { ...pickable(step, () => this.onSelect(step)), ...looks, title, "aria-label": title };
    const span = h("span.token.pick", attributes);
    this.#spans.push(span);
    if (partial(token.text, text || reasoning)) span.classList.add("bytes");
    if (text && reasoning) this.thoughts.append(reasoning);
    if (reasoning && !this.reasoning.parentNode) this.node.prepend(this.reasoning);
    const stops = finish_reason === "stop";
    const thinking = !text && (reasoning || (!stops && this.reasoning.parentNode && !this.answer.textContent));
    const home = thinking ? this.thoughts : this.answer;
    for (const { owner, text: part } of this.#held.share(span, token.text, text || reasoning)) {
      owner.append(...marked(part).filter(Boolean));
      if (owner.parentNode !== home) home.append(owner);
    }
    if (!span.parentNode) home.append(span);
    if (stops) this.#markStop(span);
  }

  /** A stop string is no part of the text, so the style sheet draws it, struck through. */
  #markStop(span) {
    if (!this.stopStrings.some((stop) => this.#held.text.includes(stop))) {
      span.classList.toggle("stop", !span.textContent);
      return;
    }
    for (const { owner, text } of this.#held.debts) owner.append(h("span.unsaid", { "data-text": visible(text) }));
    this.answer.append(h("span.badge.ending", "stop string"));
  }
}

/** A trace's steps, sequence by sequence. Call it again as the trace grows. */
const sorted = new WeakMap();
export function sequencesOf(trace) {
  if (!sorted.has(trace)) sorted.set(trace, { seen: 0, all: Array.from({ length: trace.request.n ?? 1 }, () => []) });
  const state = sorted.get(trace);
  if (trace.request.kind === "distribution") return state.all;
  for (const step of trace.steps.slice(state.seen)) state.all[step.sequence].push(step);
  state.seen = trace.steps.length;
  return state.all;
}
