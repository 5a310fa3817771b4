// @ts-check
// Accuracy: questions with expected answers, put to several decoders, and one reply opened in the inspector.

import { h, keepInView, within } from "../../dom.js";
import { count } from "../../format.js";
import { AccuracyView } from "../../views/accuracy.js";
import { askAbout } from "../branches.js";
import { Constraint } from "../constraint.js";
import { checkSize, filePicker } from "../files.js";
import { same } from "../form.js";
import { Knobs } from "../knobs.js";
import { asLines } from "../newlines.js";
import { preventing } from "../prevention.js";
import { questionsIn, questionsText } from "../questions.js";
import { BEAM, MINE, Tool } from "./tool.js";

/** @import { Request, Trace } from "../state/state.js" */

const DIFFERS =
  "Written again just now, this is not quite the text that was marked: the model, or its rounding, has changed.";

export class AccuracyTool extends Tool {
  /** @param {import("../form.js").Form} form @param {import("../tab.js").Page} page */
  constructor(form, page) {
    super(form, page);
    form.declare("opened", -1); // the step whose reply is in the inspector
    this.knobs = new Knobs(this);
    this.constraint = new Constraint(this);
    this.addPanel("main", {
      asks: () => this.request(),
      display: (trace, replaced) => this.#display(trace, replaced.trace !== trace),
    });
    const { prevent, apply } = preventing(this);
    /** @type {typeof apply} */
    const applyToMine = (knob, setting, also) => {
      const news = apply(knob, setting, also);
      this.#adoptOpened({ [knob]: setting });
      return news;
    };
    /** @param {string} why_not */
    const whyNot = (why_not) =>
      this.panels.reply.run({ ...this.panels.reply.trace?.request, why_not, add_spaces: true }, { undoable: false });
    this.addPanel("reply", { actions: { ask: askAbout, prevent, apply: applyToMine, whyNot } });
    this.#takeFiles();
  }

  modes() {
    return this.values.chatting ? ["chat"] : [];
  }

  /** @returns {Request} Its `questions` are still the box's text, which the server has to read. */
  request() {
    const { questions, check, vote_on, chatting: as_chat, system, model, seed } = this.values;
    if (!questions.trim()) throw new Error("Questions is empty: paste some, or choose a file.");
    // Reasoning would use up a short length limit before the answer began.
    const chat = as_chat && { system, thinking: Object.hasOwn(this.config.thinking, model) ? false : null };
    const shared = { model: model || null, ...this.knobs.limits(), seed: seed.trim() };
    const marking = { check, vote_on: vote_on === "check" ? null : vote_on };
    return { kind: "accuracy", questions, ...marking, as_chat, ...chat, ...shared, runs: this.#runs() };
  }

  #runs() {
    const { decoders, presets, voters: n } = this.values;
    if (!decoders.length && !presets.length) throw new Error("Decoders: tick at least one.");
    if (decoders.includes("vote") && !(Number.isInteger(n) && n >= 2))
      throw new Error("Samples in a vote must be a whole number, and at least 2.");
    const sampled = { kind: "sample", ...this.constraint.fields() };
    const mine = { ...sampled, ...this.knobs.fields() };
    /** @type {[unknown, string, Request][]} Whether each is ticked, its label, and its request. */
    const all = [
      [decoders.includes("greedy"), "greedy", { ...sampled, preset: "greedy" }],
      ...presets.map((/** @type {string} */ preset) => [true, preset, { ...sampled, preset }]),
      [decoders.includes("mine"), MINE, mine],
      [decoders.includes("vote"), `vote of ${n}`, { ...mine, n }],
      [decoders.includes("beam"), BEAM, { ...sampled, kind: "beam" }],
    ];
    return Object.fromEntries(all.filter(([ticked]) => ticked).map(([, label, run]) => [label, run]));
  }

  async run() {
    this.form.roll();
    const request = this.request();
    const { questions } = await questionsIn(new File([request.questions], "Questions"));
    return this.panel.run({ ...request, questions });
  }

  /** A file's questions go into the box, where they can be seen and changed. */
  #takeFiles() {
    /** @param {File} file */
    const take = async (file) => {
      checkSize(file, this.config.uploadBytes);
      const { questions, notice } = await questionsIn(file);
      this.remember("choosing a file of questions");
      this.form.write({ questions: questionsText(questions) });
      const doubt = notice ? ` ${notice} If that is wrong, save it as UTF-8.` : "";
      this.panel.tell(`${file.name}: ${count(questions.length, "question")}, now in the box.${doubt}`);
    };
    /** @param {unknown} error */
    const report = (error) => this.panel.refuse(error);
    const picker = filePicker("Choose a file", ".csv,.tsv,.jsonl,.json,.txt", take, report);
    this.slots.file = h(".tools", picker, h("span.help", "or drop one on the box"));
    document.addEventListener("drop", (event) => {
      const file = event.dataTransfer?.files[0];
      if (!file || !(event.target instanceof Element && event.target.closest("#accuracy-tab .input"))) return;
      event.preventDefault();
      event.stopPropagation(); // The page would open it as a trace.
      take(file).catch(report);
    });
  }

  /** @param {Trace} trace @param {boolean} isNew */
  #display(trace, isNew) {
    const { reply } = this.panels;
    if (isNew) (this.form.reset("opened"), reply.clear(), reply.draw());
    const view = new AccuracyView(/** @type {any} */ (trace), { inspect: this.#inspect.bind(this, trace) });
    if (trace.steps[this.values.opened]) view.show(this.values.opened);
    return view;
  }

  /**
   * A run keeps only the texts, so the model writes this reply again, on the same dice, with a full record.
   * @param {Trace} trace
   * @param {number} index
   * @param {() => unknown} onWritten
   */
  async #inspect({ request, steps }, index, onWritten) {
    const { label, question, seed, texts, winner } = steps[index];
    const { reply } = this.panels;
    const content = request.questions[question].question;
    const system = request.system.trim() ? [{ role: "system", content: request.system }] : [];
    const input = request.as_chat
      ? { prompt: null, messages: [...system, { role: "user", content }], thinking: request.thinking }
      : { prompt: content };
    this.form.write({ opened: index });
    const again = await reply.run({ ...request.runs[label], ...input, seed }, { undoable: false });
    if (!again?.complete) return;
    /** @type {(outputs: any[]) => number[][]} */
    const tokens = (outputs) => outputs.slice(0, texts.length).map(({ token_ids }) => token_ids);
    if (!same(tokens(again.outputs), tokens(texts))) reply.remark(DIFFERS);
    onWritten();
    if (again.request.kind !== "sample") return;
    const { logprobs } = again.outputs[winner];
    await reply.view.select(winner, logprobs.indexOf(Math.min(...logprobs))); // its least likely token
    const [story] = within(reply.node, ".story");
    if (story) keepInView(story, story.querySelector(".selected"));
  }

  /** A cut was worked out for the opened reply's knobs, so those become the visitor's own. @param {Request} cut */
  #adoptOpened(cut) {
    const others = { model: null, max_new_tokens: null, stop: null, seed: this.values.seed };
    this.knobs.restore({ ...this.panels.reply.trace?.request, ...others, ...cut });
    const { decoders } = this.values;
    if (!decoders.includes("mine") && !decoders.includes("vote")) this.form.write({ decoders: [...decoders, "mine"] });
  }

  /** @param {Request} request */
  write({ questions, check, vote_on, as_chat, system, runs }) {
    const [all, labels] = [Object.values(runs), Object.keys(runs)];
    const presets = labels.filter((label) => Object.hasOwn(this.config.presets, label));
    const own = labels.filter((label) => !presets.includes(label)).map((label) => runs[label]);
    const [mine, vote] = [own.find(({ n }) => n === 1), own.find(({ n }) => n > 1)];
    const ticks = { greedy: presets.includes("greedy"), mine, vote, beam: own.find(({ kind }) => kind === "beam") };
    if (mine ?? vote) this.knobs.restore(mine ?? vote);
    const { model, max_new_tokens, stop, seed } = mine ?? vote ?? all[0];
    this.constraint.restore(mine ?? vote ?? all[0]);
    this.form.write({
      questions: questionsText(questions),
      check,
      vote_on: vote_on ?? "check",
      chatting: as_chat,
      system,
      voters: vote?.n,
      ...{ model, max_new_tokens, stop: asLines(stop), seed: seed == null ? null : String(seed) },
      decoders: Object.entries(ticks).flatMap(([name, ticked]) => (ticked ? [name] : [])),
      presets: presets.filter((name) => name !== "greedy"),
    });
  }
}
