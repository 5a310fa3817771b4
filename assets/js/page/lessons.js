// Lessons: a list to choose from, and a strip above the tabs that goes from a prediction to a run to a challenge.

import { button, fill, h, help } from "../dom.js";
import { dialog } from "./dialog.js";
import { encoded, errand } from "./server.js";
import { traceFile } from "./share.js";

const STAGES = ["Predict", "Look", "Challenge"];
const KEY = "playground.lessons";

/** A browser may forbid storage, as in a frame. The ticks then last for this visit only. */
function finished(id = null) {
  try {
    const ids = JSON.parse(localStorage.getItem(KEY)) ?? [];
    if (id) localStorage.setItem(KEY, JSON.stringify([...new Set([...ids, id])]));
    return ids;
  } catch {
    return [];
  }
}

export class Lessons {
  node = h("section.lesson", { hidden: true, "aria-label": "Lesson" });
  #done = new Set(finished());
  #open = false;
  /** For each tab that a lesson has loaded a run into, the way back to the visitor's own settings. */
  #waysBack = new Map();

  /** `enter(name)` shows a tab and returns it. */
  constructor(config, enter) {
    Object.assign(this, { config, enter, all: config.lessons });
  }

  choose() {
    const item = (lesson) =>
      h(
        "li",
        button(lesson.title, () => (box.close(), this.#predict(lesson)), { class: ["link"] }),
        h("span.help", ` ${lesson.tab}`),
        this.#done.has(lesson.id) && h("span.badge", "✓ done"),
      );
    const box = dialog(
      "Lessons",
      help("Each takes about five minutes: predict, look at a real run, then solve a small challenge."),
      h("ol.lessons", this.all.map(item)),
    );
  }

  #draw(lesson, stage, ...body) {
    const stages = STAGES.map((name, index) =>
      h("li", { "aria-current": index === stage && "step" }, `${index + 1} ${name}`),
    );
    const heading = h("h2", { tabindex: -1 }, `Lesson ${this.all.indexOf(lesson) + 1}: ${lesson.title}`);
    fill(
      this.node,
      h(
        "header",
        heading,
        h("ol.stages", stages),
        button("Close", () => this.#close(), { class: ["quiet"] }),
      ),
      body,
    );
    [this.#open, this.node.hidden] = [true, false];
    heading.focus();
  }

  #close() {
    const end = () => (this.#waysBack.clear(), (this.node.hidden = true));
    this.#open = false;
    if (!this.#waysBack.size) return end();
    const back = button("Put mine back", () => (this.#waysBack.forEach((wayBack) => wayBack()), end()), {
      class: ["primary"],
    });
    const choices = h(".tools", back, button("Keep them", end));
    fill(this.node, h(".line", h("p", "The lesson's prompt and settings are still in the controls."), choices));
    return back.focus();
  }

  #predict(lesson) {
    this.enter(lesson.tab);
    const options = lesson.options.map((option, guess) => button(option, () => this.#look(lesson, guess)));
    this.#draw(
      lesson,
      0,
      h("p", lesson.intro),
      h("p", h("strong", lesson.question)),
      h(".tools", options, h("span.help", "Your answer loads the real run.")),
    );
  }

  async #look(lesson, guess) {
    const tab = this.enter(lesson.tab);
    this.#draw(lesson, 1, h("p", "Running the model…"));
    if (!this.#waysBack.has(tab)) this.#waysBack.set(tab, tab.remember());
    const [, trace] = await tab.repeat(lesson.request);
    if (!this.#open) return;
    const again = button("Run it again", () => this.#look(lesson, guess));
    if (!trace?.complete) return this.#draw(lesson, 1, h("p", "The run did not finish."), again);
    const verdict =
      guess === lesson.answer
        ? "✓ As you predicted."
        : `✕ Not quite. The answer: ${lesson.options[lesson.answer].replace(/\.$/, "")}.`;
    const next = button("On to the challenge", () => this.#challenge(lesson, guess), { class: ["primary"] });
    this.#draw(
      lesson,
      1,
      h("p", h("strong", verdict), ` ${lesson.explanation}`),
      h(".line", h("p", h("strong", "Where to look: "), lesson.look), next),
    );
  }

  #challenge(lesson, guess) {
    const result = h("div", { role: "status" });
    const following = this.all[this.all.indexOf(lesson) + 1];
    const check = async () => {
      const trace = await this.enter(lesson.tab).newest(lesson.kind);
      if (!trace) throw new Error("There is no run of yours to check yet. Try the challenge on the tab below first.");
      const { verdict } = await errand(
        "challenge",
        await encoded(await traceFile(trace, this.config), { lesson: lesson.id }),
      );
      if (verdict.passed) (this.#done.add(lesson.id), finished(lesson.id));
      const next =
        verdict.passed && following && button("Next lesson", () => this.#predict(following), { class: ["primary"] });
      fill(result, h(".line", h("p", h("strong", verdict.passed ? "✓ Solved. " : "Not yet. "), verdict.message), next));
    };
    const checker = button("Check my run", () => check().catch((error) => fill(result, h("p", error.message))), {
      class: ["primary"],
    });
    const hint = button("Hint", () => fill(result, h("p", h("strong", "Hint: "), lesson.hint)));
    this.#draw(
      lesson,
      2,
      h(
        ".line",
        h("p", lesson.task),
        h(
          ".tools",
          checker,
          hint,
          button("Start over", () => this.#look(lesson, guess)),
        ),
      ),
      result,
    );
  }
}
