// @ts-check
// A slider through the steps of a run, with Play.

import { button, h, named } from "../dom.js";

export class Stepper {
  /** Whether the visitor has moved it. Until then it follows the newest step. */
  touched = false;
  #following = true;
  /** @type {number | undefined} */
  #timer;
  #last = 0;

  /**
   * @param {number} first The first step's number.
   * @param {(byHand: boolean) => void} onStep Hears whether the visitor moved it, or the run has only grown.
   */
  constructor(first, onStep) {
    this.first = first;
    this.step = first;
    this.onStep = onStep;
    this.slider = h("input", {
      type: "range",
      min: first,
      "aria-label": "Step",
      oninput: () => this.go(this.slider.valueAsNumber),
    });
    this.player = button("Play", () => (this.#timer ? this.#pause() : this.#play()), { class: ["play"] });
    this.label = h("span.where");
    /** @type {(sign: string, name: string, by: number) => HTMLElement} */
    const nudge = (sign, name, by) => button(sign, () => this.go(this.step + by), named(name));
    this.node = h(
      ".stepper",
      this.player,
      nudge("◂", "Previous step", -1),
      this.slider,
      nudge("▸", "Next step", 1),
      this.label,
    );
  }

  /** @param {number} last */
  extend(last) {
    this.slider.max = this.#last = last;
    this.#show(this.#following ? last : this.step, false);
  }

  /** @param {number} step */
  go(step) {
    this.#pause();
    this.touched = true;
    this.#show(step, true);
    this.#following = this.step === this.#last;
  }

  /**
   * @param {number} step
   * @param {boolean} byHand
   */
  #show(step, byHand) {
    this.slider.value = this.step = Math.max(this.first, Math.min(step, this.#last));
    this.label.textContent = `Step ${Math.min(this.step, this.#last)} of ${this.#last}`;
    this.onStep(byHand);
  }

  #play() {
    this.go(this.step === this.#last ? this.first : this.step);
    this.#following = false;
    this.player.textContent = "Pause";
    const advance = () =>
      this.step + 1 < this.#last && this.node.isConnected ? this.#show(this.step + 1, true) : this.go(this.step + 1);
    this.#timer = setInterval(advance, Math.max(250, Math.min(900, 12_000 / this.#last)));
  }

  #pause() {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.player.textContent = "Play";
  }
}
