// The conversation on the Chat tab. A turn is { role, content }, and a reply also has its trace and chosen sequence.

import { button, fill, fold, h, help, scrollWithin } from "../dom.js";
import { count, decimal, sum } from "../format.js";
import { TokenText, legend, promptTokens, sequencesOf } from "../views/tokens.js";

export function contentOf({ trace, sequence, content }) {
  return trace
    ? sequencesOf(trace)
        [sequence].map(({ text }) => text)
        .join("")
    : content;
}

/** Equal answers are counted once, and the likeliest comes first. */
export function ranked({ outputs }) {
  const groups = Map.groupBy(
    outputs.map(({ text, logprobs }, sequence) => ({ text, sequence, logprob: sum(logprobs) })),
    ({ text }) => text,
  );
  const best = (group) => ({ ...group.reduce((a, b) => (b.logprob > a.logprob ? b : a)), times: group.length });
  return [...groups.values()].map(best).sort((a, b) => b.logprob - a.logprob);
}

export class Conversation {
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

  /** `on` has select(turn, sequence, step), edit(turn, text) and choose(turn, sequence). */
  constructor(on) {
    this.on = on;
    this.#fold.addEventListener("toggle", () => this.#drawPrompt());
  }

  draw(turns) {
    const nodes = turns.map((turn) => this.#part(turn).node);
    const following = this.#log.scrollHeight - this.#log.scrollTop - this.#log.clientHeight < 60;
    const changed =
      nodes.length !== this.#log.children.length || nodes.some((node, index) => node !== this.#log.children[index]);
    if (changed) fill(this.#log, nodes.length ? nodes : help("Type a message below to start."));
    for (const turn of turns) if (turn.trace) this.#grow(turn);
    if (!changed && !following) return;
    if (turns.at(-1)?.trace?.request.n > 1)
      scrollWithin(this.#log, nodes.at(-1)); // the best reply comes first
    else this.#log.scrollTop = this.#log.scrollHeight;
  }

  select(turn, sequence, step) {
    for (const span of this.#log.querySelectorAll(".token.selected")) span.classList.remove("selected");
    this.#part(turn).texts[sequence].select(step);
    if (this.trace !== turn.trace) ((this.trace = turn.trace), this.#drawPrompt());
  }

  deselect() {
    this.#log.querySelector(".token.selected")?.classList.remove("selected");
    this.trace = null;
    this.#drawPrompt();
  }

  point(turn, sequence, places) {
    for (const span of this.node.querySelectorAll(".cause")) span.classList.remove("cause");
    const size = turn.trace.prompt.length;
    for (const place of places)
      (place < size
        ? this.#prompt.children[place]
        : this.#part(turn).texts[sequence].spans()[place - size]
      )?.classList.add("cause");
  }

  #drawPrompt() {
    fill(this.#prompt, this.#fold.open && this.trace && promptTokens(this.trace.prompt));
  }

  #part(turn) {
    if (!this.#parts.has(turn)) {
      const texts = turn.trace
        ? sequencesOf(turn.trace).map(
            (_, sequence) => new TokenText(turn.trace, (step) => this.on.select(turn, sequence, step)),
          )
        : [];
      const body = h(
        ".text",
        texts.length > 1
          ? h(
              "ol.sequences",
              texts.map(({ node }) => h("li", node)),
            )
          : (texts[0]?.node ?? turn.content),
      );
      const who = turn.role === "user" ? "You" : "Model";
      const edit = button("Edit", () => this.#edit(turn, body), {
        class: ["quiet"],
        "aria-label": `Edit this turn (${who})`,
      });
      this.#parts.set(turn, { texts, body, node: h(`.turn.${turn.role}`, h("header", h("strong", who), edit), body) });
    }
    return this.#parts.get(turn);
  }

  #grow(turn) {
    const { trace } = turn;
    const part = this.#part(turn);
    sequencesOf(trace).forEach((steps, sequence) => part.texts[sequence].update(steps, trace.outputs[sequence]));
    if (trace.outputs.length < 2 || part.chosen === turn.sequence) return;
    part.chosen = turn.sequence;
    const reply = ({ sequence, logprob, times }) => {
      const chosen = trace.outputs[sequence].text === trace.outputs[turn.sequence].text;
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

  #edit(turn, body) {
    if (body.hidden) return;
    const box = h("textarea.text", { rows: 3, value: contentOf(turn), "aria-label": "The text of this turn" });
    const close = () => (editor.remove(), (body.hidden = false));
    const save = async () => (await this.on.edit(turn, box.value)) && close();
    const editor = h(
      ".editor",
      box,
      h(".tools", button(turn.role === "user" ? "Save and send" : "Save", save), button("Cancel", close)),
    );
    body.hidden = true;
    body.after(editor);
    box.focus();
  }
}
