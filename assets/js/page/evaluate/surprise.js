// @ts-check
// How surprising a given text is, alone or laid over what the model would write.

import { viewFor } from "../../views/index.js";
import { askAbout } from "../branches.js";
import { Knobs } from "../knobs.js";
import { Tool } from "./tool.js";

/** @import { Request } from "../state/state.js" */

export class SurpriseTool extends Tool {
  /** @param {import("../form.js").Form} form @param {import("../tab.js").Page} page */
  constructor(form, page) {
    super(form, page);
    this.knobs = new Knobs(this);
    this.addPanel("main", {
      asks: () => this.request(),
      display: (trace, replaced) => {
        if (replaced.trace !== trace) this.#dropOverlay();
        return viewFor(trace, { ask: askAbout });
      },
    });
    this.addPanel("overlay", { asks: () => this.request() });
  }

  /** @returns {Request} */
  request() {
    const { text_prompt: prompt, text, model } = this.values;
    return { kind: "text", model: model || null, prompt, text, add_spaces: true, ...this.knobs.fields() };
  }

  /** It is of an earlier text, and stands above the new one. */
  #dropOverlay() {
    const { overlay } = this.panels;
    const shown = overlay.trace;
    overlay.clear();
    overlay.draw();
    if (shown) this.panel.reveal();
  }

  takeChat() {
    this.take("chat");
  }

  async overlay() {
    /** @type {Request} */
    const mine = { ...this.request(), seed: this.form.nextSeed() };
    const measured = await this.panel.run(mine);
    if (!measured?.complete) return;
    const { kind, text, add_spaces, ...knobs } = mine;
    const max_new_tokens = Math.min(measured.steps.length, this.config.maxBeamTokens);
    const same = { model: mine.model, prompt: mine.prompt, max_new_tokens };
    const runs = {
      "your text": mine,
      greedy: { kind: "sample", preset: "greedy", ...same },
      beam: { kind: "beam", ...same },
      sampled: { kind: "sample", ...knobs, max_new_tokens },
    };
    await this.panels.overlay.run({ kind: "compare", runs }, { onStart: () => this.panels.overlay.reveal() });
  }

  /** @param {Request} request */
  toolFor({ kind }) {
    return kind === "compare" ? "overlay" : undefined;
  }

  /** @param {Request} request */
  write(request) {
    this.form.write({ text_prompt: request.prompt ?? "", text: request.text });
    this.knobs.restore(request);
  }
}
