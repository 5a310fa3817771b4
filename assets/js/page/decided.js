// @ts-check
// The card under the inspector that answers "Where was the answer decided?". It is there only once that has been asked.

import { button, fill, h } from "../dom.js";
import { DECIDED } from "../views/decided.js";
import { sequencesOf } from "../views/tokens.js";
import { stepRequest } from "./branches.js";
import { same } from "./form.js";
import { Panel } from "./panel.js";

/** @import { Request, Trace } from "./state/state.js" */
/**
 * @typedef {object} Replies What the card needs from its tab.
 * @property {() => Trace[]} onShow The runs whose tokens the inspector can show.
 * @property {(trace: Trace, sequence: number, step: number) => unknown} select
 * @property {(request: Request) => Promise<unknown>} write Runs a `sample` request in the main panel.
 */

const ANSWERS = {
  last_number: "the last number",
  first_word: "the first word",
  first_line: "the first line",
  whole: "the whole text",
};
const CONTINUATIONS = [150, 300, 600];

export class DecidedPanel extends Panel {
  /** The tab puts this under its inspector. */
  place = h("div");
  /** @type {Request | null} The newest question, which has no trace if it was refused. */
  #newest = null;
  #answer = h("select", { onchange: () => this.#again() });
  #continuations = h("select", { onchange: () => this.#again() });
  #resume = button("Ask again", () => this.#again());
  #card;

  /** @param {import("./tab.js").Tab} tab @param {Replies} replies */
  constructor(tab, replies) {
    super(tab, "decided", {
      actions: { open: (/** @type {number} */ step) => this.#open(step) },
      moved: (request) => !this.#find(request),
      outdated: () => "This is about a reply that is not on show above.",
    });
    this.replies = replies;
    tab.panels.decided = this;
    const controls = h(
      ".tools",
      h("label", "The answer is ", this.#answer),
      h("label", "Continuations ", this.#continuations),
      this.#resume,
    );
    const close = button("Close", () => this.#close(), { class: ["quiet"] });
    this.#card = h(
      "section.decider",
      { "aria-label": DECIDED },
      h("header", h("h3", DECIDED), close),
      controls,
      this.node,
    );
  }

  /** @returns {Request | undefined} What the card is about. */
  get #question() {
    const refused = this.top.querySelector(".problem .error") ? this.#newest : null;
    return this.state.asked?.request ?? refused ?? this.trace?.request;
  }

  /** The inspector's button. @param {Trace} trace @param {number} sequence @param {number[]} ids */
  async ask(trace, sequence, ids) {
    const { sequence: _, ...shared } = stepRequest(trace.request, { trace, sequence, ids });
    const { stop, max_new_tokens } = trace.request;
    // A stepped text's length is only how far it has got, and not the visitor's limit.
    const limit = Math.max(max_new_tokens, (this.tab.state.stepping && this.tab.values.max_new_tokens) || 0);
    const { answer = "last_number", continuations = 300 } = this.#question ?? {};
    const running = this.#run({ ...shared, kind: "decided", stop, max_new_tokens: limit, answer, continuations });
    this.#card.scrollIntoView({ block: "nearest" });
    await running;
  }

  #again() {
    return this.#run({ ...this.#question, answer: this.#answer.value, continuations: +this.#continuations.value });
  }

  /** The card grows with its first chart, and is then brought into view once. @param {Request} request */
  #run(request) {
    this.#newest = request;
    const onStart = () => requestAnimationFrame(() => this.#card.scrollIntoView({ block: "nearest" }));
    return this.run(request, { onStart });
  }

  #close() {
    if (this.trace) this.tab.remember("closing a chart");
    this.clear();
    this.draw();
  }

  /** The tab calls this after every change. */
  mark() {
    super.mark();
    const question = this.#question;
    if (!question) return void fill(this.place);
    if (!this.place.firstChild) fill(this.place, this.#card);
    const sizes = [...new Set([...CONTINUATIONS, question.continuations])].sort((a, b) => a - b);
    offer(this.#answer, Object.entries(ANSWERS), question.answer);
    offer(
      this.#continuations,
      sizes.map((size) => [String(size), String(size)]),
      String(question.continuations),
    );
    this.#resume.hidden = this.busy || this.trace?.complete !== false;
  }

  /** Where the reply of a request is on show, if it is. @param {Request} request */
  #find(request) {
    for (const trace of this.replies.onShow()) {
      if (!["model", "table", "prompt", "messages"].every((key) => same(trace.request[key], request[key]))) continue;
      /** @type {number[]} */
      const ids = request.generated;
      const sequence = sequencesOf(trace).findIndex((steps) =>
        ids.every((id, at) => steps[at]?.choice.token.id === id),
      );
      if (sequence >= 0) return { trace, sequence };
    }
    return null;
  }

  /** A reply that came in a link or a file is written again first, with its tokens forced. @param {number} step */
  async #open(step) {
    const { request } = /** @type {Trace} */ (this.trace);
    const { generated, answer, continuations, ...shared } = request;
    if (!this.#find(request)) await this.replies.write({ ...shared, kind: "sample", force: { ...generated } });
    const found = this.#find(request);
    if (found) await this.replies.select(found.trace, found.sequence, step);
    else this.tab.panel.top.scrollIntoView({ block: "nearest" }); // which says why not
  }
}

/** @type {(select: HTMLSelectElement, choices: string[][], value: string) => void} Leaves an open menu as it is. */
function offer(select, choices, value) {
  const values = choices.map(([choice]) => choice);
  if (
    !same(
      [...select.options].map((option) => option.value),
      values,
    )
  )
    fill(
      select,
      choices.map(([choice, label]) => h("option", { value: choice }, label)),
    );
  if (select.value !== value) select.value = value;
}
