// @ts-check
// Open a response: what another server answered, pasted or from a file.

import { h } from "../../dom.js";
import { checkSize, filePicker } from "../files.js";
import { encoded, callServer, traceIn } from "../server.js";
import { Tool } from "./tool.js";

export class ResponseTool extends Tool {
  /** @param {import("../form.js").Form} form @param {import("../tab.js").Page} page */
  constructor(form, page) {
    super(form, page);
    this.addPanel("main", { actions: { reopen: this.#reopen.bind(this) } });
    /** @param {unknown} error */
    const report = (error) => this.panel.refuse(error);
    this.slots.file = h(
      ".tools",
      filePicker("Choose a file", "", (file) => this.#open(file, "Opened from a file"), report),
      h("span.help", "or drop one on the page"),
    );
  }

  /** The box is not what a result is judged by: it may have come from a file or a link. */
  draw() {}

  async run() {
    if (!this.values.response.trim()) throw new Error("The box is empty: paste a response into it, or choose a file.");
    return this.#open(new File([this.values.response], "The response"), "Pasted");
  }

  /** @param {object} fields What the server did. @param {import("#trace").ResponseStep} step The token on show. */
  async #reopen(fields, { sequence, step }) {
    const trace = await this.panel.run({ ...this.panel.trace?.request, ...fields });
    if (trace?.complete) this.panel.view.choose(sequence, step);
  }

  /** @param {File} file @param {string} origin */
  async #open(file, origin) {
    checkSize(file, this.config.uploadBytes);
    const trace = traceIn(await callServer("open_trace", await encoded(file)));
    if (trace.request.kind !== "response")
      throw new Error("This is a run that was saved here. Open it with “Open a file”, at the top of the page.");
    this.present("opening a response", trace, origin);
    return trace;
  }
}
