// @ts-check
// The arithmetic of an embedded chart. These stages are those of playground/decoding/stages, for logits that are sorted with the
// largest first, so that a filter only has to cut off the end. tests/embed_cases.json holds both languages to one table.

/** @typedef {{ title: string, help: string, range: number[] }} Slider */
/** @typedef {{ name: string, label: string, value: number, off: number, slider: Slider | null }} Stage */
/** @typedef {{ text: string, p: number, place: number | null, removed_by: string | null }} Bar */

const SLACK = 1e-6;
const GREEDY = 1e-6;

/** The server's logits have 32 bits. Rounding as it does keeps a token on the same side of a cut. */
const float32 = Math.fround;

/** @type {(numbers: Float32Array | Float64Array) => number} The smallest are added first, which rounds least. */
function total(numbers) {
  let sum = 0;
  for (let at = numbers.length - 1; at >= 0; at--) sum += numbers[at];
  return sum;
}

/** @param {Float32Array} logits */
function softmax(logits) {
  const weights = new Float64Array(logits).map((logit) => Math.exp(logit - logits[0]));
  const sum = total(weights);
  return weights.map((weight) => weight / sum);
}

/** @type {(logits: Float32Array) => Float32Array} How far each is below the best, as a negative number. */
const gapsOf = (logits) => logits.map((logit) => logit - logits[0]);

/** @type {(logits: Float32Array, scores: Float32Array | Float64Array, line: number) => Float32Array} */
function cutBelow(logits, scores, line) {
  const end = scores.findIndex((score, at) => score < line && logits[at] < logits[0]); // the best always stay
  return end < 0 ? logits : logits.subarray(0, end);
}

/** @type {Record<string, (logits: Float32Array, knob: number) => Float32Array>} */
const STAGES = {
  temperature: (logits, t) => (t > GREEDY ? logits.map((logit) => logit / float32(t)) : logits.subarray(0, 1)),

  top_k: (logits, k) => cutBelow(logits, logits, logits[Math.min(k, logits.length) - 1]),

  min_p: (logits, p) => cutBelow(logits, gapsOf(logits), float32(Math.log(p) - SLACK)),

  top_p(logits, p) {
    const weights = gapsOf(logits).map(Math.exp);
    const needed = (p - SLACK) * total(weights);
    let running = 0;
    const crossing = weights.findIndex((weight) => (running += weight) > needed);
    return cutBelow(logits, weights, weights[crossing]);
  },

  top_n_sigma(logits, n) {
    const gaps = gapsOf(logits);
    const mean = total(gaps) / gaps.length;
    const sigma = Math.sqrt(total(gaps.map((gap) => (gap - mean) ** 2)) / gaps.length);
    return cutBelow(logits, gaps, float32(-n * sigma * (1 + SLACK)));
  },

  epsilon: (logits, line) => cutBelow(logits, softmax(logits), line * (1 - SLACK)),

  eta(logits, cutoff) {
    const entropy = total(softmax(logits).map((p) => (p ? -p * Math.log(p) : 0)));
    return STAGES.epsilon(logits, Math.min(cutoff, Math.sqrt(cutoff) * Math.exp(-entropy)));
  },
};

/** @type {(packed: string) => Promise<Float32Array>} Undoes `packed` of playground/runs/figures/embed.py. */
export async function unpacked(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const inflated = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bits = new Uint32Array(await new Response(inflated).arrayBuffer());
  for (let at = 1; at < bits.length; at++) bits[at] += bits[at - 1];
  return new Float32Array(bits.buffer);
}

/**
 * Run the stages in turn on every token, and say what became of those that have a bar, and of all the others.
 * @param {Float32Array} logits
 * @param {Stage[]} stages
 * @param {Bar[]} bars
 */
export function chancesAfter(logits, stages, bars) {
  const funnel = stages.map(({ name, label, value, off }) => {
    if (value !== off) logits = STAGES[name](logits, value);
    return { label: name === "temperature" ? "temperature 0" : label, kept: logits.length }; // no other removes any
  });
  const probs = softmax(logits);
  const fates = bars.map(({ place, removed_by }) => ({
    final: place == null ? 0 : (probs[place] ?? 0),
    removedBy: place == null ? removed_by : (funnel.find(({ kept }) => kept <= place)?.label ?? null),
  }));
  for (const { place } of bars) if (place != null && place < probs.length) probs[place] = 0;
  return { fates, others: total(probs), kept: probs.length };
}
