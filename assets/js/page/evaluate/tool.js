// @ts-check
// A tool of the Evaluate tab. Each is a tab in all but its place: it has its own controls, result, example and Undo.

import { EXAMPLE, basisOf, copyOf } from "../state/state.js";
import { Tab } from "../tab.js";

/** @import { Request } from "../state/state.js" */

/** The labels of two decoders that several tools offer. */
export const [MINE, BEAM] = ["my knobs", "beam, width 4"];

export class Tool extends Tab {
  get home() {
    return "evaluate";
  }

  /** @returns {Request} What the controls ask for. It may throw what the user should read. */
  request() {
    throw new TypeError("Each tool makes its own request.");
  }

  run() {
    if ("seed_locked" in this.values) this.form.roll();
    return this.panel.run(this.request());
  }

  draw() {
    // The example is first drawn beside controls that ask for it, so a later change to them marks it as outdated.
    const { state } = this.panel;
    if (state.origin === EXAMPLE) state.basis ??= basisOf(this.request());
  }

  /** Copy every setting that this tool and that tab both have. */
  take(name = "sampler") {
    const { values } = this.page.tabs[name];
    if (values.source === "toy" && "source" in this.values)
      throw new Error("The Sampler's toy probabilities are a single step. Choose Real model or Toy model there first.");
    this.remember("copying another tab's settings");
    this.form.write(copyOf(Object.fromEntries(Object.entries(values).filter(([key]) => !key.startsWith("fold ")))));
    this.knobs?.draw();
    this.panel.tell("Copied. A later change on that tab does not reach this one until you copy again.");
  }
}
