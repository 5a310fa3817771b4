// @ts-check
// The Start tab with no model behind it. Where its recording ends, it links to a live one.

import { Form } from "../page/form.js";
import { StartTab } from "../page/start/tab.js";
import { NOT_RECORDED, wayOn } from "./live.js";

export class RecordedStart extends StartTab {
  node = this.slots.main;

  /** @param {import("../page/tab.js").Page} page */
  constructor(page) {
    const description = { values: { model: page.config.startModel }, folds: {}, choices: {}, labels: {} };
    super(new Form("start", description, () => {}), page);
  }

  /** Its recording is fetched only once the tab is on show. */
  draw() {
    if (this.node.isConnected) super.draw();
  }

  /** @returns {Promise<never>} */
  async askModel() {
    const back = this.values.sentence ? "Back to the example, below," : "Start again";
    throw new Error(`${NOT_RECORDED} Press ${back} for a recorded sentence.`);
  }

  /** @param {import("../page/state/state.js").Request} request */
  wayOn(request) {
    return wayOn(this.config.playground, { tab: "sampler", request });
  }
}
