// @ts-check
// What would have prevented a token of one of our own runs: the button that asks, and the `prevent` trace that answers.

import { button, fill, h, help } from "../dom.js";
import { QUESTION, cutRow } from "./prevention.js";
import { chip, legend, marked, readable, tint } from "./tokens.js";

/** @import { PreventTrace } from "#trace" */
/** @import { Live } from "./types.js" */
/** @typedef {() => Promise<import("../dom.js").Child>} Answer */

const TRIED =
  "Each setting was tried on this text as it stands, with the run's other knobs as they were. Once a token changes, so does all that follows it.";
const UNTRIED = "This saved answer looked at each cut alone, and was never tried. Other stages can change it.";

/**
 * The answer for a token of one of our own runs.
 * @param {PreventTrace} trace
 * @param {import("./prevention.js").Apply} [apply]
 */
export function ownPrevention({ steps, outputs }, apply) {
  const tokens = steps.map(({ token }) => token.text);
  const [{ step, why }] = outputs;
  if (outputs.every((it) => it.setting == null && it.why === why))
    return h("p.sentence", chip(tokens[step]), " ", why || "No cut was found for it.");
  const rows = outputs.filter((it) => it.why || it.setting != null).map((it) => cutRow(it, tokens, apply));
  return [rows, help(why ? TRIED : UNTRIED)];
}

export class PreventView {
  #text = h(".text.story");
  #answer = h(".lookups", { role: "status" });
  node = h(".view", h("section.card", h("h3", QUESTION), this.#text, legend(), this.#answer));

  /** @param {Live<PreventTrace>} trace */
  constructor(trace) {
    this.trace = trace;
    this.update();
  }

  update() {
    const { steps, outputs } = this.trace;
    const texts = readable(steps.map(({ token }) => token.text));
    const tokens = steps.map(({ token }, step) =>
      h("span.token", tint(token.p, step === outputs[0]?.step && "selected"), marked(texts[step])),
    );
    fill(this.#text, tokens);
    fill(this.#answer, outputs.length > 0 && ownPrevention(this.trace));
  }
}

/** The button, and the place of its answer. It stays open from one token to the next. */
export class Preventer {
  /** @type {Answer | undefined} */
  #answer;
  /** @type {object | undefined} */
  #about;
  #open = false;
  #button = button(QUESTION, () => this.#toggle(), { "aria-pressed": "false" });
  #place = h(".prevention", { role: "status" });

  /** @param {HTMLElement} [neighbour] Another button for the same row. */
  constructor(neighbour) {
    this.nodes = [h(".tools", this.#button, neighbour), this.#place];
  }

  /**
   * @param {Answer} [answer] For the token on show. With none, the question is not offered.
   * @param {object} [about] That token's record. Its answer stays as it is, whatever the knobs do meanwhile.
   */
  show(answer, about) {
    if (answer && this.#answer && about === this.#about) return;
    [this.#answer, this.#about] = [answer, about];
    this.#button.hidden = !answer;
    void this.#draw();
  }

  close() {
    this.#open = false;
    void this.#draw();
  }

  async #draw() {
    const answer = this.#answer;
    this.#button.ariaPressed = String(this.#open);
    if (!answer || !this.#open) return void fill(this.#place);
    fill(this.#place, help("Asking the model…"));
    const told = await answer().catch((error) => h("p.error", error.message));
    if (answer === this.#answer && this.#open) fill(this.#place, told);
  }

  async #toggle() {
    this.#open = !this.#open;
    await this.#draw();
    this.#place.scrollIntoView({ block: "nearest" });
  }
}
