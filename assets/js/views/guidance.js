// @ts-check
// Guidance at one step: what the model expects, what the contrast expects, and what is made of the two.

import { figure } from "../chart.js";
import { fill, h } from "../dom.js";
import { percent } from "../format.js";
import { sideBySide } from "./shares.js";
import { chip } from "./tokens.js";

/** @import { Choice } from "#trace" */

const WORTH_SAYING = 0.005;

export class GuidancePicture {
  #place = h("span");
  #table = h("div");
  #sentence = h("p.sentence");
  node = figure(
    h("span", "Guidance: ", this.#place),
    "The contrast is a second distribution. It comes from the negative prompt, from the amateur model, or else from the prompt's last token alone. At a scale above 1, a token gains if the model likes it more than the contrast does.",
    this.#table,
  );

  constructor() {
    this.node.append(this.#sentence);
    this.node.hidden = true;
  }

  /** @param {Choice} choice @param {string} title The inspector's, such as "Token 3". */
  show(choice, title) {
    this.#place.textContent = title[0].toLowerCase() + title.slice(1);
    const note = choice.notes?.guidance?.leaders;
    this.node.hidden = !(note?.model && note.contrast && note.result);
    if (!note || this.node.hidden) return;
    const tokens = choice.leaders.map(({ text, removed_by }, at) => ({
      text,
      model: note.model[at],
      contrast: note.contrast[at],
      result: removed_by === "guidance" ? null : note.result[at],
    }));
    /** @param {(typeof tokens)[number]} it */
    const gain = (it) => (it.result ?? 0) - it.model;
    const winner = tokens.reduce((best, it) => (gain(it) > gain(best) ? it : best));
    const gains = gain(winner) >= WORTH_SAYING;
    const rows = tokens.map((it) => ({
      name: chip(it.text),
      shares: [it.model, it.contrast, it.result],
      marked: gains && it === winner,
    }));
    /** @type {Parameters<typeof sideBySide>[1]} */
    const columns = [
      { title: choice.funnel[0]?.stage === "guidance" ? "Model" : "Model, after earlier stages", looks: "model" },
      { title: "Contrast", looks: "other" },
      { title: "Result", looks: "final" },
    ];
    fill(this.#table, sideBySide("Guidance", columns, rows));
    fill(
      this.#sentence,
      !gains && "None of these gains as much as half a percentage point here.",
      gains && [
        "Of these, ",
        chip(winner.text),
        ` gains the most. The model gives it ${percent(winner.model)} and the contrast ${percent(winner.contrast)},`,
        ` and it comes out with ${percent(winner.result ?? 0)}.`,
      ],
    );
  }
}
