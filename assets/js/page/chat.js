// @ts-check
// The Chat tab: a conversation with the inspector beside it.

import { h } from "../dom.js";
import { Inspector, stepTarget } from "../views/inspector.js";
import { Timeline } from "../views/timeline.js";
import { sequencesOf } from "../views/tokens.js";
import { Branches, askAbout, forcing, roomAfter, writtenIn } from "./branches.js";
import { Constraint } from "./constraint.js";
import { Conversation, ranked } from "./conversation.js";
import { DecidedPanel } from "./decided.js";
import { Knobs } from "./knobs.js";
import { preventing } from "./prevention.js";
import { EXAMPLE, copyOf } from "./state/state.js";
import { stageFile } from "./stages/file.js";
import { Tab } from "./tab.js";
import { LoopPanel } from "./unloop.js";

/** @import { Request, Trace, Turn } from "./state/state.js" */
/** @import { Place, Tokens } from "./branches.js" */

export class ChatTab extends Tab {
  inspector = new Inspector();
  /** @type {{turn: Turn, trace: Trace, sequence: number, step: number, following: boolean} | null} */
  #focus = null;
  /** @type {unknown} The choice that the inspector has been given. */
  #inspecting = null;
  /** @type {{sequence?: number, step?: number}} Where to look in the reply that is about to start. */
  #wanted = {};

  /** @param {import("./form.js").Form} form @param {import("./tab.js").Page} page */
  constructor(form, page) {
    super(form, page);
    this.knobs = new Knobs(this);
    this.constraint = new Constraint(this);
    this.timeline = new Timeline((step) => this.#focus && this.#select(this.#focus.turn, this.#focus.sequence, step));
    this.branches = new Branches(this, (branch) => this.#reopen(branch));
    this.loop = new LoopPanel(this);
    this.conversation = new Conversation({
      endLoop: (trace, sequence) => this.loop.search(trace, sequence),
      select: (...place) => (this.#select(...place), this.inspector.reveal()),
      edit: (turn, text) => this.#edit(turn, text),
      choose: (turn, sequence) => this.#choose(turn, sequence),
      typed: () => this.touch(),
    });
    this.addPanel("main", {
      display: (trace, replaced) => this.#display(trace, replaced),
      moved: (request) => this.#moved(request),
      outdated: (request) =>
        stageFile.savedSince(request)
          ? "The file of stages has changed since this reply. Retry uses the new version."
          : "The settings have changed. This reply and its branches keep the earlier ones: Retry uses the new.",
      branching: true,
    });
    this.panel.top.append(this.branches.node);
    this.decided = new DecidedPanel(this, {
      onShow: () => this.state.turns.flatMap(({ trace }) => trace ?? []),
      select: (trace, sequence, step) => {
        this.#select(/** @type {Turn} */ (this.state.turns.find((turn) => turn.trace === trace)), sequence, step);
        this.inspector.card.scrollIntoView({ block: "center" });
      },
      write: (request) => ((this.#wanted = {}), this.panel.run(request)),
    });
    this.side = h(".view", this.timeline.around(this.inspector));
    this.slots.inspector = h("div", this.side, this.decided.place);
  }

  /** @param {Request} request */
  #moved(request) {
    const thinking = this.thinking();
    const switched = thinking != null && thinking !== (this.#thinkingOf(request) ?? thinking);
    return switched || this.constraint.movedSince(request) || this.knobs.movedSince(request);
  }

  modes() {
    return this.thinking() == null ? [] : ["thinking"];
  }

  /** @returns {boolean | null} Where the switch stands, or null if the chosen model has none. */
  thinking() {
    return Object.hasOwn(this.config.thinking, this.values.model) ? this.values.thinking : null;
  }

  /** @param {Request} request @returns {boolean | undefined} Whether the request's model thinks, if it has a switch. */
  #thinkingOf({ model, thinking }) {
    return thinking ?? this.config.thinking[model ?? ""];
  }

  /** @param {Turn[]} turns */
  messages(turns) {
    const { system } = this.values;
    const all = system.trim() ? [{ role: "system", content: system }, ...turns] : turns;
    return all.map(({ role, content }) => ({ role, content }));
  }

  /** The turns so far. The recorded example is not part of the visitor's own conversation. */
  get own() {
    return this.panel.state.origin === EXAMPLE ? [] : this.state.turns;
  }

  /** @param {Turn[]} before @param {() => void} [onStart] */
  #answer(before, onStart) {
    this.form.roll();
    this.#wanted = {};
    const request = {
      kind: "sample",
      model: this.values.model || null,
      messages: this.messages(before),
      thinking: this.thinking(),
      n: this.form.number("n"),
      ...this.knobs.fields(),
      ...this.knobs.limits(),
      ...this.constraint.fields(),
    };
    return this.panel.run(request, { onStart });
  }

  send() {
    const { message } = this.values;
    if (!message.trim()) throw new Error("Type a message first.");
    if (this.panel.busy) throw new Error("The model is still writing. Wait for it, or press Stop.", { cause: "busy" });
    return this.#answer([...this.own, { role: "user", content: message }], () => {
      if (this.values.message === message) this.form.write({ message: "" });
    });
  }

  retry() {
    const { turns } = this.state;
    const asked = turns.findLastIndex(({ role }) => role === "user");
    if (asked < 0) throw new Error("There is nothing to retry yet. Type a message first.");
    return this.#answer(turns.slice(0, asked + 1));
  }

  clear() {
    if (this.own.length) this.#keep();
    this.#show([]);
  }

  /** Put the conversation among the earlier branches. */
  #keep(origin = this.panel.state.origin) {
    const { turns, system } = this.state;
    if (turns.length)
      this.branches.keep({ turns: copyOf(turns), system, origin, request: turns.at(-1)?.trace?.request });
  }

  /** Show turns that are already written. @param {Turn[]} turns @param {string} [origin] */
  #show(turns, origin) {
    const trace = turns.at(-1)?.trace;
    this.state.turns = turns;
    this.#wanted = {};
    this.loop.close();
    if (trace) this.panel.show(trace, origin);
    else this.panel.clear();
    this.draw();
  }

  draw() {
    this.branches.draw();
    if (this.panel.trace) return;
    this.panel.body.replaceChildren(this.conversation.node);
    this.conversation.draw(this.state.turns);
    this.#deselect();
  }

  #deselect() {
    this.#focus = null;
    this.conversation.deselect();
    this.side.classList.add("past");
  }

  /** Resolves to something true once the edit has been taken. @param {Turn} turn @param {string} content */
  async #edit(turn, content) {
    if (!content.trim()) throw new Error("A turn cannot be empty. Type something, or press Cancel.");
    const { turns } = this.state;
    const edited = [...turns.slice(0, turns.indexOf(turn)), { role: turn.role, content }];
    if (turn.role === "user") return this.#answer(edited, () => delete turn.draft);
    delete turn.draft;
    this.#keep();
    this.#show(edited);
    return true;
  }

  /** @param {Turn} turn @param {number} sequence */
  #choose(turn, sequence) {
    const { turns } = this.state;
    const last = turn === turns.at(-1);
    if (!last) this.#keep();
    Object.assign(turn, { sequence, content: writtenIn(/** @type {Trace} */ (turn.trace), sequence) });
    if (last) this.conversation.draw(turns);
    else this.#show(turns.slice(0, turns.indexOf(turn) + 1));
    this.#select(turn, sequence, 0);
    this.touch();
  }

  /** @param {Place} place @param {Tokens} tokens */
  #force(place, tokens) {
    const { request } = place.trace;
    const limit = Math.max(request.max_new_tokens, this.values.max_new_tokens ?? 0);
    const max_new_tokens = roomAfter(place.ids.length + tokens.length, limit, this.config.maxNewTokens);
    this.#wanted = { step: place.ids.length };
    return this.panel.run({ ...request, n: 1, max_new_tokens, force: forcing(place, tokens, true) }, { recall: true });
  }

  /** A branch goes on under its own system prompt. @param {import("./state/state.js").Branch} branch */
  #reopen({ request, turns, system = "", origin }) {
    if (this.own.length) this.#keep();
    if (turns) {
      this.form.write({ system: (this.state.system = system) });
      return this.#show(copyOf(turns), origin);
    }
    this.#wanted = {};
    this.form.write({ system: systemOf(/** @type {Request} */ (request)) });
    return this.panel.run(/** @type {Request} */ (request), { recall: true });
  }

  /**
   * The conversation is whatever the trace's request holds, and then its reply. Earlier turns that it repeats keep their
   * own traces. If any other turn would be lost, the earlier conversation becomes a branch.
   * @param {Trace} trace
   * @param {import("./state/state.js").Shown} replaced
   */
  #goOnWith(trace, replaced) {
    const { state } = this;
    this.loop.close();
    /** @type {Turn[]} */
    const said = trace.request.messages.filter((/** @type {Turn} */ { role }) => role !== "system");
    const parting = said.findIndex(
      ({ role, content }, at) => role !== state.turns[at]?.role || content !== state.turns[at].content,
    );
    const shared = parting < 0 ? said.length : parting;
    if (shared < state.turns.length && (shared > 0 || replaced.origin !== EXAMPLE)) this.#keep(replaced.origin ?? "");
    const reply = { role: "assistant", content: "", trace, sequence: this.#wanted.sequence };
    state.turns = [...state.turns.slice(0, shared), ...copyOf(said.slice(shared)), reply];
    state.system = systemOf(trace.request);
  }

  /** @param {Trace} trace @param {import("./state/state.js").Shown} replaced */
  #display(trace, replaced) {
    if (this.state.turns.at(-1)?.trace !== trace) this.#goOnWith(trace, replaced);
    const [turn, { step: forced }] = [this.state.turns[this.state.turns.length - 1], this.#wanted];
    [this.#focus, this.#wanted] = [null, {}];
    const update = () => {
      if (trace.outputs.length > 1) turn.sequence ??= ranked(trace)[0].sequence;
      const { sequence = 0 } = turn;
      turn.content = writtenIn(trace, sequence);
      this.conversation.draw(this.state.turns);
      const steps = sequencesOf(trace)[sequence];
      if (this.#focus && !this.#focus.following) return this.#inspect();
      if (!steps.length) return trace.running || this.#deselect();
      if (forced != null && forced < steps.length) return this.#select(turn, sequence, forced);
      // Follow the newest token, then rest on the one that the model was least sure of.
      const unlikeliest = () =>
        steps.reduce((worst, step) => (step.choice.token.p < worst.choice.token.p ? step : worst)).step;
      return this.#select(turn, sequence, trace.running ? steps.length - 1 : unlikeliest(), true);
    };
    update();
    return { node: this.conversation.node, update, inspector: this.inspector };
  }

  /** @param {Turn} turn @param {number} sequence @param {number} step */
  #select(turn, sequence, step, following = false) {
    this.#focus = { turn, trace: /** @type {Trace} */ (turn.trace), sequence, step, following };
    this.conversation.select(turn, sequence, step);
    this.side.classList.remove("past");
    this.#inspect();
  }

  #inspect() {
    if (!this.#focus) return;
    const { turn, trace, sequence, step, following } = this.#focus;
    const steps = sequencesOf(trace)[sequence];
    this.timeline.show(steps, step, trace.outputs[sequence]?.loop);
    if (!steps[step] || (steps[step].choice === this.#inspecting && !following)) return;
    this.#inspecting = following ? null : steps[step].choice;
    const decide = this.decided.ask.bind(this.decided);
    const actions = { ask: askAbout, force: this.#force.bind(this), decide, ...preventing(this, "retry") };
    this.inspector.show({
      ...stepTarget(trace, steps, sequence, step, actions),
      point: (places) => this.conversation.point(turn, sequence, places),
      passing: following && trace.running,
    });
  }

  inspected() {
    return this.#focus?.trace ?? this.panel.trace;
  }

  view() {
    return { sequence: this.state.turns.at(-1)?.sequence };
  }

  /** @param {import("./link.js").View} view */
  prepare({ sequence }) {
    this.#wanted = { sequence: sequence ?? undefined };
  }

  /** @param {Request} request */
  toolFor({ kind }) {
    if (kind === "decided") return "decided";
    return kind === "unloop" ? "loop" : undefined;
  }

  /** @param {Request} request */
  write(request) {
    this.form.write({ n: request.n, system: systemOf(request), thinking: this.#thinkingOf(request) });
    this.constraint.restore(request);
    this.knobs.restore(request);
  }
}

/** @type {(request: Request) => string} */
const systemOf = ({ messages }) => (messages?.[0].role === "system" ? messages[0].content : "");
