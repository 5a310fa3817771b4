// @ts-check
// The Denoise tab.

import { button, fill, h, help } from "../../dom.js";
import { count, sum } from "../../format.js";
import { differ, same } from "../form.js";
import { asLines, unescaped } from "../newlines.js";
import { run } from "../server.js";
import { stageFile } from "../stages/file.js";
import { isUsed } from "../state/state.js";
import { OwnChoice } from "../stages/choice.js";
import { Tab } from "../tab.js";
import { Conversation } from "./conversation.js";
import { allMasked, textsFrom, typedTexts } from "./texts.js";

/** @import { Request } from "../state/state.js" */
/** @typedef {{ lines: number, tokens: number, texts: Record<string, number> | null }} Trained See playground/ui/trained.py. */

const KNOBS = ["steps", "schedule", "threshold", "entropy_bound", "remask"];
/** @type {Record<string, string[]>} The controls of each source that have their fields' names. */
const OWN = {
  gap: ["prefix", "missing_tokens", "suffix", "temperature", "top_k", "allow_eos"],
  gaps: ["text", "temperature", "top_k", "allow_eos"],
  continue: ["max_new_tokens", "block_size", "window", "temperature", "top_k"],
  texts: [],
};
/** A pin is a token id at a position, so it holds only while these stay the same. */
const LAYOUT = ["model", "texts", "prefix", "missing_tokens", "suffix", "text", "prompt", "messages", "max_new_tokens"];
/** What a run that an earlier release saved in this browser leaves out. */
const EARLIER = { schedule: "cosine", stop: [] };
const WHY_SEVERAL = "Pinning or masking a word also pins the words that were filled by then. ";
const CAVEAT =
  "The default model, ModernBERT, learnt to fill blanks. It was not trained as a diffusion model, and is best at gaps of up to about 14 tokens.";
const PERFECT = "This denoiser knows the texts exactly, so every error is the decoder's.";

/** @param {{name: string, knobs: object}} policy One from the host's file. */
const ownFields = ({ name, knobs }) => ({ policy: name, policy_knobs: knobs });

export class DenoiseTab extends Tab {
  #pins = h(".pins", { role: "status" });
  #pinsDrawn = "";
  #about = h("div");
  /** @type {unknown} */
  #aboutDrawn = null;

  /** @param {import("../form.js").Form} form @param {import("../tab.js").Page} page */
  constructor(form, page) {
    super(form, page);
    this.own = new OwnChoice(this, "policy");
    this.conversation = new Conversation(this);
    const actions = {
      /** @type {import("../../views/types.js").Actions["resume"]} */
      resume: (pins, how) => (form.roll(), this.#again({ pins, ...how, seed: this.values.seed.trim() })),
      recheck: () => this.#again({ check_clashes: true }, ".clashes"),
      /** @type {import("../../views/types.js").Actions["watch"]} */
      watch: (seed) => this.#again({ kind: "infill", times: undefined, policies: undefined, seed }),
    };
    this.addPanel("main", { actions, moved: (request) => this.#moved(request) });
    this.addPanel("validity", { asks: () => this.#validity() });
    this.addPanel("policies", { asks: () => this.#policies() });
    this.addPanel("quality", { asks: () => this.#quality() });
    this.slots.caveat = h("div", this.#pins, this.#about);
    this.slots.own = this.own.node;
    this.slots.conversation = this.conversation.node;
  }

  /** @returns {Trained | undefined} */
  get #trained() {
    const { source, model } = this.values;
    return source !== "texts" && Object.hasOwn(this.config.trained, model) ? this.config.trained[model] : undefined;
  }

  /** @returns {string[]} The knobs that the chosen policy reads. */
  get #knobs() {
    return this.config.policies[this.values.policy] ?? ["steps", "schedule"];
  }

  modes() {
    const { source, layout } = this.values;
    const known = source === "texts" || (this.#trained && source !== "continue");
    const others = [source !== "texts" && "model", known && "known", layout !== "canvas" && "window"];
    return [source, ...this.#knobs, ...others.filter((mode) => typeof mode === "string")];
  }

  /** @returns {Request} What is denoised, and by which model. */
  #task() {
    const { values, form } = this;
    if (values.source === "texts") {
      const texts = textsFrom(values.texts);
      const drawn = { temperature: form.number("texts_temperature"), top_k: form.number("texts_top_k") };
      return { kind: "infill", texts, text: values.texts_text.trim() || allMasked(texts), ...drawn };
    }
    const fields = { model: values.model || null, ...this.#numbers(OWN[values.source]) };
    if (values.source !== "continue") return { kind: "infill", ...fields };
    const ending = { allow_eos: values.continue_allow_eos, stop: form.lines("stop").map(unescaped) };
    return { kind: "continue", ...fields, ...this.conversation.fields(), layout: values.layout || null, ...ending };
  }

  /** @param {string[]} names */
  #numbers(names) {
    return Object.fromEntries(names.map((name) => [name, this.form.number(name)]));
  }

  /** @param {string[]} knobs @returns {Request} */
  #fields(knobs = this.#knobs) {
    const { policy } = this.values;
    return {
      ...this.#task(),
      ...this.#numbers(knobs),
      ...(policy === "own" ? ownFields(this.own.chosen()) : { policy }),
    };
  }

  /** @param {Request} request */
  #moved(request) {
    try {
      const fields = this.#fields();
      return (
        !sameText(fields, request) ||
        differ({ ...fields, kind: null }, { ...EARLIER, ...request }) ||
        stageFile.savedSince(request)
      );
    } catch {
      return true; // the controls cannot be read, and Denoise will say why
    }
  }

  /** The pins of the run on show, and whether they fit the text in the controls. */
  #pinned() {
    /** @type {Request} */
    const request = this.panel.trace?.request ?? {};
    const [pins, size] = [request.pins ?? {}, Object.keys(request.pins ?? {}).length];
    try {
      return { pins, size, fit: size > 0 && sameText(this.#task(), request) };
    } catch {
      return { pins, size, fit: false };
    }
  }

  touch() {
    super.touch();
    this.own.draw(this.values.policy === "own");
    this.conversation.draw();
    this.#drawAbout();
    const { size, fit } = this.#pinned();
    if (this.#pinsDrawn === (this.#pinsDrawn = `${size} ${fit}`)) return;
    const pins = count(size, "pin");
    const kept = [
      `Denoise and the comparisons keep your ${pins}. ${size > 1 ? WHY_SEVERAL : ""}`,
      button("Denoise with none", () => this.act("unpin")),
    ];
    const dropped = `The text or the model has changed, so Denoise will drop your ${pins}. Undo goes back.`;
    fill(this.#pins, size > 0 && h("p.notice", fit ? kept : dropped));
  }

  /** The pins that the next run keeps. */
  #kept() {
    const { pins, fit } = this.#pinned();
    return fit ? pins : {};
  }

  #drawAbout() {
    const about = this.values.source === "texts" ? PERFECT : (this.#trained ?? CAVEAT);
    if (this.#aboutDrawn === (this.#aboutDrawn = about)) return;
    if (typeof about === "string") return void fill(this.#about, help(about));
    /** @type {(request: Request) => void} */
    const use = (request) => void this.repeat("using the model's lines", { request }, { lock: false });
    const whole = () => this.#wholeLine(about);
    const { texts } = about;
    const tools = [
      button("Write a whole line", () => use(whole())),
      texts &&
        button("Use the perfect denoiser", () => use({ ...whole(), model: null, texts, text: allMasked(texts) })),
    ];
    const learnt = `This model learnt ${count(about.lines, "line")}. Run 1,000 times sets it beside the perfect denoiser for them.`;
    fill(this.#about, help(learnt), h(".tools", tools));
  }

  /** @param {Trained} trained @returns {Request} */
  #wholeLine({ tokens }) {
    const drawn = { temperature: 1, top_k: 0, allow_eos: false, policy: "random", steps: tokens, schedule: "linear" };
    return { kind: "infill", model: this.values.model, text: `[gap ${tokens}]`, ...drawn, seed: this.form.nextSeed() };
  }

  /** A host that starts on a trained model gets an example of that model, in place of the recorded one. */
  draw() {
    const [trained, { state }] = [this.#trained, this];
    if (!trained || isUsed(state)) return;
    const request = { ...this.#wholeLine(trained), kind: "tally", times: 100 };
    const show = (/** @type {import("../state/state.js").Trace | null} */ trace) => {
      if (!trace || state !== this.state || isUsed(state) || this.panel.busy) return;
      this.restore(trace.request, { lock: false }).show(trace, "Example");
    };
    if (!location.hash && !Object.values(this.page.tabs).some((tab) => isUsed(tab.state))) this.page.enter("denoise");
    run(request, {}).then(show, (error) => this.panel.report(error));
  }

  run() {
    return this.#denoise({ pins: this.#kept() });
  }

  tally() {
    this.panel.reveal();
    return this.#denoise({ pins: this.#kept(), kind: "tally" });
  }

  /** Its button is the last thing on the page, so the chart would be drawn below the screen. */
  validity() {
    const panel = this.panels.validity;
    const onStart = () => requestAnimationFrame(() => panel.node.scrollIntoView({ block: "nearest" }));
    return panel.run(this.#validity(), { onStart });
  }

  unpin() {
    return this.#denoise({});
  }

  /** @param {Request} changes */
  #denoise(changes) {
    const fields = this.#fields();
    this.form.roll();
    return this.panel.run({ ...fields, ...changes, seed: this.values.seed.trim() });
  }

  /** @param {Request} changes */
  async #again(changes, part = ".story") {
    const trace = await this.panel.run({ ...this.panel.trace?.request, ...changes });
    (trace ? this.panel.node.querySelector(part) : this.panel.top).scrollIntoView({ block: "nearest" });
  }

  /** @returns {Request} With every policy's knobs, since several policies will run. */
  #shared() {
    return { ...this.#fields(KNOBS), pins: this.#kept(), seed: this.form.nextSeed() };
  }

  #validity() {
    const policies = [...Object.keys(this.config.policies), ...this.own.names].slice(0, 16);
    return { ...this.#shared(), kind: "tally", policies, times: this.#trained ? 50 : 200 };
  }

  #policies() {
    /** @type {string[]} */
    const ticked = this.values.policies;
    const each = ticked.flatMap((policy) =>
      policy === "own" ? this.own.names.map((name) => ownFields(this.own.chosen(name))) : { policy, policy_knobs: {} },
    );
    if (!each.length) throw new Error("Policies: tick at least one.");
    const request = this.#shared();
    const runs = each.map((fields) => [fields.policy.replaceAll("_", " "), { ...request, ...fields }]);
    return { kind: "compare", runs: Object.fromEntries(runs) };
  }

  /** Doubling up to one step for each mask: more steps than masks would change nothing. */
  #quality() {
    const request = this.#fields();
    const gaps = sum([...(request.text ?? "").matchAll(/\[gap[ :=]*(\d*) *\]/gi)].map(([, size]) => Number(size || 3)));
    const masks =
      request.missing_tokens ?? (request.block_size ? Math.min(request.block_size, request.max_new_tokens) : gaps);
    const values = [...[1, 2, 4, 8, 16, 32].filter((steps) => steps < masks), Math.max(1, masks)];
    const denoise = { ...request, pins: this.#kept(), steps: 1, seed: this.form.nextSeed() };
    return { kind: "compare", runs: { denoise }, sweep: { field: "steps", values } };
  }

  /** @param {Request} request */
  toolFor({ kind, sweep, policies }) {
    if (kind === "compare") return sweep ? "quality" : "policies";
    return policies?.length ? "validity" : undefined;
  }

  /** @param {Request} request @param {Request} whole */
  write(request, whole) {
    const { kind, texts, text, policy } = request;
    const source = kind === "continue" ? "continue" : texts ? "texts" : text == null ? "gap" : "gaps";
    /** @param {string} name */
    const choice = (name) => (Object.hasOwn(this.config.policies, name) ? name : "own");
    const compared = this.toolFor(whole) === "policies" && Object.values(whole.runs).flatMap((run) => run.policy ?? []);
    this.form.write({
      ...Object.fromEntries([...KNOBS, ...OWN[source], "model"].map((name) => [name, request[name]])),
      schedule: request.schedule ?? EARLIER.schedule,
      ...(whole.sweep?.field === "steps" && { steps: null }),
      ...(compared && { policies: [...new Set(compared.map(choice))] }),
      ...(choice(policy) === "own" && { own_policy: policy, policy_knobs: { [policy]: request.policy_knobs } }),
      ...(source === "texts" && this.#textsValues(request)),
      ...(source === "continue" && this.#continueValues(request)),
      source,
      policy: choice(policy),
      seed: String(request.seed),
    });
  }

  /** @param {Request} request */
  #textsValues({ texts, text, prefix, missing_tokens, suffix, temperature, top_k }) {
    const gapped = text ?? `${prefix} [gap ${missing_tokens}] ${suffix}`.trim();
    const texts_text = gapped === allMasked(texts) ? "" : gapped;
    return { texts: typedTexts(texts), texts_text, texts_temperature: temperature, texts_top_k: top_k };
  }

  /** @param {Request} request */
  #continueValues(request) {
    const { allow_eos, layout, stop = [] } = request;
    const values = { continue_allow_eos: allow_eos, layout: layout ?? "", stop: asLines(stop) };
    return { ...this.conversation.valuesFor(request), ...values };
  }
}

/** @type {(fields: Request, request: Request) => boolean} Whether a request is for the same text and model. */
const sameText = (fields, request) =>
  (fields.kind === "continue") === (request.kind === "continue") &&
  ["texts", "text", "messages"].every((name) => same(fields[name] ?? null, request[name] ?? null)) &&
  !differ(Object.fromEntries(LAYOUT.map((name) => [name, fields[name]])), request);
