// @ts-check
// The Denoise tab.

import { button, fill, h, help } from "../dom.js";
import { count, sum } from "../format.js";
import { differ } from "./form.js";
import { Tab } from "./tab.js";

/** @import { Request } from "./state/state.js" */

const SHARED = ["steps", "policy", "temperature", "top_k", "threshold"];
/** @type {Record<string, string[]>} */
const OWN = {
  gap: ["prefix", "missing_tokens", "suffix"],
  gaps: ["text"],
  continue: ["prompt", "max_new_tokens", "block_size", "window"],
};
/** A pin is a token id at a position, so it holds only while these stay the same. */
const LAYOUT = ["kind", "model", "prefix", "missing_tokens", "suffix", "text", "prompt", "max_new_tokens"];
const WHY_SEVERAL = "Pinning or masking a word also pins the words that were filled by then. ";
const CAVEAT =
  "The default model, ModernBERT, learnt to fill blanks. It was not trained as a diffusion model, and is best at gaps of up to about 14 tokens.";

export class DenoiseTab extends Tab {
  #pins = h(".pins", { role: "status" });
  #pinsDrawn = "";

  /** @param {import("./form.js").Form} form @param {import("./tab.js").Page} page */
  constructor(form, page) {
    super(form, page);
    const actions = {
      /** @type {import("../views/types.js").Actions["resume"]} */
      resume: (pins, how) => (form.roll(), this.#again({ pins, ...how, seed: this.values.seed.trim() })),
      recheck: () => this.#again({ check_clashes: true }, ".clashes"),
    };
    this.addPanel("main", { actions, moved: (request) => differ(this.#fields(), request) });
    this.addPanel("policies", { asks: () => this.#policies() });
    this.addPanel("quality", { asks: () => this.#quality() });
    this.slots.caveat = h("div", this.#pins, help(CAVEAT));
  }

  modes() {
    return [this.values.source, this.values.policy];
  }

  /** @returns {Request} */
  #fields() {
    const { source, model, allow_eos, continue_allow_eos } = this.values;
    const fields = Object.fromEntries([...SHARED, ...OWN[source]].map((name) => [name, this.form.number(name)]));
    const task =
      source === "continue" ? { kind: "continue", allow_eos: continue_allow_eos } : { kind: "infill", allow_eos };
    return { ...task, model: model || null, ...fields };
  }

  /** The pins of the run on show, and whether they fit the text in the controls. */
  #pinned() {
    /** @type {Request} */
    const request = this.panel.trace?.request ?? {};
    const fields = this.#fields();
    const fit = !differ(Object.fromEntries(LAYOUT.map((name) => [name, fields[name]])), request);
    return { pins: request.pins ?? {}, size: Object.keys(request.pins ?? {}).length, fit };
  }

  touch() {
    super.touch();
    const { size, fit } = this.#pinned();
    if (this.#pinsDrawn === (this.#pinsDrawn = `${size} ${fit}`)) return;
    const pins = count(size, "pin");
    const kept = [
      `Denoise and the comparisons keep your ${pins}. ${size > 1 ? WHY_SEVERAL : ""}`,
      button("Denoise with none", () => this.act("unpin")),
    ];
    const dropped = `The text or the model has changed, so Denoise will drop your ${pins}. Undo goes back.`;
    fill(this.#pins, size > 0 && h("p.notice", fit ? kept : dropped));
  }

  /** The pins that the next run keeps. */
  #kept() {
    const { pins, fit } = this.#pinned();
    return fit ? pins : {};
  }

  run() {
    return this.#denoise(this.#kept());
  }

  unpin() {
    return this.#denoise({});
  }

  /** @param {Request} pins */
  #denoise(pins) {
    this.form.roll();
    return this.panel.run({ ...this.#fields(), pins, seed: this.values.seed.trim() });
  }

  /** @param {Request} changes */
  async #again(changes, part = ".story") {
    const trace = await this.panel.run({ ...this.panel.trace?.request, ...changes });
    (trace ? this.panel.node.querySelector(part) : this.panel.top).scrollIntoView({ block: "nearest" });
  }

  #policies() {
    /** @type {string[]} */
    const policies = this.values.policies;
    if (!policies.length) throw new Error("Policies: tick at least one.");
    const request = { ...this.#fields(), pins: this.#kept(), seed: this.form.nextSeed() };
    const runs = Object.fromEntries(policies.map((policy) => [policy.replaceAll("_", " "), { ...request, policy }]));
    return { kind: "compare", runs };
  }

  /** Doubling up to one step for each mask: more steps than masks would change nothing. */
  #quality() {
    const request = this.#fields();
    const gaps = sum([...(request.text ?? "").matchAll(/\[gap[ :=]*(\d*) *\]/gi)].map(([, size]) => Number(size || 3)));
    const masks =
      request.missing_tokens ?? (request.block_size ? Math.min(request.block_size, request.max_new_tokens) : gaps);
    const values = [...[1, 2, 4, 8, 16, 32].filter((steps) => steps < masks), Math.max(1, masks)];
    const denoise = { ...request, pins: this.#kept(), steps: 1, seed: this.form.nextSeed() };
    return { kind: "compare", runs: { denoise }, sweep: { field: "steps", values } };
  }

  /** @param {Request} request */
  toolFor({ kind, sweep }) {
    if (kind === "compare") return sweep ? "quality" : "policies";
    return undefined;
  }

  /** @param {Request} request @param {Request} whole */
  write(request, whole) {
    const source = request.kind === "continue" ? "continue" : request.text == null ? "gap" : "gaps";
    const fields = Object.fromEntries([...SHARED, ...OWN[source], "model"].map((name) => [name, request[name]]));
    const compared = this.toolFor(whole) === "policies" && Object.values(whole.runs).flatMap((run) => run.policy ?? []);
    this.form.write({
      ...fields,
      ...(whole.sweep?.field === "steps" && { steps: null }),
      ...(compared && { policies: [...new Set(compared)] }),
      source,
      seed: String(request.seed),
      [source === "continue" ? "continue_allow_eos" : "allow_eos"]: request.allow_eos,
    });
  }
}
