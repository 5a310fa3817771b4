// @ts-check
// The Start tab, for a first visit: one sentence, its probabilities, a temperature and a dart.

import { button, fill, h } from "../../dom.js";
import { readable } from "../../views/tokens.js";
import { same } from "../form.js";
import { distribution, lost, served } from "../server.js";
import { Tab } from "../tab.js";
import { Board, OTHERS, endsText, nameOf, chanceText } from "./board.js";
import { captions, headline, otherTabs } from "./captions.js";
import { chancesIn, recordedChances } from "./chances.js";

/** @import { Token } from "#trace" */
/** @import { Chances, Question, Recording } from "./chances.js" */

const LONGEST_SENTENCE = 300; // characters
const PATIENCE_MS = 400; // a quicker answer needs no word about the wait
const INVITATION = "The bars are the chances of what comes next. A dart will fall at a random spot, and pick one.";

/** @type {(question: Question) => import("../state/state.js").Request} */
const requestFor = (question) => ({ kind: "distribution", preset: "raw", ...question });

/** @param {Chances} chances */
function outcome({ leaders, hit }) {
  const leader = leaders.find(({ id }) => id === hit.id);
  const name = `“${nameOf(hit.text)}”`;
  const told = leader
    ? `The dart hit ${name}, which had a chance of ${chanceText(leader.p)}.`
    : `The dart landed among ${OTHERS}, where each has its own thin slice. It hit ${name}.`;
  return endsText(hit.text) ? `${told} That token ends the text.` : `${told} The bars move on to the next token.`;
}

export class StartTab extends Tab {
  /** @type {Recording | undefined} */
  #recording;
  #firstSeed = 0;
  /** Whether the model has answered, so that any seed will do. */
  #live = false;
  /** @type {Question | null} The question that the model is working on. */
  #asking = null;
  /** @type {Question | null} The question that the bars answer. */
  #shown = null;
  #throwing = false;
  #presses = 0;

  #board = new Board();
  #told = h("p.start-told", { role: "status" });
  #problem = h(".start-problem", { role: "alert" });
  #degrees = h("span.start-degrees", { "aria-hidden": "true" });
  #slider = h("input", { type: "range", id: "start-temperature", min: 0, max: 2, step: 0.1 });
  #pick = button("Pick the next word", () => this.#press(), { class: ["primary", "start-pick"] });
  #box = h("input.text", { type: "text", id: "start-own", autocomplete: "off", placeholder: "My cat is afraid of" });
  #toExample = button("Back to the example", () => (this.#begin(""), this.#pick.focus()), { class: ["link"] });

  /** @param {import("../form.js").Form} form @param {import("../tab.js").Page} page */
  constructor(form, page) {
    super(form, page);
    // `prompt` is what the box holds, and `sentence` the one in use: empty for the example.
    const blank = { prompt: "", sentence: "", picked: [], temperature: 1, seed: null, told: INVITATION, answer: null };
    for (const [key, value] of Object.entries(blank)) form.declare(key, value);
    this.#box.oninput = () => form.write({ prompt: this.#box.value });
    this.#slider.oninput = () => {
      form.write({ temperature: this.#slider.valueAsNumber, seed: this.#question.seed });
      this.#interrupt();
    };
    this.slots.main = this.#layout();
  }

  #layout() {
    const ends = h(".start-ends", { "aria-hidden": "true" }, h("span", "predictable"), h("span", "surprising"));
    const dial = h(
      ".start-dial",
      h("label", { for: this.#slider.id }, "Temperature"),
      this.#degrees,
      this.#slider,
      ends,
    );
    const again = button("Start again", () => this.#begin(this.values.sentence), { class: ["start-again"] });
    /** @param {Event} event */
    const onsubmit = (event) => (event.preventDefault(), this.#useOwn());
    const own = h(
      "form.start-own",
      { onsubmit },
      h("label", { for: this.#box.id }, "Or begin a sentence of your own"),
      this.#box,
      h("button.btn", "Use my sentence"),
      this.#toExample,
      this.undoButtons.node,
    );
    const controls = h(".start-controls", dial, this.#pick, again);
    return h(
      ".start",
      headline(() => this.#box.focus()),
      h(".start-stage", this.#board.node, this.#told, this.#problem, controls),
      captions(this.page.openLesson, () => this.#openSampler()),
      own,
      otherTabs(this.page.enter),
    );
  }

  /** @returns {Question} */
  get #question() {
    const { model, sentence, temperature, seed } = this.values;
    const [prompt, generated] = [sentence || this.#recording?.prompt, this.#picked.map(({ id }) => id)];
    return { model: model || null, prompt, generated, temperature, seed: seed ?? this.#firstSeed };
  }

  /** @returns {Token[]} */
  get #picked() {
    return this.values.picked;
  }

  /** @returns {Chances | null} The answer to the present question, if it is at hand. */
  get #chances() {
    const { answer } = this.values;
    if (same(answer?.question, this.#question)) return answer.odds;
    return this.#recording ? recordedChances(this.#recording, this.#question) : null;
  }

  /** The prompt's tokens, or the prompt whole until the model has split it. @returns {string[]} */
  get #given() {
    const [{ answer }, { prompt }] = [this.values, this.#question];
    const known = [this.#recording, answer && { prompt: answer.question.prompt, given: answer.odds.given }];
    return known.find((it) => it?.prompt === prompt)?.given ?? [prompt];
  }

  get #ended() {
    return this.#picked.some(({ text }) => endsText(text));
  }

  draw() {
    this.#box.value = this.values.prompt;
    this.#interrupt();
  }

  reconnected() {
    this.#refresh();
  }

  /** The visitor has done something else, so a dart in the air lands at once. */
  #interrupt() {
    this.#presses = 0;
    this.#board.hurry();
    this.#refresh();
  }

  /** Bring the screen up to date, and throw the next dart if one is due. */
  #refresh() {
    const { temperature, sentence, told } = this.values;
    this.#slider.value = temperature;
    this.#degrees.textContent = temperature.toFixed(1);
    this.#toExample.hidden = !sentence;
    if (!this.#recording) return void this.#fetchRecording();
    const [question, chances] = [this.#question, this.#ended ? null : this.#chances];
    if (!chances && !this.#ended) void this.#ask(question);
    if (this.#throwing) return;

    this.#write();
    this.#pick.ariaDisabled = String(this.#ended);
    if (chances || this.#ended) {
      if (this.#told.textContent !== told) fill(this.#told, told);
      fill(
        this.#problem,
        chances?.notices.map((notice) => h("p.notice", notice)),
      );
    }
    if (!chances && same({ ...this.#shown, temperature }, question)) return this.#board.fade();
    this.#board.draw(chances);
    this.#shown = chances && question;
    if (chances && this.#presses) void this.#throwDart(chances);
  }

  #write() {
    const picked = this.#picked.map(({ text }) => text);
    this.#board.write(this.#given, picked, !this.#ended);
  }

  async #fetchRecording() {
    try {
      /** @type {Recording} */
      const recording = await (await fetch(served("start.json"))).json();
      const seeds = Object.keys(recording.darts).map(Number);
      this.#firstSeed ||= seeds[Math.floor(Math.random() * seeds.length)];
      this.#recording = recording;
    } catch {
      return this.#complain(lost().message);
    }
    this.#refresh();
  }

  /** One question at a time. If the visitor has moved on meanwhile, the newest is asked next. @param {Question} question */
  async #ask(question) {
    if (this.#asking) return;
    this.#asking = question;
    const waiting = () => !this.#chances && !this.#ended && !this.#throwing;
    const progress = h("progress", { "aria-label": "Getting the model ready" });
    let reason = "Asking the model…";
    const tell = () => waiting() && !progress.isConnected && fill(this.#told, reason, progress);
    const timer = setInterval(tell, PATIENCE_MS);
    /** @param {import("../server.js").Status} status */
    const onStatus = (status) => {
      if (!status) return;
      const next = `This needs the model, which is ${status[0].startsWith("Downloading") ? "still downloading" : "not ready yet"}.`;
      if (next !== reason) progress.remove();
      reason = next;
      if (status[1] != null) progress.value = status[1];
    };
    let failure = "The model gave no answer.";
    try {
      const trace = await this.askModel(requestFor(question), true, { onStatus });
      this.#live ||= Boolean(trace);
      if (trace && same(question, this.#question)) this.form.write({ answer: { question, odds: chancesIn(trace) } });
    } catch (error) {
      failure = /** @type {Error} */ (error).message;
    }
    clearInterval(timer);
    this.#asking = null;
    if (this.#chances || !same(question, this.#question)) return this.#refresh();
    this.#presses = 0;
    if (progress.isConnected) fill(this.#told);
    this.#complain(failure, this.wayOn(requestFor(question)));
  }

  /** The static site, which has no model, replaces this and `wayOn`. @type {typeof distribution} */
  askModel(request, needed, options) {
    return distribution(request, needed, options);
  }

  /** What to offer when the model gave no answer. @param {import("../state/state.js").Request} _request @returns {HTMLElement} */
  wayOn(_request) {
    return button("Try again", () => (fill(this.#problem), this.#refresh()));
  }

  /** @param {...import("../../dom.js").Child} words */
  #complain(...words) {
    fill(this.#problem, h("p.line.error", words));
  }

  /** Quick presses each make a token. While the model is being waited for, only one is kept. */
  #press() {
    if (this.#ended) return;
    this.#presses = this.#throwing ? this.#presses + 1 : 1;
    this.#board.hurry();
    this.#refresh();
  }

  /** The pick is saved before it is shown, so a reload in mid-throw keeps it. @param {Chances} chances */
  async #throwDart(chances) {
    const question = this.#question;
    [this.#presses, this.#throwing] = [this.#presses - 1, true];
    this.form.write({ picked: [...this.#picked, chances.hit], seed: question.seed, told: outcome(chances) });
    this.#refresh(); // the model works on the next probabilities while the dart falls
    if (!this.#live) void this.#lookForModel({ ...question, generated: [] });
    const landed = () => fill(this.#told, this.values.told);
    const thrown = this.#board.throwDart(chances, landed, () => this.#write());
    if (this.#presses) this.#board.hurry();
    await thrown;
    this.#throwing = false;
    this.#refresh();
  }

  /** It asks only for logits that the server already holds, so it starts no run. @param {Question} question */
  async #lookForModel(question) {
    if (await this.askModel(requestFor(question), false).catch(() => null)) this.#live = true;
  }

  /** Start a sentence with new darts. Until the model is there, the example takes the recorded ones in turn. @param {string} sentence */
  #begin(sentence) {
    if (this.#picked.length || this.values.sentence) this.remember("starting again");
    const recorded = Object.keys(this.#recording?.darts ?? {}).map(Number);
    const next = recorded[(recorded.indexOf(this.#question.seed) + 1) % recorded.length];
    const seed = sentence || this.#live ? Number(this.form.nextSeed()) : next;
    this.form.write({ sentence, picked: [], seed, told: INVITATION });
    fill(this.#problem);
    this.#interrupt();
  }

  #useOwn() {
    const sentence = this.#box.value.trim(); // a token brings its own space
    const { length } = [...sentence];
    if (!length) this.#complain("Your sentence is empty. Type a few words, and the model will go on from them.");
    else if (length > LONGEST_SENTENCE)
      this.#complain(`Your sentence is too long. Cut it to ${LONGEST_SENTENCE} characters, or use the Sampler tab.`);
    else {
      this.#begin(sentence);
      this.#pick.focus({ preventScroll: true });
    }
    this.#board.node.parentElement.scrollIntoView({ block: "nearest" });
  }

  #openSampler() {
    const { model, prompt, temperature, seed } = this.#question;
    const written = readable(this.#picked.map(({ text }) => text).filter((text) => !endsText(text))).join("");
    const request = { ...this.config.knobs, kind: "distribution", model, prompt: prompt + written, temperature, seed };
    return this.page.enter("sampler").repeat("bringing the sentence from Start", { request }, { lock: false });
  }
}
