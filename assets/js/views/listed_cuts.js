// @ts-check
// The cuts that would have prevented a token of another server's response, as far as its short lists can tell.

/** @import { ResponseRequest, ResponseStep } from "#trace" */

/** @type {(request: ResponseRequest) => boolean} Top-p and min-p depend on it, unless they come before it. */
export const lacksTemperature = (request) => request.temperature == null && request.temperature_first !== false;

/**
 * The same rule as `preventions` in playground/runs/kinds/response/reading.py.
 * @type {(request: ResponseRequest, steps: ResponseStep[], step: number) => import("./prevention.js").Cut[]}
 */
export function listedCuts(request, steps, step) {
  return steps[step].thresholds.flatMap(({ knob, setting }, place) => {
    if (setting == null || (knob !== "top_k" && lacksTemperature(request))) return [];
    /** @type {(limit: number) => boolean} */
    const removes = (limit) => (knob === "min_p" ? setting > limit : setting <= limit);
    /** @param {"surely" | "maybe"} bound */
    const going = (bound) =>
      steps.filter((it) => it.step !== step && removes(it.thresholds[place][bound])).map((it) => it.step);
    const also = going("surely");
    return [{ knob, step, setting, also, why: "", doubtful: going("maybe").length - also.length }];
  });
}
