// @ts-check
// When a timing of speculation may be shown as a speed-up.

/**
 * Null if a check was timed at less than a plain step. The speed-up could then be more than the counts allow.
 * @param {import("#trace").Timing | null} timing
 */
export const measuredSpeedup = (timing) =>
  timing && timing.check_cost >= 1 ? timing.plain_ms / timing.speculative_ms : null;
