// @ts-check
// The request that wrote one text of a comparison. It follows `plans` in playground/runs/kinds/compare/request.py.

/**
 * Null unless the Sampler could show it: one sampled text, after a prompt or a single message.
 * @param {Pick<import("#trace").CompareRequest, "runs" | "sweep" | "prompts">} comparison
 * @param {Pick<import("#trace").Trial, "label" | "prompt" | "seed">} trial
 * @returns {Record<string, any> | null}
 */
export function trialRequest({ runs, sweep, prompts }, { label, prompt, seed }) {
  if (sweep?.values.some((value) => typeof value !== "number")) return null; // a preset stands for many fields
  // A sweep's labels are such as "top_k 5", or "mine, top_k 5" where there are several decoders.
  const swept = sweep && { [sweep.field]: Number(label.split(" ").at(-1)) };
  const decoder = sweep ? runs[label.slice(0, label.lastIndexOf(", "))] : runs[label];
  /** @type {Record<string, any>} */
  const run = { ...(Object.keys(runs).length === 1 ? Object.values(runs)[0] : decoder), ...swept, seed };
  if (run.kind !== "sample" || run.n > 1 || run.messages?.length > 1) return null;
  if (!prompts.length) return run;
  const content = prompts[prompt];
  return { ...run, ...(run.messages ? { messages: [{ role: "user", content }] } : { prompt: content }) };
}
