// @ts-check
// An uploaded file of questions to rank answers for.

import { button, fill, h, help, refill } from "../dom.js";
import { count } from "../format.js";
import { checkSize, filePicker } from "./files.js";
import { encoded, callServer } from "./server.js";

/** @import { Uploaded } from "./state/state.js" */

const FORMATS = "A JSONL file with a conversation on each line, or a CSV with a “question” or “prompt” column.";

export class Upload {
  #status = h("span.tools", { role: "status" });
  #reading = h("div");

  /** @param {import("./tab.js").Tab} tab @param {(error: unknown) => void} report */
  constructor(tab, report) {
    this.tab = tab;
    this.report = report;
    /** @param {File} file */
    const take = async (file) => {
      checkSize(file, tab.config.uploadBytes);
      await this.#read(file.name, await encoded(file));
    };
    const picker = filePicker("Or upload many questions", ".jsonl,.json,.csv,.tsv,.txt", take, report);
    this.node = h("div", h(".upload", picker, this.#status), this.#reading);
  }

  /** @type {(name: string, original: object, encoding?: string) => Promise<void>} Without `encoding`, it is guessed. */
  async #read(name, original, encoding) {
    this.report(null);
    const { contexts, reading } = await callServer("contexts", { ...original, encoding });
    if (this.tab.state.upload && !encoding) this.tab.remember("uploading other questions");
    this.hold({ name, contexts, ...(reading && { reading, original }) });
  }

  /** @param {Uploaded | null} upload */
  hold(upload) {
    this.tab.state.upload = upload;
    this.draw();
    this.tab.touch();
  }

  draw() {
    const { upload } = this.tab.state;
    refill(this.#reading, upload && this.#encodings(upload));
    if (!upload) return fill(this.#status, help(FORMATS));
    const size = count((upload.contexts.prompts ?? upload.contexts.conversations).length, "context");
    const remove = () => (this.tab.remember("removing the uploaded questions"), this.hold(null));
    return fill(this.#status, `${upload.name}: ${size}, used in place of the question.`, button("Remove", remove));
  }

  /** @param {Uploaded} upload */
  #encodings({ name, reading, original }) {
    if (!reading || !original) return null;
    const options = Object.entries(reading.menu).map(([value, label]) =>
      h("option", { value, selected: value === reading.encoding }, label),
    );
    const onchange = () => this.#read(name, original, menu.value).catch((error) => (this.draw(), this.report(error)));
    const menu = h("select.text", { onchange, "data-key": "encoding" }, options);
    return h(".notice", h("p", reading.notice), h("label.line", "If that looks wrong, read it as", menu));
  }
}
