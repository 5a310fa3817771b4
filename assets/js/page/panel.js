// Where a run appears: its progress, its refusal or its facts, its view, and the ways to share it.

import { button, fill, h } from "../dom.js";
import { caption, machinery, notices, viewFor } from "../views/index.js";
import { run } from "./server.js";
import { shareBar } from "./share.js";

export class Panel {
  trace = null;
  view = null;
  outdated = h(
    "p.help.outdated",
    { hidden: true },
    "The settings have changed since this run. Run it again to see them at work.",
  );
  #runner = null;
  #status = h(".status", { role: "status" });
  #problem = h(".problem", { role: "alert" });
  #notices = h("div");
  #engine = h("p.help.engine");
  #origin = null;
  #later = null;
  #restUntil = 0;

  /** `display(trace)` makes the view. `branches()` gives the earlier requests that a link should hold. */
  constructor(tab, { actions = {}, display = (trace) => viewFor(trace, actions), branches = () => [] } = {}) {
    Object.assign(this, { tab, display, branches });
    this.share = shareBar(this);
    this.share.hidden = true;
    this.body = h("div");
    this.top = h(".panel-top", h(".bar", this.#status, this.share), this.#problem, this.#notices, this.outdated);
    this.node = h(".panel", this.top, this.body, this.#engine);
  }

  get busy() {
    return this.#runner != null;
  }

  /** Resolves to the trace. A run that is refused, or replaced by a later one, resolves to null. */
  async run(request, { recall, onStart } = {}) {
    this.stop();
    const runner = (this.#runner = new AbortController());
    const current = () => this.#runner === runner;
    const onTrace = (trace) => {
      if (!current()) return;
      if (trace === this.trace) return this.#update();
      onStart?.(trace);
      this.#present(trace, null);
    };
    this.report(null);
    this.progress(null);
    this.tab.onBusy();
    try {
      const trace = await run(request, {
        recall,
        signal: runner.signal,
        onTrace,
        onStatus: (status) => current() && this.progress(status),
      });
      if (!current()) return null;
      if (this.#problem.querySelector(".passing")) this.report(null);
      return trace;
    } catch (error) {
      if (current()) this.report(error);
      return null;
    } finally {
      if (current()) this.#rest();
    }
  }

  stop() {
    this.#runner?.abort();
  }

  /** Show a trace that is already whole. `origin` says where it came from, if not from this visitor's run. */
  show(trace, origin = null) {
    this.stop();
    this.#present(trace, origin);
    if (origin) this.report(null);
    this.#rest();
  }

  clear() {
    this.stop();
    this.trace = null;
    this.#rest();
  }

  /** An error whose cause is "busy" only asks the user to wait, and goes when the run ends. */
  report(error) {
    const looks = { class: [error?.cause === "busy" && "passing"] };
    fill(this.#problem, error && h("p.error", looks, this.tab.form.labelled(error.message)));
  }

  remark(text) {
    this.#notices.append(h("p.notice", text));
  }

  progress(status) {
    const [text, share] = status ?? ["Running…", null];
    const stop = this.busy && this !== this.tab.panel && button("Stop", () => this.stop());
    fill(
      this.#status,
      h("progress", { "aria-label": "Progress", ...(share != null && { value: share }) }),
      h("span", text),
      stop,
    );
  }

  /** Say again what is on show. */
  describe() {
    const { trace } = this;
    this.share.hidden = !trace;
    fill(this.#engine, trace && machinery(trace));
    // Links and lessons lock the seed, and the lock is folded away: without this, Run would seem to be stuck.
    const { form, panel } = this.tab;
    const unlock = () => (form.write({ seed_locked: false }), this.describe());
    const locked = this === panel && form.values.seed_locked && button("Unlock the seed", unlock, { class: ["quiet"] });
    fill(
      this.#status,
      trace && [this.#origin && h("span.badge", this.#origin), h("span.help", caption(trace)), locked],
    );
  }

  /** Drawing gets at most a quarter of the browser's time, so that Stop still answers on a slow laptop. */
  #update() {
    clearTimeout(this.#later);
    const started = performance.now();
    if (this.trace?.running && started < this.#restUntil) {
      this.#later = setTimeout(() => this.#update(), this.#restUntil - started);
      return;
    }
    if (this.trace) this.view.update();
    this.#restUntil = started + 4 * (performance.now() - started);
  }

  #present(trace, origin) {
    this.view = this.display(trace);
    [this.trace, this.#origin] = [trace, origin];
    if (this.body.firstChild !== this.view.node) fill(this.body, this.view.node);
    fill(this.#notices, notices(trace));
  }

  #rest() {
    this.#runner = null;
    this.describe();
    fill(this.#notices, this.trace && notices(this.trace));
    if (this.trace?.complete && !this.#origin) this.tab.latest[this.trace.request.kind] = this.trace;
    this.tab.onBusy();
  }
}
