// @ts-check
// The conversation on the Chat tab.

import { button, fill, fold, h, help, markOnly, scrollWithin } from "../dom.js";
import { count, decimal, sum } from "../format.js";
import { TokenText, legend, promptTokens, sequencesOf, textList } from "../views/tokens.js";

/** @import { Trace, Turn } from "./state/state.js" */
/** @typedef {{text: string, sequence: number, logprob: number}} Reply */
/** @typedef {{texts: TokenText[], body: HTMLElement, node: HTMLElement, chosen?: number}} Part */
/**
 * @typedef {object} Handlers
 * @property {(turn: Turn, sequence: number, step: number) => void} select
 * @property {(turn: Turn, text: string) => Promise<unknown>} edit It may throw what the user should read.
 * @property {(turn: Turn, sequence: number) => void} choose
 * @property {(trace: any, sequence: number) => unknown} endLoop
 * @property {() => void} typed
 */

/** Equal answers are counted once, and the likeliest comes first. @param {Trace} trace */
export function ranked({ outputs }) {
  const groups = Map.groupBy(
    outputs.map(({ text, logprobs }, sequence) => ({ text, sequence, logprob: sum(logprobs) })),
    ({ text }) => text,
  );
  /** @param {Reply[]} group */
  const best = (group) => ({ ...group.reduce((a, b) => (b.logprob > a.logprob ? b : a)), times: group.length });
  return [...groups.values()].map(best).sort((a, b) => b.logprob - a.logprob);
}

export class Conversation {
  /** @type {Trace | null} The one whose prompt the fold shows. */
  trace = null;
  /** @type {WeakMap<Turn, Part>} */
  #parts = new WeakMap();
  #log = h(".log", { role: "group", tabindex: 0, "aria-label": "The conversation" });
  #prompt = h(".text");
  #fold = fold(
    "The exact prompt that the model read, as tokens",
    help("The chat template wraps your messages in these extra tokens."),
    this.#prompt,
  );
  node = h(
    "section.card.conversation",
    this.#log,
    h(".underline", legend(), help("Click a token to see why.")),
    this.#fold,
  );

  /** @param {Handlers} on */
  constructor(on) {
    this.on = on;
    this.#fold.addEventListener("toggle", () => this.#drawPrompt());
  }

  /** @param {Turn[]} turns */
  draw(turns) {
    const nodes = turns.map((turn) => this.#part(turn).node);
    const following = this.#log.scrollHeight - this.#log.scrollTop - this.#log.clientHeight < 60;
    const changed =
      nodes.length !== this.#log.children.length || nodes.some((node, index) => node !== this.#log.children[index]);
    if (changed) fill(this.#log, nodes.length ? nodes : help("Type a message below to start."));
    for (const turn of turns) if (turn.trace) this.#grow(turn, turn.trace);
    if (!changed && !following) return;
    if (turns.at(-1)?.trace?.request.n > 1)
      scrollWithin(this.#log, nodes[nodes.length - 1]); // the best reply comes first
    else this.#log.scrollTop = this.#log.scrollHeight;
  }

  /** @param {Turn} turn @param {number} sequence @param {number} step */
  select(turn, sequence, step) {
    markOnly(this.#log, "selected", []);
    this.#part(turn).texts[sequence].select(step);
    if (this.trace !== turn.trace) ((this.trace = turn.trace ?? null), this.#drawPrompt());
  }

  deselect() {
    markOnly(this.#log, "selected", []);
    this.trace = null;
    this.#drawPrompt();
  }

  /** @param {Turn} turn @param {number} sequence @param {number[]} places */
  point(turn, sequence, places) {
    const [size, written] = [turn.trace?.prompt.length ?? 0, this.#part(turn).texts[sequence].spans()];
    const causes = places.map((place) => (place < size ? this.#prompt.children[place] : written[place - size]));
    markOnly(this.node, "cause", causes);
  }

  #drawPrompt() {
    fill(this.#prompt, this.#fold.open && this.trace && promptTokens(this.trace.prompt));
  }

  /** @param {Turn} turn @returns {Part} */
  #part(turn) {
    if (!this.#parts.has(turn)) {
      const trace = /** @type {import("../views/types.js").SamplingTrace | undefined} */ (turn.trace);
      const texts = trace
        ? sequencesOf(trace).map(
            (_, at) =>
              new TokenText(
                trace,
                (step) => this.on.select(turn, at, step),
                () => this.on.endLoop(trace, at),
              ),
          )
        : [];
      const body = h(".text", textList(texts.map(({ node }) => node)) ?? turn.content);
      const who = turn.role === "user" ? "You" : "Model";
      const edit = button("Edit", () => this.#edit(turn, body)?.focus(), {
        class: ["quiet"],
        "aria-label": `Edit this turn (${who})`,
      });
      this.#parts.set(turn, { texts, body, node: h(`.turn.${turn.role}`, h("header", h("strong", who), edit), body) });
      if (turn.draft != null) this.#edit(turn, body);
    }
    return /** @type {Part} */ (this.#parts.get(turn));
  }

  /** @param {Turn} turn @param {Trace} trace */
  #grow(turn, trace) {
    const part = this.#part(turn);
    sequencesOf(trace).forEach((steps, sequence) => part.texts[sequence].update(steps, trace.outputs[sequence]));
    if (trace.outputs.length < 2 || part.chosen === turn.sequence) return;
    part.chosen = turn.sequence;
    /** @param {Reply & {times: number}} reply */
    const reply = ({ sequence, logprob, times }) => {
      const chosen = trace.outputs[sequence].text === trace.outputs[turn.sequence ?? 0].text;
      const use = chosen
        ? h("span.badge", "the chat goes on from this one")
        : button("Use this one", () => this.on.choose(turn, sequence));
      return h(
        "li",
        part.texts[sequence].node,
        h("p.help", `log-probability ${decimal(logprob, 1)} · written ${count(times, "time")} `, use),
      );
    };
    fill(
      part.body,
      help(`${count(trace.outputs.length, "reply", "replies")}, likeliest first.`),
      h("ol.sequences", ranked(trace).map(reply)),
    );
  }

  /** @param {Turn} turn @param {HTMLElement} body @returns {HTMLTextAreaElement | null} */
  #edit(turn, body) {
    if (body.hidden) return null;
    const oninput = () => ((turn.draft = box.value), this.on.typed());
    const box = h("textarea.text", {
      rows: 3,
      value: turn.draft ?? turn.content,
      "aria-label": "The text of this turn",
      oninput,
    });
    const problem = h("div", { role: "alert" });
    const close = () => (editor.remove(), (body.hidden = false), delete turn.draft, this.on.typed());
    const save = () =>
      this.on.edit(turn, box.value).then(
        (taken) => taken && close(),
        (error) => fill(problem, h("p.error", error.message)),
      );
    const tools = h(".tools", button(turn.role === "user" ? "Save and send" : "Save", save), button("Cancel", close));
    const editor = h(".editor", box, problem, tools);
    body.hidden = true;
    body.after(editor);
    return box;
  }
}
