// @ts-check
// Where a run appears: its progress, its refusal or its facts, its view, and the ways to share it.

import { button, fill, glossed, h } from "../dom.js";
import { labelled } from "../labels.js";
import { NARROW, releaseDocks } from "../views/dock.js";
import { caption, machinery, notices, viewFor } from "../views/index.js";
import { dropDown } from "./menu.js";
import { connection, run } from "./server.js";
import { shareBar } from "./share.js";
import { EXAMPLE, UNKNOWN_BASIS, basisOf, copyOf } from "./state/state.js";

/** @import { Request, Trace } from "./state/state.js" */
/**
 * @typedef {object} PanelOptions
 * @property {object} [actions] What the view may ask of a live model.
 * @property {(trace: Trace, replaced: import("./state/state.js").Shown) => any} [display] Makes the view.
 * @property {() => Request} [asks] The request that the controls would make now. It may throw.
 * @property {(request: Request) => boolean} [moved] In place of `asks`: whether they would ask for something else.
 * @property {(request: Request) => string} [outdated] What to say then.
 * @property {boolean} [branching] Whether the tab keeps replaced runs as branches. If not, Undo keeps them.
 */

const OUTDATED = "The settings have changed since this run. Run it again to see them at work.";
const FROM_EARLIER = "This run was saved by an earlier version of the page, and may be for other settings.";
const STEPS_A_MS = 6;
const LONGEST_REST_MS = 2000;

/** @type {(trace: any) => Trace} */
function withoutWhyNot(trace) {
  const { request, outputs, details } = trace;
  if (request.kind === "beam")
    return { ...trace, request: { ...request, why_not: null }, details: details && { ...details, why_not: null } };
  return { ...trace, request: { ...request, why_not: [] }, outputs: [{ ...outputs[0], why_not: [] }] };
}

export class Panel {
  /** @type {any} */
  view = null;
  /** @type {AbortController | null} */
  #runner = null;
  #status = h(".status", { role: "status" });
  #problem = h(".problem", { role: "alert" });
  #notices = h("div");
  #machinery = h(".items.machinery");
  #details = dropDown("Details", this.#machinery);
  /** @type {number | undefined} */
  #later;
  #restUntil = 0;

  /** @param {import("./tab.js").Tab} tab @param {string} name @param {PanelOptions} options */
  constructor(tab, name, options) {
    this.tab = tab;
    this.name = name;
    this.options = options;
    this.outdated = h("p.help.outdated", { hidden: true });
    this.share = shareBar(this);
    this.body = h(".panel-body");
    const tools = h(".tools", name === "main" && tab.undoButtons.node, this.#details, this.share);
    this.top = h(".panel-top", h(".bar", this.#status, tools), this.#problem, this.#notices, this.outdated);
    this.node = h(".panel", this.top, this.body);
    connection.addEventListener("back", () => {
      if (this.#problem.querySelector(".lost")) this.#offerAgain("The server is back.");
    });
  }

  get state() {
    return (this.tab.state.panels[this.name] ??= {});
  }

  get trace() {
    return this.state.trace ?? null;
  }

  get busy() {
    return this.#runner != null;
  }

  /** A "Why not…" that the visitor has since deleted or typed over must not be passed on. @param {Trace} trace */
  asShown(trace) {
    const [answered] = [trace.request.why_not].flat();
    const typed = Object.entries(this.tab.state.drafts).filter(([key]) => key.startsWith(`${this.name}: `));
    return answered && typed.some(([, text]) => text !== answered) ? withoutWhyNot(trace) : trace;
  }

  /**
   * Resolves to the trace. A run that is refused, or replaced by a later one, resolves to null.
   * @param {Request} request
   * @param {{recall?: boolean, until?: number, undoable?: boolean, onStart?: () => void}} options
   */
  async run(request, { recall, until, undoable = !this.options.branching, onStart } = {}) {
    this.stop();
    const runner = (this.#runner = new AbortController());
    const current = () => this.#runner === runner;
    const basis = this.#basis();
    // A forced token can be refused in the middle of the run, which by then has replaced the text.
    const [before, replaced] = [Object.keys(request.force ?? {}).length > 0 && copyOf(this.tab.state), this.trace];
    /** @param {Trace} trace */
    const onTrace = (trace) => {
      if (!current()) return this.tab.page.save(); // a branch or Undo may hold it
      if (trace === this.trace) return this.#update();
      const { asked } = this.state;
      delete this.state.asked;
      if (undoable && this.trace && this.state.origin !== EXAMPLE) this.tab.remember("the newest run");
      onStart?.();
      this.#present({ trace, basis, asked });
    };
    this.state.asked = { request, until };
    this.report(null);
    this.progress(null);
    this.tab.touch();
    try {
      /** @param {import("./server.js").Status} status */
      const onStatus = (status) => current() && this.progress(status);
      const trace = await run(request, { recall, until, signal: runner.signal, onTrace, onStatus });
      if (!current()) return null;
      delete this.state.asked;
      if (this.#problem.querySelector(".busy")) this.report(null);
      return trace;
    } catch (error) {
      if (!current()) return null;
      const lost = /** @type {Error} */ (error).cause === "lost";
      if (!lost) delete this.state.asked;
      if (!lost && before && this.trace !== replaced) this.tab.restoreResults(before);
      this.refuse(error);
      return null;
    } finally {
      if (current()) this.#rest();
    }
  }

  stop() {
    this.#runner?.abort();
  }

  /** Stop, and hear no more of the run. */
  abandon() {
    this.stop();
    this.#runner = null;
  }

  /** Show a trace that is already whole. @param {Trace} trace @param {string} [origin] */
  show(trace, origin) {
    this.abandon();
    this.#present({ trace, origin, basis: this.#basis() });
    if (origin || !this.#problem.querySelector(".error")) this.report(null);
    this.#rest();
  }

  /** The picture stays, greyed out, until there is a new one. */
  clear() {
    this.abandon();
    this.tab.state.panels[this.name] = {};
    this.report(null);
    this.#rest();
  }

  /** Draw everything afresh from the state. */
  draw() {
    this.view = null;
    if (this.trace) this.#present(this.state);
    else fill(this.body);
    this.#offerAgain(this.state.asked && "The last run was cut off before its end.");
    this.#rest();
  }

  /** @param {any} error One whose cause is "busy" goes when the run ends, and a "lost" one when the server is back. */
  report(error) {
    if (error?.cause === "cleared") return;
    const looks = { class: [typeof error?.cause === "string" && error.cause] };
    fill(this.#problem, error && h("p.error", looks, labelled(error.message, this.tab.form.labels)));
  }

  /** Report why a press did nothing. On a phone, the button and the panel are a screen apart. @param {any} error */
  refuse(error) {
    this.report(error);
    requestAnimationFrame(() => this.#problem.scrollIntoView({ block: "nearest" })); // once the panel has come to rest
  }

  /** On a phone, the result is a screen below the button that asks for it. @param {ScrollLogicalPosition} block */
  reveal(block = "start") {
    if (!NARROW.matches) return;
    releaseDocks();
    this.top.scrollIntoView({ block });
  }

  /** @param {string | undefined} news */
  #offerAgain(news) {
    const { asked } = this.state;
    const again = () => asked && this.run(asked.request, { until: asked.until, undoable: true });
    fill(this.#problem, news && h("p.notice.line", news, asked && button("Run it again", again)));
  }

  /** Say what a press did. It stays until the next run. @param {string} text */
  tell(text) {
    fill(this.#problem, h("p.sentence", text));
  }

  /** @param {string} text */
  remark(text) {
    this.#notices.append(h("p.notice", text));
  }

  /** @param {import("./server.js").Status} status */
  progress(status) {
    const [text, share] = status ?? ["Running…", null];
    const stop = this.busy && this !== this.tab.panel && button("Stop", () => this.stop());
    const bar = h("progress", { "aria-label": "Progress", ...(share != null && { value: share }) });
    fill(this.#status, bar, h("span", text), stop);
  }

  /** Say again what is on show. */
  describe() {
    const { trace, origin } = this.state;
    this.share.hidden = !trace;
    this.#details.hidden = !fill(this.#machinery, trace && machinery(trace)).firstChild;
    // Links and lessons lock the seed, and the lock is folded away: without this, Run would seem to be stuck.
    const { form, panel } = this.tab;
    const unlock = () => (form.write({ seed_locked: false }), this.describe());
    const locked = this === panel && form.values.seed_locked && button("Unlock the seed", unlock, { class: ["quiet"] });
    fill(this.#status, trace && [origin && h("span.badge", origin), h("span.help", glossed(caption(trace))), locked]);
  }

  /** Mark the result if the controls no longer ask for it. */
  mark() {
    const { trace, basis } = this.state;
    const moved = trace && !this.busy && (this.options.moved?.(trace.request) ?? basis !== this.#basis());
    this.outdated.hidden = !moved;
    const usual = basis === UNKNOWN_BASIS ? FROM_EARLIER : OUTDATED;
    if (moved) this.outdated.textContent = this.options.outdated?.(trace.request) || usual;
    this.node.classList.toggle("moved", Boolean(moved));
    this.node.classList.toggle("vacant", !trace);
  }

  #basis() {
    try {
      return this.options.asks && basisOf(this.options.asks());
    } catch {
      return "unreadable";
    }
  }

  /**
   * Drawing gets at most a quarter of the browser's time, so that Stop still answers on a slow laptop. The painting
   * and the charts that follow cannot be timed here, and cost more as a run grows, so a long one rests longer.
   */
  #update() {
    clearTimeout(this.#later);
    const started = performance.now();
    if (this.trace?.running && started < this.#restUntil) {
      this.#later = setTimeout(() => this.#update(), this.#restUntil - started);
      return;
    }
    if (this.trace) this.view.update();
    const forLength = Math.min((this.trace?.steps.length ?? 0) / STEPS_A_MS, LONGEST_REST_MS);
    this.#restUntil = started + Math.max(4 * (performance.now() - started), forLength);
    this.tab.page.save();
  }

  /** @param {import("./state/state.js").Shown} shown */
  #present(shown) {
    const trace = /** @type {Trace} */ (shown.trace);
    const replaced = this.state;
    this.tab.state.panels[this.name] = shown;
    this.view = this.options.display?.(trace, replaced) ?? viewFor(trace, this.options.actions);
    if (this.body.firstChild !== this.view.node) fill(this.body, this.view.node);
    fill(this.#notices, notices(trace));
    this.tab.touch();
  }

  #rest() {
    this.#runner = null;
    this.describe();
    fill(this.#notices, this.trace && notices(this.trace));
    this.tab.touch();
  }
}
