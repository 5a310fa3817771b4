// The Chat tab: a conversation with the inspector beside it, ranking answers, and measuring a pasted text.

import { h } from "../dom.js";
import { Inspector, stepTarget } from "../views/inspector.js";
import { Timeline } from "../views/timeline.js";
import { sequencesOf } from "../views/tokens.js";
import { Branches, askAbout, forcing } from "./branches.js";
import { Conversation, contentOf, ranked } from "./conversation.js";
import { Knobs, spacedAfter } from "./knobs.js";
import { Panel } from "./panel.js";
import { Tab } from "./tab.js";
import { Upload } from "./upload.js";

export class ChatTab extends Tab {
  turns = [];
  #focus = null;
  /** The turns before the reply that is about to start. Without them, they are read from its request. */
  #before = null;

  constructor(form, config) {
    super(form, config);
    this.knobs = new Knobs(form, config, () => this.changed(["order"]));
    this.inspector = new Inspector();
    this.timeline = new Timeline((step) => this.#focus && this.#select(this.#focus.turn, this.#focus.sequence, step));
    this.branches = new Branches((branch) => this.#reopen(branch));
    this.conversation = new Conversation({
      select: (...place) => this.#select(...place),
      edit: (turn, text) => this.#edit(turn, text).catch((error) => this.panel.report(error)),
      choose: (turn, sequence) => this.#choose(turn, sequence),
    });
    this.panel = new Panel(this, {
      display: (trace) => this.#display(trace),
      branches: () => this.branches.all.map(({ request }) => request),
    });
    this.panel.outdated.textContent =
      "The knobs have moved. This reply and its branches keep the earlier ones: Retry uses the new.";
    this.panel.top.append(this.branches.node);
    this.side = h(".view", this.timeline.node, this.inspector.card, this.inspector.depth);
    this.inspector.depth.prepend(this.timeline.stops);
    this.upload = new Upload(config, (error) => this.tools.rank.report(error));
    this.slots = { main: this.panel.node, inspector: this.side, order: this.knobs.node, upload: this.upload.node };
    this.tool("rank");
    this.tool("text", { actions: { ask: askAbout } });
    this.tool("overlay");
    this.tools.read = this.tools.text;
  }

  movedSince(request) {
    return this.knobs.movedSince(request);
  }

  modes() {
    return [];
  }

  #messages(turns) {
    const { system } = this.values;
    return [
      ...(system.trim() ? [{ role: "system", content: system }] : []),
      ...turns.map((turn) => ({ role: turn.role, content: contentOf(turn) })),
    ];
  }

  /** The turns so far. The recorded example is not part of the visitor's own conversation. */
  get #own() {
    return this.turns.some((turn) => turn.trace === this.example) ? [] : this.turns;
  }

  #answer(before, { request, onStart, recall } = {}) {
    if (!request) this.form.roll();
    request ??= {
      kind: "sample",
      model: this.values.model || null,
      messages: this.#messages(before),
      n: this.form.number("n"),
      ...this.knobs.fields(),
      ...this.knobs.limits(),
    };
    const begin = () => {
      if (this.turns.some((turn, index) => turn !== before[index])) this.#keep();
      this.#before = before;
      onStart?.();
    };
    return this.panel.run(request, { recall, onStart: begin });
  }

  #keep() {
    const trace = this.#own.findLast((turn) => turn.trace?.steps.length)?.trace;
    if (trace) this.branches.keep({ trace, turns: this.turns });
  }

  send() {
    const { message } = this.values;
    if (!message.trim()) throw new Error("Type a message first.");
    if (this.panel.busy) throw new Error("The model is still writing. Wait for it, or press Stop.", { cause: "busy" });
    const onStart = () => this.values.message === message && this.form.write({ message: "" });
    return this.#answer([...this.#own, { role: "user", content: message }], { onStart });
  }

  retry() {
    const asked = this.turns.findLastIndex(({ role }) => role === "user");
    if (asked < 0) throw new Error("There is nothing to retry yet. Type a message first.");
    return this.#answer(this.turns.slice(0, asked + 1));
  }

  clear() {
    this.#replace([]);
  }

  /** Show turns that end with no run, and so with no token to inspect. */
  #replace(turns) {
    this.#keep();
    this.panel.clear();
    this.conversation.draw((this.turns = turns));
    this.#deselect();
  }

  #deselect() {
    this.conversation.deselect();
    this.side.classList.add("past");
  }

  /** Resolves to true once the edit has been taken. */
  async #edit(turn, content) {
    const edited = [...this.turns.slice(0, this.turns.indexOf(turn)), { role: turn.role, content }];
    if (turn.role === "user") return Boolean(await this.#answer(edited));
    this.#replace(edited);
    return true;
  }

  #choose(turn, sequence) {
    if (turn !== this.turns.at(-1)) this.#keep();
    turn.sequence = sequence;
    this.conversation.draw((this.turns = this.turns.slice(0, this.turns.indexOf(turn) + 1)));
    this.#select(turn, sequence, 0);
  }

  #force(turn, place, tokens) {
    const { request } = turn.trace;
    const max_new_tokens = Math.max(request.max_new_tokens, place.ids.length + tokens.length);
    const branch = { ...request, n: 1, max_new_tokens, force: forcing(place, tokens, true) };
    const at = this.turns.indexOf(turn);
    return this.#answer(at < 0 ? turnsOf(request) : this.turns.slice(0, at), { request: branch, recall: true });
  }

  #reopen({ request, trace, turns }) {
    this.#keep();
    if (!trace) return this.panel.run(request, { recall: true });
    this.panel.show(trace);
    this.conversation.draw((this.turns = turns));
    const last = turns.findLast((turn) => turn.trace === trace);
    return this.#select(last, last.sequence, 0);
  }

  #display(trace) {
    const turn = { role: "assistant", trace, sequence: 0 };
    this.turns = [...(this.#before ?? turnsOf(trace.request)), turn];
    this.#before = this.#focus = null;
    const update = () => {
      if (trace.outputs.length > 1 && !turn.ranked) [turn.ranked, turn.sequence] = [true, ranked(trace)[0].sequence];
      this.conversation.draw(this.turns);
      const steps = sequencesOf(trace)[turn.sequence];
      if (this.#focus && !this.#focus.following) return this.#inspect();
      // Follow the newest token, then rest on the one that the model was least sure of.
      const unlikeliest = () =>
        steps.reduce((worst, step) => (step.choice.token.p < worst.choice.token.p ? step : worst)).step;
      if (!steps.length) return trace.running || this.#deselect();
      return this.#select(turn, turn.sequence, trace.running ? steps.length - 1 : unlikeliest(), true);
    };
    update();
    return { node: this.conversation.node, update };
  }

  #select(turn, sequence, step, following = false) {
    this.#focus = { turn, sequence, step, following };
    this.conversation.select(turn, sequence, step);
    this.side.classList.remove("past");
    this.#inspect();
  }

  #inspect() {
    const { turn, sequence, step, following } = this.#focus;
    const steps = sequencesOf(turn.trace)[sequence];
    this.timeline.show(steps, step, turn.trace.outputs[sequence]?.loop);
    if (steps[step].choice === this.inspected && !following) return;
    this.inspected = following ? null : steps[step].choice;
    const actions = { ask: askAbout, force: (place, tokens) => this.#force(turn, place, tokens) };
    const point = (places) => this.conversation.point(turn, sequence, places);
    this.inspector.show({
      ...stepTarget(turn.trace, steps, sequence, step, actions),
      point,
      passing: following && turn.trace.running,
    });
  }

  rank() {
    const { rank_question: question, temperature_on, model } = this.values;
    const own = this.#own;
    const turns = question.trim()
      ? [...own, { role: "user", content: question }]
      : own.slice(0, own.findLastIndex(({ role }) => role === "user") + 1);
    if (!turns.length && !this.upload.contexts)
      throw new Error("Question is empty: type one, or send a message first.");
    const contexts = this.upload.contexts ?? { conversations: [this.#messages(turns)] };
    // After a plain prompt, a word needs its space.
    const bare = contexts.prompts?.every((prompt) => /\S$/.test(prompt));
    const candidates = this.form.lines("candidates").map((text) => (bare ? spacedAfter(".", text) : text));
    return this.tools.rank.run({
      kind: "score",
      model: model || null,
      ...contexts,
      candidates,
      temperature: this.form.number("rank_temperature"),
      temperature_on,
    });
  }

  #pasted() {
    const { text_prompt: prompt, text, model } = this.values;
    return { kind: "text", model: model || null, prompt, text: spacedAfter(prompt, text), ...this.knobs.fields() };
  }

  read() {
    return this.tools.text.run(this.#pasted());
  }

  async overlay() {
    const mine = this.#pasted();
    const measured = await this.read();
    if (!measured?.complete) return;
    this.form.roll();
    const same = {
      model: mine.model,
      prompt: mine.prompt,
      max_new_tokens: Math.min(measured.steps.length, this.config.maxBeamTokens),
    };
    const runs = {
      "your text": mine,
      greedy: { kind: "sample", preset: "greedy", ...same },
      beam: { kind: "beam", ...same },
      sampled: { kind: "sample", ...same, ...this.knobs.fields() },
    };
    await this.tools.overlay.run({ kind: "compare", runs });
  }

  /** A link, a lesson or a file takes the conversation's place, so that is kept. */
  restore(request, options) {
    if (request.kind === "sample") this.#keep();
    return super.restore(request, options);
  }

  toolFor({ kind }) {
    return { score: "rank", text: "text", compare: "overlay" }[kind];
  }

  write(request) {
    const { kind, messages, prompts, conversations, model } = request;
    if (kind === "score") {
      const single = conversations?.length === 1 && conversations[0].length === 1;
      this.upload.hold(single ? null : { prompts, conversations }, "From the run");
      const { temperature: rank_temperature, temperature_on } = request;
      this.form.write({
        model,
        rank_temperature,
        temperature_on,
        candidates: request.candidates.join("\n"),
        rank_question: single ? conversations[0][0].content : null,
      });
    }
    if (kind === "text") this.form.write({ text_prompt: request.prompt ?? "", text: request.text });
    if (kind === "sample")
      this.form.write({ n: request.n, system: messages?.[0].role === "system" ? messages[0].content : "" });
    if (request.order) this.knobs.restore(request);
  }
}

const turnsOf = ({ messages }) => messages.filter(({ role }) => role !== "system").map((message) => ({ ...message }));
