// Which view draws which kind of trace. A view has `node`, and `update()` for when its trace has grown or ended.

import { h } from "../dom.js";
import { clipped, count, duration } from "../format.js";
import { BeamView } from "./beam.js";
import { CompareView } from "./compare.js";
import { DenoiseView } from "./denoise.js";
import { SampleView } from "./sample.js";
import { ScoreView } from "./score.js";

const KINDS = {
  sample: [SampleView, "Sampling"],
  distribution: [SampleView, "The next token"],
  text: [SampleView, "A given text"],
  beam: [BeamView, "Beam search"],
  infill: [DenoiseView, "Filling gaps"],
  continue: [DenoiseView, "Continuing by denoising"],
  score: [ScoreView, "Ranked answers"],
  compare: [CompareView, "A comparison"],
};

/** `actions` are what the view may ask of a live model. A replay has none. */
export const viewFor = (trace, actions = {}) => new KINDS[trace.request.kind][0](trace, actions);

export function titleOf({ request }) {
  const { messages, text, prompt, prefix } = Object.values(request.runs ?? {})[0] ?? request;
  const subject = request.prompts?.[0] || messages?.at(-1).content || text || prompt || prefix;
  return KINDS[request.kind][1] + (subject ? `: ${clipped(subject, 60)}` : "");
}

/** The facts of a run, in one line. */
export function caption({ request, model, stats, steps, complete }) {
  const seeded =
    request.seed != null && (request.temperature > 0 || request.policy === "random") && request.kind !== "text";
  const passes = stats.forward_passes ? count(stats.forward_passes, "forward pass", "forward passes") : "no model call";
  // A comparison lists each decoder's passes, and its total would also hold those that measured the texts.
  const work = request.runs ? count(steps.length, "text") : passes;
  const facts = [!complete && "Stopped", request.model ?? model?.id, seeded && `seed ${request.seed}`, work];
  return [...facts, duration(stats.latency_ms)].filter(Boolean).join(" · ");
}

export const machinery = ({ request, model }) =>
  model &&
  request.model &&
  `Engine: ${model.engine} on ${model.device}, ${model.precision}. Sampling kernels: ${model.kernels}.`;

export const notices = (trace) => trace.notices.map((notice) => h("p.notice", notice));
