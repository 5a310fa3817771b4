// @ts-check
// The Start tab's picture: the sentence, the bars, and the dart.
//
// Each bar begins where the one above it ends, so together they span the board, and a dart that falls straight down
// hits exactly one. This is the draw of playground/decoding/draw.py.

import { fill, h, within } from "../../dom.js";
import { percent } from "../../format.js";
import { readable } from "../../views/tokens.js";
import { BARS } from "./chances.js";

/** @import { Chances } from "./chances.js" */

export const OTHERS = "all other tokens";
const END = /^<(\|im_end\||\|endoftext\||\/s|eos|end_of_turn)>$/;
const LONG_SENTENCE = 80; // characters, past which the letters are smaller
const [FALL_MS, REST_MS, FLIGHT_MS] = [650, 550, 550];

/** @type {(label: string) => boolean} Whether this token is the model's way to say that the text is over. */
export const endsText = (label) => END.test(label);

/** A token by itself, for a reader who has not met "·" or "<0xE4>". @param {string} label */
export function nameOf(label) {
  if (endsText(label)) return "(the end)";
  if (label.includes("<0x")) return "(part of a symbol)";
  if (!label.trim()) return label.includes("\n") ? "(new line)" : "(space)";
  return /^[\p{L}\p{N}]/u.test(label) ? `…${label}` : label.trim();
}

/** @type {(p: number) => string} */
export const chanceText = (p) => (p > 0 && p < 0.001 ? "<0.1%" : percent(p));

/** @param {number} place */
function newRow(place) {
  const [name, bar, chances] = [h("span.start-name"), h("span.start-bar"), h("span.start-chance")];
  const node = h("li", { class: [place === BARS && "rest"] }, name, h("span.start-lane", bar), chances);
  return { node, name, bar, chances };
}

export class Board {
  #sentence = h("p.start-sentence", { tabindex: 0, role: "group", "aria-label": "The sentence so far" });
  #blank = h("span.start-blank", { "aria-hidden": "true" }, "?");
  #rows = Array.from({ length: BARS + 1 }, (_, place) => newRow(place));
  #dart = h("span.start-dart");
  #chart = h(
    ".start-chart",
    h("ol", { "aria-label": "The probabilities of the next token" }, ...this.#rows.map(({ node }) => node)),
    h(".start-sky", { "aria-hidden": "true" }, this.#dart),
  );
  node = h(".start-board", this.#sentence, this.#chart);
  /** @type {Animation | undefined} */
  #moving;
  #hurried = false;

  /** @param {string[]} given The prompt's tokens. @param {string[]} picked @param {boolean} open Whether more can follow. */
  write(given, picked, open) {
    const labels = [...given, ...picked];
    const texts = readable(labels);
    /** @type {(text: string, at: number) => unknown[]} */
    const token = (text, at) => {
      const shown = endsText(text) ? nameOf(text) : text.trim();
      const name = text && !labels[at].trim() && nameOf(text); // white space, whose box would be a sliver
      const looks = { class: [at >= given.length && "picked"], "data-name": name || null };
      return [text.startsWith(" ") && " ", (shown || name) && h("span.start-token", looks, shown)];
    };
    fill(this.#sentence, texts.map(token), open && [" ", this.#blank]);
    this.#sentence.classList.toggle("long", texts.join("").length > LONG_SENTENCE);
    this.#sentence.scrollTop = this.#sentence.scrollHeight;
  }

  /** @param {Chances | null} chances With none, the bars are empty. */
  draw(chances) {
    const shares = chances ? [...chances.leaders, { text: "", p: chances.rest }] : [];
    let start = 0;
    for (const [place, row] of this.#rows.entries()) {
      const share = shares[place];
      row.node.classList.remove("landed");
      row.name.textContent = share ? (place === BARS ? OTHERS : nameOf(share.text)) : "";
      row.chances.textContent = share ? chanceText(share.p) : "";
      Object.assign(row.bar.style, { left: `${100 * start}%`, width: `${100 * (share?.p ?? 0)}%` });
      start += share?.p ?? 0;
    }
    this.#chart.classList.remove("stale");
  }

  /** The bars on show are for another temperature. */
  fade() {
    this.#chart.classList.add("stale");
  }

  /**
   * The dart falls, and the token that it hits flies to the sentence.
   * @param {Chances} chances
   * @param {() => void} landed Is called when the dart lands.
   * @param {() => void} join Must write the sentence with that token in it.
   */
  async throwDart(chances, landed, join) {
    this.#hurried = false;
    const place = chances.leaders.findIndex(({ id }) => id === chances.hit.id);
    const row = this.#rows[place < 0 ? BARS : place];
    const still = matchMedia("(prefers-reduced-motion: reduce)").matches;
    const depth = row.node.offsetTop + row.node.offsetHeight / 2;
    const above = { left: `${100 * chances.dart}%`, translate: "0 -60px", opacity: 1 };
    const stuck = { ...above, translate: `0 ${depth}px` };
    const falling = [{ ...above, opacity: 0 }, { ...above, offset: 0.35, easing: "cubic-bezier(.5,0,.9,.5)" }, stuck];
    if (!still) await this.#play(this.#dart, falling, FALL_MS);
    row.node.classList.add("landed");
    landed();
    const resting = this.#dart.animate([stuck, stuck], { duration: REST_MS, fill: "forwards" });
    await this.#play(this.#dart, [stuck, stuck], still ? 2 * REST_MS : REST_MS);
    join();
    const word = within(this.#sentence, ".picked").at(-1);
    if (word && !still) await this.#fly(word, this.#dart);
    resting.cancel();
  }

  /** Skip what is left of a throw. */
  hurry() {
    this.#hurried = true;
    this.#moving?.finish();
  }

  /** A copy flies, since the sentence scrolls, and would cut the word itself off. @param {HTMLElement} word @param {Element} from */
  async #fly(word, from) {
    const [start, end, board] = [from, word, this.node].map((it) => it.getBoundingClientRect());
    const style = {
      left: `${end.left - board.left}px`,
      top: `${end.top - board.top}px`,
      "font-size": getComputedStyle(word).fontSize,
    };
    const copy = this.node.appendChild(
      h("span.start-token.picked.flying", { style }, word.dataset.name ?? word.textContent),
    );
    const away = `${start.left - end.left - end.width / 2}px ${start.bottom - end.top - end.height / 2}px`;
    word.style.opacity = "0";
    await this.#play(
      copy,
      [
        { translate: away, scale: 0.5, easing: "ease-in-out" },
        { translate: "0 0", scale: 1 },
      ],
      FLIGHT_MS,
    );
    word.style.opacity = "";
    copy.remove();
  }

  /** @param {Element} node @param {Keyframe[]} frames @param {number} ms */
  async #play(node, frames, ms) {
    if (!this.#hurried) await (this.#moving = node.animate(frames, ms)).finished;
  }
}
