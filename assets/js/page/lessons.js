// @ts-check
// Lessons: a list to choose from, and a strip above the tabs that goes from a prediction to a run to a challenge.

import { button, fill, fold, h, help, refill } from "../dom.js";
import { clipped } from "../format.js";
import { copyable, dialog } from "./dialog.js";
import { traceFile } from "./files.js";
import { addressWith } from "./link.js";
import { encoded, callServer } from "./server.js";
import { copyOf } from "./state/state.js";

/** @import { OpenLesson } from "./state/state.js" */
/** @typedef {Record<string, any>} Card One of `lesson_cards()`, in playground/lessons. */

const STAGES = ["Predict", "Look", "Challenge"];
const PLACES = { predict: 0, running: 1, look: 1, challenge: 2, closed: -1 };

/** @type {(hash: string) => string | null} The id in a lesson's address, which ends like #lesson=03-temperature. */
export const lessonIn = (hash) => new URLSearchParams(hash.slice(1)).get("lesson");

/** @type {(panel: import("./panel.js").Panel, card: Card) => boolean} */
const isRunning = ({ busy, state }, { request }) => busy && state.asked?.request === request;

export class Lessons {
  node = h("section.lesson", { hidden: true, "aria-label": "Lesson" });
  #result = h("div", { role: "status" });

  /** @param {import("./tab.js").Page} page @param {import("./state/store.js").Store} store */
  constructor(page, store) {
    /** @type {Card[]} */
    this.all = page.config.lessons;
    this.page = page;
    this.store = store;
    new ResizeObserver(() => this.#tellHeight()).observe(this.node);
  }

  /** The strip stays in view, and the picture that also does has to stay below it. */
  #tellHeight() {
    document.documentElement.style.setProperty("--lesson-height", `${this.node.offsetHeight}px`);
  }

  get #open() {
    return this.store.work.lesson;
  }

  choose() {
    const done = this.store.ticks();
    /** @param {Card} card */
    const item = (card) =>
      h(
        "li",
        button(card.title, () => (box.close(), this.#predict(card)), { class: ["link"] }),
        done.includes(card.id) && h("span.badge", "✓ done"),
        this.#lacking(card) && help(this.#lacking(card)),
      );
    /** @type {(group: [string, Card[]], at: number) => HTMLElement} */
    const oneClass = ([topic, cards], at) =>
      h(
        "section",
        h("h3", `Class ${at + 1}`, topic && `: ${topic}`),
        h("ol.lessons", { start: this.all.indexOf(cards[0]) + 1 }, cards.map(item)),
      );
    const addresses = this.all.map((card, at) => `${at + 1}. ${card.title}: ${this.#address(card)}`);
    const box = dialog(
      "Lessons",
      help("Each takes five to ten minutes: predict, look at a real run, then solve a small challenge."),
      h(".classes", [...Map.groupBy(this.all, ({ topic }) => topic)].map(oneClass)),
      fold("Addresses for a syllabus", copyable("Every lesson's address", addresses.join("\n"), 6).node),
    );
  }

  /** A student who is part of the way through this lesson stays where they are. @param {string} id */
  start(id) {
    const card = this.all.find((it) => it.id.toLowerCase() === id.trim().toLowerCase());
    if (!card)
      throw new Error(`This playground has no lesson called “${clipped(id, 60)}”. Press Lessons to choose one.`);
    if (this.#open?.id === card.id && this.#open?.stage !== "closed") this.page.enter(card.tab);
    else this.#predict(card);
  }

  /** @param {Omit<OpenLesson, "mine"> | null} next */
  #go(next) {
    const sameLesson = next?.id === this.#open?.id;
    const moved = !sameLesson || next?.stage !== this.#open?.stage;
    this.store.work.lesson = next && { ...next, mine: this.#open?.mine ?? {} };
    this.draw();
    this.page.save();
    if (moved) this.node.querySelector("h2, .btn")?.focus({ preventScroll: sameLesson }); // the chart stays in sight
    return this.#open;
  }

  draw() {
    const open = this.#open;
    const card = this.all.find(({ id }) => id === open?.id);
    this.node.hidden = !card;
    this.node.classList.toggle("predicting", open?.stage === "predict");
    // What a tab happens to show may be the answer.
    for (const [name, { slots }] of Object.entries(this.page.tabs))
      for (const node of [slots.main, slots.inspector, slots.weigh, slots.detect_text])
        node?.classList.toggle("veiled", open?.stage === "predict" && name === card?.tab);
    if (!open || !card) return fill(this.node);
    if (open.stage === "closed") return fill(this.node, this.#leaving(open));
    const stages = STAGES.map((name, index) =>
      h("li", { "aria-current": index === PLACES[open.stage] && "step" }, `${index + 1} ${name}`),
    );
    const heading = h("h2", { tabindex: -1 }, `Lesson ${this.all.indexOf(card) + 1}: ${card.title}`);
    const close = () => this.#go(Object.keys(open.mine).length ? { id: open.id, stage: "closed" } : null);
    const parts = { predict: this.#question, running: this.#progress, look: this.#answer, challenge: this.#challenge };
    const body = parts[open.stage].call(this, card, open);
    const tools = [
      button("Copy address", () => this.#copyAddress(card), { class: ["quiet"] }),
      button("Close", close, { class: ["quiet"] }),
    ];
    refill(this.node, h("header", heading, h("ol.stages", stages), h(".tools", tools)), body);
    return this.node.scrollTo(0, open.verdict || open.hint ? this.node.scrollHeight : 0); // they come last
  }

  /** @param {Card} card */
  #address({ id }) {
    return addressWith(String(new URLSearchParams({ lesson: id })), this.page.config);
  }

  /** @param {Card} card */
  #copyAddress(card) {
    const { node, copy } = copyable("Address", this.#address(card), 2);
    dialog(
      "This lesson's address",
      help("It starts this lesson for anyone who opens it. It holds no work of yours."),
      node,
    );
    return copy();
  }

  /** @param {Card} card @returns {string | false} Why this playground cannot run the lesson. */
  #lacking({ models }) {
    const offered = Object.values(this.page.tabs).flatMap(({ form }) => form.choices.model ?? []);
    const missing = models.filter((/** @type {string} */ name) => !offered.includes(name));
    return missing.length > 0 && `It needs ${missing.join(" and ")}, which this playground does not offer.`;
  }

  /** @param {OpenLesson} open */
  #leaving({ mine }) {
    const back = () => {
      for (const [name, { before }] of Object.entries(mine))
        if (before) this.page.tabs[name].goBackTo(before, "putting your own work back");
      this.#go(null);
    };
    const choices = [button("Put mine back", back, { class: ["primary"] }), button("No, go on", () => this.#go(null))];
    return h(".line", h("p", "The lesson replaced your own prompt and settings with its own."), h(".tools", choices));
  }

  /** @param {Card} card */
  #predict(card) {
    this.page.enter(card.tab);
    this.#go({ id: card.id, stage: "predict" });
  }

  /** @param {Card} card */
  #question(card) {
    /** @type {string[]} */
    const options = card.options;
    const answers = options.map((option, guess) => button(option, () => this.#look(card, guess)));
    const lacking = this.#lacking(card);
    if (lacking) return h(".line", h("p", `This lesson cannot run here. ${lacking}`), this.#next(card));
    return [
      h("p", card.intro),
      h("p", h("strong", card.question)),
      h(".tools", answers, h("span.help", "Your answer loads the real run.")),
    ];
  }

  /** @param {Card} card @param {number} [guess] */
  async #look(card, guess) {
    const tab = this.page.enter(card.tab);
    const open = /** @type {OpenLesson} */ (this.#go({ id: card.id, stage: "running", guess }));
    open.mine[card.tab] ??= { before: copyOf(tab.state) };
    const running = tab.repeat("loading the lesson's run", { request: card.request });
    // An earlier result in one of the tab's tools must not solve the challenge. Undo still has it.
    for (const panel of Object.values(tab.panels))
      if (panel !== tab.panel && !isRunning(panel, card)) (panel.clear(), panel.draw());
    this.draw();
    const { panel, trace } = await running;
    if (this.#open !== open) return;
    this.#go({ id: card.id, stage: trace?.complete ? "look" : "running", guess });
    this.#tellHeight();
    panel.reveal();
  }

  /** @param {Card} card @param {OpenLesson} open */
  #progress(card, open) {
    if (Object.values(this.page.tabs[card.tab].panels).some((panel) => isRunning(panel, card)))
      return h("p", "Running the model…");
    const again = button("Run it again", () => this.#look(card, open.guess));
    return h(".line", h("p", "The run did not finish."), again);
  }

  /** @param {Card} card @param {OpenLesson} open */
  #answer(card, { id, guess }) {
    const answer = card.options[card.answer].replace(/\.$/, "");
    const verdict = guess === card.answer ? "✓ As you predicted." : `✕ Not quite. The answer: ${answer}.`;
    const next = button("On to the challenge", () => this.#go({ id, stage: "challenge", guess }), {
      class: ["primary"],
    });
    return [
      h("p", h("strong", verdict), ` ${card.explanation}`),
      h(".line", h("p", h("strong", "Where to look: "), card.look), next),
    ];
  }

  /** @param {Card} card @param {OpenLesson} open */
  #challenge(card, open) {
    const { verdict, hint, guess } = open;
    const tools = [
      button("Check my run", () => this.#check(card, open), { class: ["primary"], "data-key": "check" }),
      button("Hint", () => this.#go({ ...open, hint: true }), { "data-key": "hint" }),
      button("Start over", () => this.#look(card, guess)),
    ];
    const next = verdict?.passed && this.#next(card);
    const result = [
      verdict && h(".line", h("p", h("strong", verdict.passed ? "✓ Solved. " : "Not yet. "), verdict.message), next),
      hint && h("p", h("strong", "Hint: "), card.hint),
    ];
    return [h(".line", h("p", card.task), h(".tools", tools)), fill(this.#result, result)];
  }

  /** @param {Card} card */
  #next(card) {
    const following = this.all[this.all.indexOf(card) + 1];
    return following && button("Next lesson", () => this.#predict(following), { class: ["primary"] });
  }

  /** The static site looks this up instead. @param {import("./tab.js").Tab} tab @param {Card} card */
  async verdictOn(tab, card) {
    const trace = await tab.newest(card.kind);
    const first = card.kind === "tally" ? "Press Run 1,000 times" : "Try the challenge on the tab below";
    if (!trace) throw new Error(`There is no run of yours to check yet. ${first} first.`);
    const file = await encoded(await traceFile(trace, this.page.config), { lesson: card.id });
    return (await callServer("challenge", file)).verdict;
  }

  /** @param {Card} card @param {OpenLesson} open */
  async #check(card, open) {
    const stillOpen = () => this.#open?.id === open.id && this.#open.stage === "challenge";
    try {
      const tab = this.page.enter(card.tab);
      await tab.settle();
      const verdict = await this.verdictOn(tab, card);
      if (verdict.passed) this.store.tick(card.id);
      if (stillOpen()) this.#go({ ...open, hint: false, verdict });
    } catch (error) {
      if (stillOpen()) fill(this.#result, h("p", /** @type {Error} */ (error).message));
    }
  }
}
