// @ts-check
// Tokens on the page: one at a time as chips, and in running text tinted by probability.

import { button, h, markOnly, pickable, roving, tabStop } from "../dom.js";
import { ENDINGS, percent, quoted, tail, visible } from "../format.js";
import { HeldBack } from "./heldback.js";
import { validity } from "./validity.js";

/** @import { Loop, SampleOutput, SampleStep, TextOutput, Token, Trace } from "#trace" */
/** @import { SamplingTrace } from "./types.js" */

/** @type {Record<string, string>} */
const BLANKS = { " ": "space", "\n": "newline", "\t": "tab" };
const UNLIKELY = 0.1;
const MANY_TOKENS = 2000; // in all of a run's sequences

/**
 * The text as it is, with each space and newline wrapped so that the style sheet can show it.
 * @param {string} text
 * @returns {(string | HTMLElement)[]}
 */
export function marked(text) {
  /** @param {string} part */
  const blank = (part) => h(`span.${BLANKS[part]}`, part);
  return text.split(/([ \n\t])/).map((part) => (Object.hasOwn(BLANKS, part) ? blank(part) : part));
}

/** @type {(text: string, attributes?: object) => HTMLElement} */
export const chip = (text, attributes = {}) => h("span.chip", attributes, marked(text));

/** @type {(p: number, ...classes: (string | false | null | undefined)[]) => object} */
export const tint = (p, ...classes) => ({
  style: { "--p": p },
  class: ["tinted", p < UNLIKELY && "unlikely", ...classes],
});

/** @type {(key: string | number, onclick: () => unknown, name: string, looks: object, text?: string) => HTMLElement} */
export const pickableToken = (key, onclick, name, looks, text = "") =>
  h("span.token.pick", { ...pickable(key, onclick, name), ...looks }, marked(text));

/** @param {HTMLElement[]} items */
export function numberedList(items) {
  const entries = items.map((item) => h("li", item));
  return h("ol.sequences", entries);
}

/** @param {HTMLElement[]} texts */
export const textList = (texts) => (texts.length > 1 ? numberedList(texts) : texts[0]);

/** @param {string} reason */
export const ending = (reason) => ENDINGS[reason] && h("span.badge.ending", ENDINGS[reason]);

/**
 * Underline a text's loop, with a bar at the start of each lap, and give the badge that says where it is.
 * @param {HTMLElement[]} spans One for each token.
 * @param {Loop | null} [loop]
 * @param {boolean} [whole] Whether these are all the text's tokens. If not, the loop's end is unknown.
 */
export function markLoop(spans, loop, whole = true) {
  if (!loop) return "";
  const { start, period } = loop;
  const end = loop.end ?? spans.length;
  spans.slice(start, end).forEach((span, index) => span.classList.add(index % period ? "loop" : "lap"));
  return h("span.badge.warm", `loop from token ${start + 1}${whole ? ` to ${end}` : ""}, period ${period}`);
}

export const legend = (what = "the model's probability") =>
  h(
    "span.legend",
    `Tint is ${what}: `,
    [0.03, 0.3, 0.6, 1].map((p) => h("span.token", tint(p), p < UNLIKELY ? "under 10%" : percent(p))),
  );

/**
 * What each token adds to the text. A character that is split into bytes goes to the token that completes it.
 * @param {string[]} labels
 */
export function readable(labels) {
  const decoder = new TextDecoder();
  /** @type {(part: string, index: number) => Uint8Array} */
  const bytes = (part, index) => (index % 2 ? Uint8Array.of(parseInt(part, 16)) : new TextEncoder().encode(part));
  /** @param {string} label */
  const added = (label) =>
    label.split(/<0x([0-9A-F]{2})>/).map((part, index) => decoder.decode(bytes(part, index), { stream: true }));
  return labels.map((label) => added(label).join(""));
}

/**
 * The class of a token that holds only part of a character, and so adds no text yet.
 * @param {string} label
 * @param {string} text
 */
export const partial = (label, text) => !text && label.includes("<0x") && "bytes";

/**
 * A finished text that cannot be clicked, with a frame around one of its tokens.
 * @type {(labels: string[], logprobs: number[], framed: number | null) => HTMLElement[]}
 */
export function tintedTokens(labels, logprobs, framed) {
  return readable(labels).map((text, index) => {
    const p = Math.exp(logprobs[index]);
    const looks = tint(p, index === framed && "split", partial(labels[index], text));
    return h("span.token", { ...looks, title: `${quoted(labels[index])}: ${percent(p)}` }, marked(text));
  });
}

/**
 * The last words before a run's text, in grey. An answer or a translation does not continue them.
 * @param {{ request: { prompt: string | null, messages: { content: string }[] | null }, source?: Token[] }} trace
 */
export function promptEnding({ request, source }) {
  const words = tail(request.messages?.at(-1)?.content ?? request.prompt ?? "", 80);
  return h("span.around", words, Boolean(request.messages || source?.length) && " → ");
}

/** @param {Token[]} tokens */
export function promptTokens(tokens) {
  const texts = readable(tokens.map(({ text }) => text));
  return tokens.map(({ id, text }, at) => {
    const looks = { title: `${quoted(text)}, token ${id}`, class: [partial(text, texts[at])] };
    return h("span.token.given", looks, marked(texts[at]));
  });
}

/**
 * The warning about a trailing space, which offers token healing. Once that is on, the way to turn it off again.
 * @param {{ request: { table: string | null, prompt: string | null, heal_tokens?: boolean }, source?: Token[] }} trace
 * @param {(on: boolean) => unknown} [heal]
 */
export function trailingSpace({ request, source }, heal) {
  if (source?.length) return null;
  const turnOff = heal && button("Turn token healing off", () => heal(false));
  if (request.heal_tokens) return turnOff && h(".tools", turnOff);
  const warning = "The prompt ends with a space. Most tokens bring their own, so the model now expects something odd. ";
  const offer = heal && button("Fix it with token healing", () => heal(true));
  return !request.table && request.prompt?.endsWith(" ") && h("p.notice", warning, offer);
}

/** One sequence's steps as running text. It only ever appends, so a step costs the same at any length. */
export class TokenText {
  /** @type {HTMLElement[]} */
  #spans = [];
  #over = false;
  /** @type {HeldBack<HTMLElement>} */
  #held = new HeldBack();

  /**
   * @param {SamplingTrace} trace
   * @param {(step: number) => unknown} onSelect
   * @param {() => unknown} [onEndLoop] With it, a loop has a button beside it.
   */
  constructor({ request, details, source }, onSelect, onEndLoop) {
    /** After a source, the first token's space is no part of the text. */
    this.fresh = Boolean(source?.length);
    /** What token healing took from the prompt. It is no part of the new text, but the first tokens show it. */
    this.healed = details?.text ?? "";
    /** @type {string[]} */
    this.stopStrings = request.kind === "sample" ? request.stop : [];
    this.onSelect = onSelect;
    this.onEndLoop = onEndLoop;
    this.siblings = request.kind === "sample" ? request.n - 1 : 0;
    this.answer = h("span.written");
    this.thoughts = h(".text");
    this.reasoning = h("details.fold.reasoning", h("summary", "Reasoning"), this.thoughts);
    this.node = roving(h("span.sequence", this.answer));
  }

  /**
   * @param {SampleStep[]} steps
   * @param {SampleOutput | TextOutput} [output] Is there once the run is over.
   */
  update(steps, output) {
    for (const step of steps.slice(this.#spans.length)) this.#append(step);
    this.node.classList.toggle("crowded", this.#spans.length * this.siblings > MANY_TOKENS);
    if (this.#spans.length && !this.node.querySelector('[tabindex="0"]')) tabStop(this.node);
    if (!output || this.#over) return;
    this.#over = true;
    this.answer.append(markLoop(this.#spans, output.loop));
    if ("removed_by" in output)
      output.removed_by.forEach((stage, step) => this.#spans[step].classList.toggle("impossible", Boolean(stage)));
    else this.answer.append(ending(output.finish_reason) ?? "");
    this.answer.append(validity(output) || "");
    if (output.loop && this.onEndLoop) this.node.append(button("End this loop", this.onEndLoop, { class: ["ender"] }));
  }

  /** @param {number} step */
  select(step) {
    markOnly(this.node, "selected", [this.#spans[step]]);
    if (this.#spans[step]) tabStop(this.node, this.#spans[step]);
  }

  spans() {
    return this.#spans;
  }

  /** @param {SampleStep} step */
  #append({ step, choice, text: added, reasoning, finish_reason }) {
    const { token, forced } = choice;
    const text = this.healed.slice(0, token.text.length) + added;
    this.healed = this.healed.slice(token.text.length);
    const notes = [forced && "forced", token.removed_by && "the knobs would remove it"].filter(Boolean);
    const title = [`${quoted(token.text)}: ${percent(token.p)}`, ...notes].join(", ");
    const span = pickableToken(step, () => this.onSelect(step), title, tint(token.p, forced && "forced"));
    this.#spans.push(span);
    if (partial(token.text, text || reasoning)) span.classList.add("bytes");
    if (text && reasoning) this.thoughts.append(reasoning);
    if (reasoning && !this.reasoning.parentNode) this.node.prepend(this.reasoning);
    const stops = finish_reason === "stop";
    const thinking = !text && (reasoning || (!stops && this.reasoning.parentNode && !this.answer.textContent));
    const home = thinking ? this.thoughts : this.answer;
    const label = this.fresh && step === 0 ? token.text.trimStart() : token.text;
    for (const { owner, text: part } of this.#held.share(span, label, text || reasoning)) {
      owner.append(...marked(part).filter(Boolean));
      if (owner.parentNode !== home) home.append(owner);
    }
    if (!span.parentNode) home.append(span);
    if (stops) this.#markStop(span);
  }

  /**
   * A stop string is no part of the text, so the style sheet draws it, struck through.
   * @param {HTMLElement} span
   */
  #markStop(span) {
    if (!this.stopStrings.some((stop) => this.#held.text.includes(stop))) {
      span.classList.toggle("stop", !span.textContent);
      return;
    }
    for (const { owner, text } of this.#held.debts) owner.append(h("span.unsaid", { "data-text": visible(text) }));
    this.answer.append(h("span.badge.ending", "stop string"));
  }
}

/** @type {WeakMap<Trace, { seen: number, all: SampleStep[][] }>} */
const sorted = new WeakMap();

/**
 * The tokens that a trace sampled or read, sequence by sequence. Call it again as the trace grows.
 * @param {Trace} trace
 * @returns {SampleStep[][]}
 */
export function sequencesOf(trace) {
  const length = trace.request.kind === "sample" ? trace.request.n : 1;
  const state = sorted.get(trace) ?? { seen: 0, all: Array.from({ length }, () => /** @type {SampleStep[]} */ ([])) };
  sorted.set(trace, state);
  if (trace.request.kind !== "sample" && trace.request.kind !== "text") return state.all;
  const steps = /** @type {SampleStep[]} */ (trace.steps);
  for (const step of steps.slice(state.seen)) state.all[step.sequence].push(step);
  state.seen = trace.steps.length;
  return state.all;
}
