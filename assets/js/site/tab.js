// @ts-check
// A tab of the static site. It shows recorded runs, and gives the lesson strip what page/tab.js and its panel give it.

import { button, download, fill, glossed, h, within } from "../dom.js";
import { saveReplay, stored } from "../page/files.js";
import { same } from "../page/form.js";
import { intro } from "../page/intro.js";
import { dropDown } from "../page/menu.js";
import { blankTab, copyOf, undoable } from "../page/state/state.js";
import { NARROW, releaseDocks } from "../views/dock.js";
import { caption, notices, viewFor } from "../views/index.js";
import { SampleView } from "../views/sample.js";
import { Controls } from "./controls.js";
import { NOT_RECORDED, liveLink, wayOn } from "./live.js";
import { fetched, moved, traceOf } from "./recording.js";

/** @import { Request, TabState, Trace } from "../page/state/state.js" */
/** @import { Actions } from "../views/types.js" */
/** @import { Control, Position, Recording } from "./recording.js" */

/** @type {Record<string, string>} The page's buttons, for a challenge that judges another kind than its lesson shows. */
const RUN_LABELS = { tally: "Run 1,000 times", weigh: "How it bends the probabilities" };

/**
 * Its state's `values` say what is on show: `recording` names the file, and `at` the position of the controls, which is
 * left out for the recording's own run. Only a run from the hand-in is stored whole.
 */
export class RecordedTab {
  history = undoable(blankTab());
  /** @type {Request | null} */
  #loading = null;
  /** @type {Recording | undefined} */
  #recording;
  /** @type {Trace | null} */
  #trace = null;
  /** @type {any} */
  #view;
  #dials = new Controls([], () => {});
  /** @type {Promise<unknown>} */
  #drawing = Promise.resolve();
  #turn = 0;

  #controls = h("section.card.controls", { "aria-label": "Settings" });
  #toFirst = button("Back to the first run", () => this.#goTo());
  #status = h(".status");
  #live = h("span");
  #problem = h("div", { role: "alert" });
  #notices = h("div");
  #body = h("div");
  #top = h(".panel-top", h(".bar", this.#status, h(".tools", this.#live, this.#shareMenu())), this.#problem);
  #result = h(".result", this.#top, this.#notices, this.#body);

  // What the lesson strip and the examples expect of a tab. Nothing is typed here, and no model is chosen.
  form = { choices: {}, reset() {} };
  panel = {
    busy: false,
    state: { asked: /** @type {{request: Request} | null} */ (null) },
    reveal: () => NARROW.matches && (releaseDocks(), this.slots.main.scrollIntoView()),
  };
  panels = { main: this.panel };
  slots = { main: h(".bench", this.#controls, this.#result) };

  /** @param {string} name @param {string} home The tab that it is on, for a tool. @param {import("../page/tab.js").Page} page */
  constructor(name, home, page) {
    this.name = name;
    this.home = home;
    this.page = page;
    this.config = page.config;
    this.node = h("div", intro(/** @type {any} */ (this)), this.slots.main);
  }

  get state() {
    return this.history.now;
  }

  /** The tab has come on show, so its files are worth fetching. */
  draw() {
    if (!this.#trace) void this.#redraw();
  }

  /** @param {import("../page/state/state.js").Undoable<TabState>} history */
  open(history) {
    [this.history, this.#trace] = [history, null];
    this.#turn += 1;
    fill(this.#body);
  }

  /** @param {TabState} state */
  goBackTo(state) {
    return this.#become(copyOf(state));
  }

  /** @param {string} _label @param {Trace} trace @param {string} origin */
  present(_label, trace, origin) {
    return this.#become({ ...blankTab(), panels: { main: { trace, origin } } });
  }

  /** @param {string} _label @param {{request: Request}} link One that names no recording needs a live model. */
  async repeat(_label, { request }) {
    const { panel } = this;
    if (!request.recording) return this.#redraw().then(() => this.#tellOfEdge(request));
    Object.assign(panel, { busy: true, state: { asked: { request } } });
    this.#loading = request;
    const trace = await this.#become({ ...blankTab(), values: { recording: request.recording } });
    if (this.#loading === request) panel.busy = false;
    return { panel, trace };
  }

  async settle() {
    await this.#drawing;
  }

  /** The checker's verdict on what is on show. @param {string} recording */
  verdict(recording) {
    if (!this.#trace) throw new Error("The run has not loaded. Press Try again, below.");
    if (this.state.values.recording !== recording || !this.#recording)
      throw new Error("This is not the lesson's run. Press Start over.");
    const position = this.#position(this.#recording) ?? (!this.#kindChanges && this.#recording.positions[0]);
    if (!position) throw new Error(`There is no run of yours to check yet. Press ${this.#runLabel} first.`);
    return position.verdict;
  }

  get #kindChanges() {
    const { start, own } = /** @type {Recording} */ (this.#recording);
    return Boolean(start) && start.kind !== own.request.kind;
  }

  get #runLabel() {
    return RUN_LABELS[this.#recording?.start.kind] ?? "Run";
  }

  /** @param {Recording} recording */
  #position({ positions }) {
    const { at } = this.state.values;
    return at && positions.find((position) => same(position.at, at));
  }

  /** @param {TabState} state */
  #become(state) {
    this.history.now = state;
    this.page.save();
    return this.#redraw();
  }

  /** @param {Position["at"]} [at] */
  #goTo(at) {
    this.#dials.set(at ?? {});
    return this.#become({ ...blankTab(), values: { recording: this.state.values.recording, at } });
  }

  /** @param {Control} control @param {unknown} value */
  async #move(control, value) {
    const [recording, from] = [/** @type {Recording} */ (this.#recording), this.state.values.at ?? {}];
    const { at } = moved(recording, from, control, value);
    this.#dials.explain(control, from, at);
    const trace = await this.#goTo(at);
    if (!control.slides) return;
    if (trace?.request.kind === "distribution") this.#view.inspector.reveal();
    const place = control.values.indexOf(value);
    for (const next of control.values.slice(Math.max(0, place - 1), place + 2))
      fetched(moved(recording, at, control, next).result).catch(() => {}); // a failure matters once it is shown
  }

  /** Resolves to the trace, or to null if it failed to load or something else was asked for meanwhile. */
  #redraw() {
    const turn = ++this.#turn;
    this.#result.ariaBusy = "true";
    const drawn = this.#load()
      .then(({ recording, trace, own }) => (turn === this.#turn ? this.#show(recording, trace, own) : null))
      .catch((error) => (turn === this.#turn && this.#fail(error), null))
      .finally(() => turn === this.#turn && (this.#result.ariaBusy = "false"));
    return (this.#drawing = drawn);
  }

  /** @returns {Promise<{recording?: Recording, trace: Trace, own?: boolean}>} */
  async #load() {
    const { values, panels } = this.state;
    if (panels.main.trace) return { trace: panels.main.trace };
    // Saved work may name a recording that the course, since updated, no longer has.
    const offered = [...this.config.lessons, ...this.config.intros[this.name].examples];
    if (!offered.some(({ request }) => request.recording === values.recording))
      return { trace: await fetched(`examples/${this.name}.json`) };
    const recording = await fetched(values.recording);
    const position = this.#position(recording);
    return {
      recording,
      own: !position,
      trace: await (position ? traceOf(position, recording.start) : traceOf(recording.own)),
    };
  }

  /** @param {Recording | undefined} recording @param {Trace} trace @param {boolean} [own] */
  #show(recording, trace, own) {
    const anew = recording !== this.#recording || !this.#trace;
    if (anew) this.#layOut(recording);
    this.#dials.set((!own && this.state.values.at) || {});
    const atStart = recording && same(this.state.values.at, {}) && !this.#kindChanges;
    const actions = this.#actions(trace, own || atStart ? recording?.answers : undefined);
    if (!anew && recording && this.#view instanceof SampleView && trace.request.kind === this.#trace?.request.kind)
      Object.assign(this.#view, { actions }).show(/** @type {any} */ (trace));
    else this.#replaceView(viewFor(trace, actions), !anew);
    this.#toFirst.hidden = Boolean(own);
    this.#trace = trace;
    const origin = this.state.panels.main.origin ?? "Recorded run";
    fill(this.#status, h("span.badge", origin), h("span.help", glossed(caption(trace))));
    const link = {
      tab: this.home,
      request: trace.request,
      revision: trace.model?.revision,
      fingerprint: trace.fingerprint,
    };
    fill(this.#live, this.config.playground && liveLink(this.config.playground, link));
    fill(this.#notices, notices(trace));
    fill(this.#problem);
    return trace;
  }

  /** @param {import("../views/index.js").View} view @param {boolean} keepFolds So that one can be watched as a slider moves. */
  #replaceView(view, keepFolds) {
    const open = keepFolds ? within(this.#body, ".fold[open] > summary").map((it) => it.textContent) : [];
    fill(this.#body, (this.#view = view).node);
    for (const summary of within(this.#body, ".fold:not([open]) > summary"))
      if (open.includes(summary.textContent)) summary.click();
  }

  /** @param {Recording} [recording] */
  #layOut(recording) {
    this.#recording = recording;
    this.#dials = new Controls(recording?.controls ?? [], this.#move.bind(this));
    const runs = recording &&
      this.#kindChanges && [button(this.#runLabel, () => this.#goTo(this.state.values.at ?? {})), this.#toFirst];
    fill(this.#controls, this.#dials.nodes, runs && h(".tools", runs));
  }

  /** @param {Error} error */
  #fail(error) {
    this.#trace = null;
    for (const node of [this.#body, this.#status, this.#live, this.#notices]) fill(node);
    const again = button("Try again", () => this.#redraw());
    fill(this.#problem, h("p.error.line", error.message, again));
  }

  /** @param {Request} request */
  #tellOfEdge(request) {
    fill(this.#problem, h("p.notice.line", NOT_RECORDED, wayOn(this.config.playground, { tab: this.home, request })));
    this.#problem.scrollIntoView({ block: "nearest" });
  }

  /** @param {Trace} trace @param {Recording["answers"]} [answers] @returns {Actions} */
  #actions(trace, answers = {}) {
    const { request } = trace;
    /** @type {(key: string, changes: Request) => unknown} */
    const follow = (key, changes) => {
      const [entry, { values }] = [answers[key], this.state];
      if (!entry) return this.#tellOfEdge({ ...request, ...changes });
      /** @param {Trace} next */
      const show = (next) => {
        if (values !== this.state.values) return;
        this.#show(this.#recording, next);
        fill(
          this.#problem,
          button("Back to the lesson's run", () => this.#redraw()),
        );
      };
      return traceOf(entry).then(show, (error) => this.#fail(error));
    };
    /** @type {Actions["ask"]} */
    const ask = async ({ ids }, { why_not: [word] }, needed) => {
      const entry = answers[`step ${ids.length}`];
      const answer = /** @type {import("#trace").DistributionTrace | undefined} */ (entry && (await traceOf(entry)));
      const found = answer?.outputs[0].why_not.filter((it) => it.word.trim() === word?.trim()) ?? [];
      if (answer && (!word || found.some((it) => it.word === word)))
        return { ...answer, outputs: [{ ...answer.outputs[0], why_not: found }] };
      if (!needed) return null;
      throw new Error(`${NOT_RECORDED} Open this run in a live playground to see it.`);
    };
    return {
      ask,
      whyNot: (text) => this.#tellOfEdge({ ...request, why_not: text }),
      recheck: () => follow("clashes", { check_clashes: true }),
      watch: (seed) => follow(`seed ${seed}`, { kind: "infill", times: undefined, policies: undefined, seed }),
    };
  }

  #shareMenu() {
    /** @type {(label: string, job: (trace: Trace) => unknown) => HTMLElement} */
    const item = (label, job) =>
      button(label, async () => {
        menu.open = false;
        await this.settle();
        try {
          if (this.#trace) await job(this.#trace);
        } catch (error) {
          fill(this.#problem, h("p.error", /** @type {Error} */ (error).message));
        }
      });
    const items = [
      item("Add to my hand-in", (trace) => this.page.handIn.add(trace)),
      item("Replay as an HTML file", (trace) => saveReplay("replay.html", { runs: [{ trace: stored(trace) }] })),
      item("Trace as JSON", (trace) => download("trace.json", new Blob([JSON.stringify(stored(trace))]))),
    ];
    const menu = dropDown("Share", h(".items", items));
    return menu;
  }
}
