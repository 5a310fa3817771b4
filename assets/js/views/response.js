// @ts-check
// Another server's response: the suspects first, then its tinted text, and the inspector on one token.

import { button, fill, h, help, keepInView, markOnly, roving, tabStop } from "../dom.js";
import { percent, quoted, tail } from "../format.js";
import { ListedInspector } from "./listed.js";
import { legend, markLoop, numberedList, partial, pickableToken, textList, tint } from "./tokens.js";

/** @import { ResponseStep, ResponseTrace } from "#trace" */
/** @import { Actions, Live } from "./types.js" */

const CUT_OFF = ["length", "limit", "max_output_tokens"];
const PROMPT_SHOWN = 300; // characters

export class ResponseView {
  node = h(".view");
  /** @type {ResponseStep[][]} */
  #replies = [];
  /** @type {HTMLElement[][]} */
  #spans = [];
  #selected = { sequence: 0, step: 0 };

  /** @param {Live<ResponseTrace>} trace @param {Actions} actions */
  constructor(trace, actions = {}) {
    this.trace = trace;
    this.inspector = new ListedInspector(trace.request, { ...actions, apply: this.#apply.bind(this) });
    this.update();
  }

  update() {
    const { steps, outputs, request } = this.trace;
    if (!outputs.length || !steps.length) return;
    const several = outputs.length > 1;
    this.#replies = outputs.map((_, sequence) => steps.filter((step) => step.sequence === sequence));
    this.#spans = this.#replies.map((reply) => reply.map((step) => this.#token(step)));
    const suspects = outputs.flatMap((output, sequence) => output.suspects.map((it) => ({ ...it, sequence })));
    const entries = suspects.map(({ sequence, step, why }) => {
      const label = [several && `Reply ${sequence + 1}: `, why];
      return button(label, () => this.choose(sequence, step), { class: ["link"] });
    });
    const texts = outputs.map(({ finish_reason, loop }, sequence) => {
      const ending = CUT_OFF.includes(finish_reason ?? "") && h("span.badge", "cut off");
      const spans = this.#spans[sequence];
      const text = roving(h("span.sequence", spans, markLoop(spans, loop), ending));
      tabStop(text);
      return text;
    });
    fill(
      this.node,
      h(
        "section.card.suspects",
        h("h3", "Suspects"),
        help(
          suspects.length
            ? "These tokens were picked although another was likelier. The biggest upset is first."
            : "None. No drawn token is known to have beaten a likelier one.",
        ),
        suspects.length > 0 && numberedList(entries),
      ),
      h(
        "section.card",
        h(
          ".text.story.reported",
          request.prompt && h("span.around", tail(request.prompt, PROMPT_SHOWN)),
          textList(texts),
        ),
        h(".underline", legend("the probability that the server reported"), help("Click a token to see why.")),
      ),
      this.inspector.dock.node,
    );
    const { sequence, step } = suspects[0] ?? steps.reduce((a, b) => ((b.p ?? 1) < (a.p ?? 1) ? b : a));
    this.#select(sequence, step);
  }

  /** @param {ResponseStep} step */
  #token({ sequence, step, token, text, p }) {
    const title = `${quoted(token)}: ${p == null ? "unknown" : percent(p)}`;
    const looks = p == null ? { class: ["hatched"] } : tint(p, partial(token, text));
    return pickableToken(step, () => this.choose(sequence, step), title, looks, text);
  }

  /** @param {number} sequence @param {number} step */
  choose(sequence, step) {
    this.#select(sequence, step);
    this.inspector.dock.reveal();
  }

  /** @type {import("./prevention.js").Apply} The knob is another server's, so the cut can only be shown. */
  #apply(knob, setting, also) {
    const { sequence, step } = this.#selected;
    const removed = [step, ...also].map((at) => this.#spans[sequence][at]);
    markOnly(this.node, "impossible", removed);
    const send = h("code", `"${knob}": ${setting}`);
    return h(
      "p",
      "What it surely removes is now struck through in the text. To use it, send ",
      send,
      " to your server.",
    );
  }

  /** @param {number} sequence @param {number} step */
  #select(sequence, step) {
    this.#selected = { sequence, step };
    markOnly(this.node, "impossible", []);
    const span = this.#spans[sequence][step];
    markOnly(this.node, "selected", [span]);
    keepInView(/** @type {Element} */ (span.closest(".story")), span);
    this.inspector.show(this.#replies[sequence], step);
  }
}
