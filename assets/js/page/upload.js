// @ts-check
// An uploaded file of questions to rank answers for.

import { button, fill, h, help } from "../dom.js";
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
    /** @param {File} file */
    const take = async (file) => {
      checkSize(file, tab.config.uploadBytes);
      report(null);
      const { contexts, notice } = await callServer("contexts", await encoded(file));
      if (tab.state.upload) tab.remember("uploading other questions");
      this.hold({ name: file.name, contexts, ...(notice && { reading: { notice } }) });
    };
    const picker = filePicker("Or upload many questions", ".jsonl,.json,.csv,.tsv,.txt", take, report);
    this.node = h("div", h(".upload", picker, this.#status), this.#reading);
  }

  /** @param {Uploaded | null} upload */
  hold(upload) {
    this.tab.state.upload = upload;
    this.draw();
    this.tab.touch();
  }

  draw() {
    const { upload } = this.tab.state;
    const notice = upload?.reading?.notice;
    fill(this.#reading, notice && h(".notice", `${notice} If that is wrong, save the file as UTF-8.`));
    if (!upload) return fill(this.#status, help(FORMATS));
    const size = count((upload.contexts.prompts ?? upload.contexts.conversations).length, "context");
    const remove = () => (this.tab.remember("removing the uploaded questions"), this.hold(null));
    return fill(this.#status, `${upload.name}: ${size}, used in place of the question.`, button("Remove", remove));
  }
}
