// @ts-check
// What the Start tab shows of one step. It comes from the recording, or from the model's own answer.

import { sum } from "../../format.js";

/** @import { DistributionTrace, Token } from "#trace" */
/** @typedef {{model: string | null, prompt: string, generated: number[], temperature: number, seed: number}} Question */

/**
 * @typedef {object} Chances
 * @property {string[]} given The prompt's tokens.
 * @property {(Token & {p: number})[]} leaders The likeliest tokens, with their probabilities at this temperature.
 * @property {number} rest The probability of all the other tokens together.
 * @property {number} dart Where the dart will land, from 0 to 1.
 * @property {Token} hit The token that lies there.
 * @property {string[]} notices
 */

/**
 * @typedef {object} Place One point of a sentence. `rest` and each list of `hits` have an entry for each temperature.
 * @property {number[]} leaders Token ids.
 * @property {number[]} logits Those of the leaders.
 * @property {number[]} rest Summed over the whole vocabulary.
 * @property {Record<string, number[] | undefined>} hits By seed.
 */

/**
 * @typedef {object} Recording Written by scripts/record_start.py.
 * @property {string} model
 * @property {string} prompt
 * @property {string[]} given
 * @property {number[]} temperatures
 * @property {Record<string, number[]>} darts By seed, one for each step.
 * @property {Record<string, string>} texts By token id.
 * @property {Record<string, Place | undefined>} places By the ids of the tokens picked so far, with spaces between.
 */

export const BARS = 5;

/** @type {(recording: Recording, question: Question) => Chances | null} Null if the recording does not go there. */
export function recordedChances(recording, { model, prompt, generated, temperature, seed }) {
  const place = recording.places[generated.join(" ")];
  const position = recording.temperatures.indexOf(temperature);
  const hit = place?.hits[seed]?.[position];
  if (model !== recording.model || prompt !== recording.prompt || !place || hit == null) return null;

  // A softmax shares out what the rest of the vocabulary leaves. At temperature 0 the first takes it all.
  const [rest, best] = [place.rest[position], place.logits[0]];
  const weights = place.logits.map((logit, at) => (temperature ? Math.exp((logit - best) / temperature) : Number(!at)));
  const token = (/** @type {number} */ id) => ({ id, text: recording.texts[id] });
  const leaders = place.leaders.map((id, at) => ({ ...token(id), p: ((1 - rest) * weights[at]) / sum(weights) }));
  const dart = recording.darts[seed][generated.length];
  return { given: recording.given, leaders, rest, dart, hit: token(hit), notices: [] };
}

/** @type {(trace: DistributionTrace) => Chances} */
export function chancesIn({ prompt, steps: [{ choice }], notices }) {
  return {
    given: prompt.map(({ text }) => text),
    leaders: choice.leaders.slice(0, BARS).map(({ id, text, final }) => ({ id, text, p: final })),
    rest: choice.final_tail + sum(choice.leaders.slice(BARS).map(({ final }) => final)),
    dart: choice.dart,
    hit: { id: choice.token.id, text: choice.token.text },
    notices,
  };
}
