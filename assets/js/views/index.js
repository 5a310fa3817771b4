// @ts-check
// Which view draws which kind of trace. A view has `node`, and `update()` for when its trace has grown or ended.

import { h, help } from "../dom.js";
import { clipped, count, duration } from "../format.js";
import { AccuracyView, accuracyFacts } from "./accuracy.js";
import { BeamView } from "./beam.js";
import { ChooseView } from "./choose.js";
import { CompareView } from "./compare.js";
import { DecidedView } from "./decided.js";
import { DenoiseView } from "./denoise.js";
import { DetectView } from "./detect.js";
import { PreventView } from "./prevent.js";
import { ResponseView } from "./response.js";
import { SampleView } from "./sample.js";
import { ScoreView } from "./score.js";
import { SearchView } from "./search.js";
import { TallyView } from "./tally.js";
import { TwoModelsView, hasTwoModels } from "./two_models.js";
import { UnloopView } from "./unloop.js";
import { WeighView } from "./weigh.js";
import { SpeculateView } from "./speculate.js";

/** @import { Trace } from "#trace" */
/** @import { Actions, Live } from "./types.js" */
/** @typedef {{ node: HTMLElement, update(): void }} View */

/** @type {Record<Trace["request"]["kind"], [new (trace: any, actions: Actions) => View, string]>} */
const KINDS = {
  sample: [SampleView, "Sampling"],
  distribution: [SampleView, "The next token"],
  text: [SampleView, "A given text"],
  beam: [BeamView, "Beam search"],
  search: [SearchView, "The likeliest texts"],
  infill: [DenoiseView, "Filling gaps"],
  continue: [DenoiseView, "Continuing by denoising"],
  tally: [TallyView, "Denoising many times"],
  score: [ScoreView, "Ranked answers"],
  choose: [ChooseView, "Choosing among samples"],
  compare: [CompareView, "A comparison"],
  accuracy: [AccuracyView, "Accuracy"],
  detect: [DetectView, "Looking for a watermark"],
  response: [ResponseView, "A server's response"],
  prevent: [PreventView, "What would have prevented it"],
  unloop: [UnloopView, "Ending a loop"],
  decided: [DecidedView, "Where the answer was decided"],
  weigh: [WeighView, "Masking against conditioning"],
  speculate: [SpeculateView, "Speculation"],
};

/** @type {(request: Trace["request"]) => (typeof KINDS)["text"]} */
const entryFor = (request) => (hasTwoModels(request) ? [TwoModelsView, "Two models"] : KINDS[request.kind]);

/** @type {(trace: Live<Trace>, actions?: Actions) => View} */
export const viewFor = (trace, actions = {}) => new (entryFor(trace.request)[0])(trace, actions);

/** @param {Trace} trace */
export function titleOf({ request }) {
  /** @type {{ kind: string, messages?: { content: string }[] | null } & Record<string, any>} */
  const { messages, text, prompt, prefix } = "runs" in request ? Object.values(request.runs)[0] : request;
  const subject =
    ("prompts" in request && request.prompts?.[0]) || messages?.at(-1)?.content || text || prompt || prefix;
  return entryFor(request)[1] + (subject ? `: ${clipped(subject, 60)}` : "");
}

/**
 * Who wrote a run, and on which dice.
 * @param {Trace} trace
 */
export function caption({ request, model, stats, steps, complete }) {
  if (request.kind === "response")
    return [request.written_by, count(steps.length, "token")].filter(Boolean).join(" · ");
  if (request.kind === "accuracy")
    return [!complete && "Stopped", ...accuracyFacts(request)].filter(Boolean).join(" · ");
  if (hasTwoModels(request)) return [!complete && "Stopped", count(steps.length, "token")].filter(Boolean).join(" · ");
  const given = request.kind === "choose" && request.texts != null; // then a judge, or no model at all, reads them
  const named = given && !model ? stats.forward_passes > 0 && request.judge : "model" in request && request.model;
  const texts = "runs" in request && count(steps.length, "text");
  return [!complete && "Stopped", named || model?.id, !given && seedOf(request), texts].filter(Boolean).join(" · ");
}

/**
 * Only where the dice decided something.
 * @param {Exclude<Trace["request"], { kind: "accuracy" }>} request
 */
function seedOf(request) {
  if (!("seed" in request) || request.kind === "text" || request.kind === "prevent") return false;
  if (request.kind === "search") return false;
  if (request.kind === "tally") return `seeds from ${request.seed}`;
  if (request.kind === "weigh") return !request.choices && `seed ${request.seed}`;
  if (request.kind === "beam") return request.stochastic && `seed ${request.seed}`;
  const byChance =
    "policy" in request
      ? ["random", "ancestral"].includes(request.policy)
      : 0 < request.xtc_probability && request.xtc_probability < 1;
  return (request.temperature > 0 || byChance) && `seed ${request.seed}`;
}

/**
 * What a run cost, and what ran it. One that was cut short by a lost connection never got its counts.
 * @param {Trace} trace
 */
export function machinery({ request, model, stats, complete }) {
  if (request.kind === "response") return [];
  const passes = stats.forward_passes
    ? count(stats.forward_passes, "forward pass", "forward passes")
    : complete && "no model call";
  // A comparison lists each decoder's passes, and its total would also hold those that measured the texts.
  const cost = [!("runs" in request) && passes, (complete || stats.latency_ms > 0) && duration(stats.latency_ms)];
  const ran = model && "model" in request && request.model && request.kind !== "detect"; // that needs only a tokenizer
  const engine =
    ran && `Engine: ${model.engine} on ${model.device}, ${model.precision}. Sampling kernels: ${model.kernels}.`;
  return [cost.filter(Boolean).join(" · "), engine].filter(Boolean).map((line) => help(line));
}

/** @param {Trace} trace */
export const notices = (trace) => trace.notices.map((notice) => h("p.notice", notice));
