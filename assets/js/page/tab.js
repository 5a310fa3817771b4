// @ts-check
// What the tabs have in common: one state, and the form, main panel and folded tools that show it.

import { within } from "../dom.js";
import { intro } from "./intro.js";
import { Panel } from "./panel.js";
import { QuotaNote } from "./quota.js";
import { blankTab, copyOf, isUsed, remember, travel, undoable } from "./state/state.js";
import { TranslationNote } from "./translate.js";
import { UndoButtons } from "./undo.js";

/** @import { Request, TabState, Trace } from "./state/state.js" */
/** @import { View } from "./link.js" */
/** @typedef {Record<string, any>} Config See playground/ui/page_files.py. */
/**
 * @typedef {object} Page
 * @property {Config} config
 * @property {() => void} save
 * @property {import("./handin.js").HandIn} handIn
 * @property {Record<string, Trace>} examples
 * @property {Record<string, Tab>} tabs With each tool of the Evaluate tab as one.
 * @property {(name: string) => Tab} enter Shows one of them and returns it.
 * @property {(id: string) => void} openLesson
 */

export class Tab {
  /** @type {Record<string, HTMLElement>} The elements to draw in the form's slots, by name. */
  slots = {};
  /** @type {Record<string, Panel>} "main", and one for each tool. */
  panels = {};
  /** @type {import("./knobs.js").Knobs | undefined} */
  knobs;
  /** @type {import("./constraint.js").Constraint | undefined} */
  constraint;
  translationNote = new TranslationNote(this);
  quotaNote = new QuotaNote(this);
  history = undoable(blankTab());
  undoButtons = new UndoButtons((way) => this.#replace(() => travel(this.history, way)));
  #loading = false;

  /** @param {import("./form.js").Form} form @param {Page} page */
  constructor(form, page) {
    this.form = form;
    this.page = page;
    this.config = page.config;
    this.name = form.tab;
    this.values = form.values;
    if (this.name in this.config.intros) this.slots.intro = intro(this);
    form.onChange = () => this.touch();
    document.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest(`#${this.name}-stop-button`)) this.panel.stop();
    });
    document.addEventListener("input", ({ target }) => {
      const [key, box] = this.#boxes().find(([, box]) => box === target) ?? [];
      if (!key || !box) return;
      box.form?.classList.add("edited"); // the style sheet hides the answer to the earlier question
      this.state.drafts[key] = box.value;
      this.touch();
    });
    document.addEventListener("submit", ({ target }) => target instanceof Element && target.classList.remove("edited"));
  }

  /** The tab in the page's row of tabs that shows it. */
  get home() {
    return this.name;
  }

  get state() {
    return this.history.now;
  }

  get panel() {
    return this.panels.main;
  }

  /** @param {string} name @param {import("./panel.js").PanelOptions} options */
  addPanel(name, options) {
    this.slots[name] = (this.panels[name] = new Panel(this, name, options)).node;
    if (name === "main") this.panel.top.append(this.quotaNote.node);
    if (name === "main" && this.knobs) this.panel.top.append(this.knobs.cards.problem);
  }

  /** Call this after any change to the state. It is saved, and what describes it is brought up to date. */
  touch() {
    if (this.#loading) return;
    this.state.values = this.form.changes();
    this.form.present([...this.modes(), ...(this.constraint?.modes() ?? [])], this.panel?.busy);
    this.constraint?.draw();
    this.translationNote.draw();
    this.quotaNote.draw();
    this.undoButtons.draw(this.history);
    for (const panel of Object.values(this.panels)) panel.mark();
    this.page.save();
  }

  /** Show a state from the browser's storage, or a blank one. @param {import("./state/state.js").Undoable<TabState>} history */
  open(history) {
    this.#replace(() => (this.history = history));
  }

  /** @param {TabState} state @param {string} label */
  goBackTo(state, label) {
    this.remember(label);
    this.#replace(() => (this.history.now = copyOf(state)));
  }

  /** Show the results of an earlier state. What has been typed since stays. @param {TabState} state */
  restoreResults(state) {
    const { values, drafts } = this.state;
    this.#replace(() => (this.history.now = { ...state, values, drafts }));
  }

  /** @param {() => void} change Puts another state in place. The whole screen is then drawn from it. */
  #replace(change) {
    this.#loading = true;
    for (const panel of Object.values(this.panels)) panel.abandon();
    for (const [, box] of this.#boxes()) box.form?.reset(); // a view that is kept forgets what it was asked
    change();
    this.form.load(this.state.values);
    this.knobs?.draw();
    for (const panel of Object.values(this.panels)) panel.draw();
    this.draw();
    for (const [key, box, slot] of this.#boxes()) {
      const answered = [this.panels[slot]?.trace?.request.why_not].flat()[0] ?? box.value;
      box.value = this.state.drafts[key] ?? answered;
      box.form?.classList.toggle("edited", box.value !== answered);
    }
    this.#loading = false;
    this.touch();
  }

  /** @returns {[key: string, box: HTMLInputElement, slot: string][]} The "Why not…" boxes, by their keys in `drafts`. */
  #boxes() {
    return Object.entries(this.slots).flatMap(([slot, node]) =>
      within(node, "form.ask input").map((box) => [`${slot}: ${box.ariaLabel}`, /** @type {any} */ (box), slot]),
    );
  }

  /** Call this just before removing or overwriting something, so that Undo can bring it back. @param {string} label */
  remember(label) {
    if (isUsed(this.state)) remember(this.history, label);
  }

  /**
   * A button was pressed. It calls the method of its name, or else runs what the panel of its name asks for.
   * @param {string} action
   */
  async act(action) {
    const panel = this.panels[action] ?? this.panel;
    const method = /** @type {any} */ (this)[action];
    try {
      if (action === "run") panel.reveal();
      await (method ? method.call(this) : panel.run(/** @type {Request} */ (panel.options.asks?.())));
    } catch (error) {
      panel.refuse(error);
    }
  }

  /** The user changed these controls. @param {string[]} keys */
  changed(keys) {
    this.knobs?.changed(keys, (label) => this.remember(label));
    if (keys.includes("seed")) this.form.write({ seed_locked: true });
    if ((keys.includes("seed") || keys.includes("seed_locked")) && !this.panel.busy) this.panel.describe();
  }

  /** The visitor's own finished run of a kind, which a lesson's challenge judges. @param {string} kind */
  async newest(kind) {
    const own = Object.values(this.state.panels).filter(({ trace, origin }) => trace?.complete && !origin);
    return own.find(({ trace }) => trace?.request.kind === kind)?.trace ?? null;
  }

  /** Write a request into the controls, and give the panel that shows its kind. @param {Request} request */
  restore(request, { lock = true } = {}) {
    const tool = this.toolFor(request);
    const first = request.kind === "compare" ? Object.values(request.runs)[0] : request;
    this.write(first, request);
    if (lock && first.seed != null) this.form.write({ seed_locked: true });
    if (!tool) return this.panel;
    this.form.write({ [`fold ${tool}`]: true });
    setTimeout(() => this.panels[tool].node.scrollIntoView({ block: "center" }), 400);
    return this.panels[tool];
  }

  /**
   * Repeat a request from a link, a lesson or an example.
   * @param {string} label For Undo.
   * @param {{request: Request, branches?: Request[], view?: View}} link
   */
  async repeat(label, { request, branches = [], view = {} }, { lock = true } = {}) {
    this.remember(label);
    const panel = this.restore(request, { lock });
    this.state.branches.push(...branches.map((earlier) => ({ request: earlier })));
    this.prepare(view);
    this.draw();
    const onStart = () => panel.reveal();
    return { panel, trace: await panel.run(request, { until: view.steps, undoable: false, onStart }) };
  }

  /** @param {string} label For Undo. @param {Trace} trace @param {string} origin */
  present(label, trace, origin) {
    this.remember(label);
    const panel = this.restore(trace.request);
    this.prepare({});
    panel.show(trace, origin);
  }

  // Each tab fills in those of the following that it needs.

  /** Draw what the panels do not. */
  draw() {}

  /** The server answers again. */
  reconnected() {}

  /** @returns {string[]} Which of the controls that come and go are on show. */
  modes() {
    return [this.values.source];
  }

  /** @param {Request} _request @returns {string | undefined} The tool that shows it, if the main panel does not. */
  toolFor(_request) {
    return undefined;
  }

  /** Put a request into the controls. @param {Request} _request @param {Request} _whole The comparison that it is part of, or itself. */
  write(_request, _whole) {}

  /** @returns {View} What a link needs besides the request, to show the main panel as it is here. */
  view() {
    return {};
  }

  /** The other end of `view`: a run from elsewhere is about to start. @param {View} _view */
  prepare(_view) {}

  /** @returns {Trace | null} The trace that the Share menu of the main panel exports. */
  inspected() {
    return this.panel.trace;
  }

  /** Resolves once the main panel's trace has caught up with the screen. */
  async settle() {}
}
