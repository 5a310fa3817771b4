// A slider through the steps of a run, with Play.

import { button, h } from "../dom.js";

export class Stepper {
  #timer = null;
  #last = 0;

  /** Steps run from `first`. Until it is touched, the slider follows the newest step. */
  constructor(first, onStep) {
    this.first = this.step = first;
    this.onStep = onStep;
    this.following = true;
    this.slider = h("input", {
      type: "range",
      min: first,
      "aria-label": "Step",
      oninput: () => this.go(this.slider.valueAsNumber),
    });
    this.player = button("Play", () => (this.#timer ? this.#pause() : this.#play()), { class: ["play"] });
    this.label = h("span.where");
    const nudge = (sign, name, by) => button(sign, () => this.go(this.step + by), { "aria-label": name, title: name });
    this.node = h(
      ".stepper",
      this.player,
      nudge("◂", "Previous step", -1),
      this.slider,
      nudge("▸", "Next step", 1),
      this.label,
    );
  }

  extend(last) {
    this.slider.max = this.#last = last;
    this.#show(this.following ? last : this.step);
  }

  go(step) {
    this.#pause();
    this.touched = true;
    this.#show(step);
    this.following = this.step === this.#last;
  }

  #show(step) {
    this.slider.value = this.step = Math.max(this.first, Math.min(step, this.#last));
    this.label.textContent = `Step ${Math.min(this.step, this.#last)} of ${this.#last}`;
    this.onStep(this.step);
  }

  #play() {
    this.go(this.step === this.#last ? this.first : this.step);
    this.following = false;
    this.player.textContent = "Pause";
    const advance = () =>
      this.step + 1 < this.#last && this.node.isConnected ? this.#show(this.step + 1) : this.go(this.step + 1);
    this.#timer = setInterval(advance, Math.max(250, Math.min(900, 12_000 / this.#last)));
  }

  #pause() {
    clearInterval(this.#timer);
    this.#timer = null;
    this.player.textContent = "Play";
  }
}
