// @ts-check
// What a recorded step adds to a later question about it.

/** @import { Choice, SampleStep } from "#trace" */
/** @import { Request } from "../state/state.js" */
/** @typedef {{ trace: { request: Request, steps?: SampleStep[] }, sequence: number, ids: number[] }} Place */

const MIROSTAT = ["mirostat", "mirostat_tau", "mirostat_eta"];
const ROUNDING = 0.02;
const CHANGED = "Your stage no longer gives the probabilities that this run recorded. Run it again, and then ask.";

/** @type {(place: Place) => Choice | undefined} */
const recordedAt = ({ trace, sequence, ids }) =>
  trace.steps?.find((it) => it.sequence === sequence && it.step === ids.length)?.choice;

/**
 * Mirostat's mu at a step, so that the server need not go through the earlier ones. It must, if its own knobs moved.
 * @type {(place: Place, asked: Request) => Request}
 */
export function stateAt(place, asked) {
  const unmoved = MIROSTAT.every((knob) => place.trace.request[knob] === asked[knob]);
  return (unmoved && recordedAt(place)?.notes?.mirostat?.state) || {};
}

/**
 * A user's stage may have been edited since a run. Its answers would then be about other probabilities than those on show.
 * @param {Place} place
 * @param {Choice} again The same step, worked out just now.
 */
export function checkAlike(place, again) {
  const recorded = recordedAt(place);
  if (!recorded || !Object.keys(place.trace.request.stages ?? {}).length) return;
  const finals = new Map(again.leaders.map(({ id, final }) => [id, final]));
  const alike =
    Math.abs(recorded.kept - again.kept) <= ROUNDING * recorded.kept &&
    recorded.leaders.every(({ id, final }) => Math.abs(final - (finals.get(id) ?? 0)) <= ROUNDING);
  if (!alike) throw new Error(CHANGED);
}
