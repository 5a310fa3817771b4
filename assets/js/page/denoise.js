// The Denoise tab.

import { help } from "../dom.js";
import { differ } from "./form.js";
import { Panel } from "./panel.js";
import { Tab } from "./tab.js";

const SHARED = ["steps", "policy", "temperature", "top_k", "threshold"];
const OWN = {
  gap: ["prefix", "missing_tokens", "suffix"],
  gaps: ["text"],
  continue: ["prompt", "max_new_tokens", "block_size", "window"],
};
const CAVEAT =
  "The default, ModernBERT, is a masked model used as a denoiser. It was not trained as a diffusion model, and is best at gaps of up to about 14 tokens.";

export class DenoiseTab extends Tab {
  constructor(form, config) {
    super(form, config);
    const actions = {
      resume: (pins) => (form.roll(), this.#again({ pins, seed: this.values.seed.trim() })),
      recheck: () => this.#again({ check_clashes: true }, ".clashes"),
    };
    this.panel = new Panel(this, { actions });
    this.slots = { main: this.panel.node, caveat: help(CAVEAT) };
    this.tool("policies");
    this.tool("quality");
    this.tools.compare = this.tools.policies;
  }

  modes() {
    return [this.values.source, this.values.policy];
  }

  movedSince(request) {
    return differ(this.#fields(), request);
  }

  #fields() {
    const { source, model, allow_eos, continue_allow_eos } = this.values;
    const fields = Object.fromEntries([...SHARED, ...OWN[source]].map((name) => [name, this.form.number(name)]));
    const task =
      source === "continue" ? { kind: "continue", allow_eos: continue_allow_eos } : { kind: "infill", allow_eos };
    return { ...task, model: model || null, ...fields };
  }

  #request() {
    this.form.roll();
    return { ...this.#fields(), seed: this.values.seed.trim() };
  }

  run() {
    return this.panel.run(this.#request());
  }

  async #again(changes, part = ".story") {
    const trace = await this.panel.run({ ...this.panel.trace.request, ...changes });
    (trace ? this.panel.node.querySelector(part) : this.panel.top).scrollIntoView({ block: "nearest" });
  }

  compare() {
    if (!this.values.policies.length) throw new Error("Policies: tick at least one.");
    const request = this.#request();
    const runs = Object.fromEntries(
      this.values.policies.map((policy) => [policy.replaceAll("_", " "), { ...request, policy }]),
    );
    return this.tools.policies.run({ kind: "compare", runs });
  }

  /** Doubling up to one step for each mask: more steps than masks would change nothing. */
  quality() {
    const request = this.#request();
    const gaps = [...(request.text ?? "").matchAll(/\[gap[ :=]*(\d*) *\]/gi)].reduce(
      (total, [, size]) => total + Number(size || 3),
      0,
    );
    const masks =
      request.missing_tokens ?? (request.block_size ? Math.min(request.block_size, request.max_new_tokens) : gaps);
    const values = [...[1, 2, 4, 8, 16, 32].filter((steps) => steps < masks), Math.max(1, masks)];
    return this.tools.quality.run({ kind: "compare", runs: { denoise: request }, sweep: { field: "steps", values } });
  }

  toolFor({ kind, sweep }) {
    return kind === "compare" && (sweep ? "quality" : "policies");
  }

  write(request) {
    const source = request.kind === "continue" ? "continue" : request.text == null ? "gap" : "gaps";
    const fields = Object.fromEntries([...SHARED, ...OWN[source], "model"].map((name) => [name, request[name]]));
    this.form.write({
      ...fields,
      source,
      seed: String(request.seed),
      [source === "continue" ? "continue_allow_eos" : "allow_eos"]: request.allow_eos,
    });
  }
}
