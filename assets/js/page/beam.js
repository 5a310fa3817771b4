// The Beam tab.

import { differ } from "./form.js";
import { promptFields, promptValues, spacedAfter } from "./knobs.js";
import { Panel } from "./panel.js";
import { Tab } from "./tab.js";

const RULES = [
  "beam_width",
  "max_new_tokens",
  "length_penalty",
  "no_repeat_ngram_size",
  "repetition_penalty",
  "early_stopping",
  "scoring",
];
const WIDTHS = [1, 2, 4, 8];

export class BeamTab extends Tab {
  constructor(form, config) {
    super(form, config);
    const actions = {
      whyNot: (text) => this.#whyNot(text),
      penalty: (length_penalty) => form.write({ length_penalty }),
    };
    this.panel = new Panel(this, { actions });
    this.slots = { main: this.panel.node };
    this.tool("widths");
  }

  #request() {
    return {
      kind: "beam",
      ...promptFields(this.values),
      ...Object.fromEntries(RULES.map((name) => [name, this.form.number(name)])),
    };
  }

  changed(keys) {
    super.changed(keys);
    if (keys.includes("length_penalty")) this.#rerank();
  }

  #rerank() {
    const { length_penalty } = this.values;
    if (Math.abs(length_penalty ?? Infinity) <= 10) this.panel.view?.rerank(length_penalty);
  }

  movedSince(request) {
    return differ({ ...this.#request(), length_penalty: null }, request);
  }

  run() {
    return this.panel.run(this.#request());
  }

  /** The question is about the search on show, whatever the controls say now. */
  async #whyNot(text) {
    const { request } = this.panel.trace;
    // People often type the whole sentence. A continuation that does repeat the prompt starts with its space.
    const rest = request.prompt && text.startsWith(request.prompt) ? text.slice(request.prompt.length) : "";
    const continuation = /^\s+\S/.test(rest) ? rest : text;
    const trace = await this.panel.run({
      ...request,
      why_not: request.table == null ? spacedAfter(request.prompt, continuation) : continuation,
    });
    this.#rerank();
    if (trace) this.panel.node.querySelector(".lookups").scrollIntoView({ block: "center" });
    else this.panel.top.scrollIntoView({ block: "center" });
  }

  widths() {
    const runs = Object.fromEntries(
      WIDTHS.map((width) => [`width ${width}`, { ...this.#request(), beam_width: width }]),
    );
    return this.tools.widths.run({ kind: "compare", runs });
  }

  toolFor({ kind }) {
    return kind === "compare" && "widths";
  }

  write(request, whole) {
    const rules = RULES.filter((name) => whole === request || name !== "beam_width");
    this.form.write({ ...promptValues(request), ...Object.fromEntries(rules.map((name) => [name, request[name]])) });
  }
}
