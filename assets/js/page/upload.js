// An uploaded file of questions to rank answers for.

import { button, fill, h, help } from "../dom.js";
import { count } from "../format.js";
import { encoded, errand } from "./server.js";
import { filePicker } from "./share.js";

const FORMATS = "A JSONL file with a conversation on each line, or a CSV with a “question” or “prompt” column.";

export class Upload {
  #state = h("span.tools", { role: "status" });

  constructor(config, report) {
    const take = async (file) => {
      report(null);
      this.hold((await errand("contexts", await encoded(file))).contexts, file.name);
    };
    const picker = filePicker("Or upload many questions", ".jsonl,.json,.csv,.tsv,.txt", config, take, report);
    this.node = h(".upload", picker, this.#state);
    this.hold(null);
  }

  /** `contexts` has the `prompts` or the `conversations` of a `score` request. */
  hold(contexts, name) {
    this.contexts = contexts;
    if (!contexts) return fill(this.#state, help(FORMATS));
    const size = count((contexts.prompts ?? contexts.conversations).length, "context");
    return fill(
      this.#state,
      `${name}: ${size}, used in place of the question.`,
      button("Remove", () => this.hold(null)),
    );
  }
}
