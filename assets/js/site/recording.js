// @ts-check
// Looking runs up in what playground/site/recording.py wrote. Nothing here samples or judges.

import { same } from "../page/form.js";
import { served } from "../page/server.js";

/** @import { Request, Trace, Values } from "../page/state/state.js" */
/** @typedef {{request: Request, stats: object, fingerprint: string, result: string}} Entry `result` names a file. */
/** @typedef {Entry & {at: Values, verdict: {passed: boolean, message: string}}} Position */
/** @typedef {{name: string, label: string, help: string, start: any, values: any[], slides: boolean, joint: boolean}} Control */
/**
 * @typedef {object} Recording
 * @property {Entry} own The run of the lesson or the example.
 * @property {Record<string, Entry | undefined>} answers To what a view may ask about that run.
 * @property {Request} start The request that a challenge starts with. A position holds only what differs from it.
 * @property {Control[]} controls
 * @property {Position[]} positions
 */

const UNREACHED =
  "This part of the course did not load. Check your connection and try again. If the course was updated, reload the page.";

/** @type {Map<string, Promise<any>>} */
const files = new Map();

/** @type {(path: string, options?: RequestInit) => Promise<any>} Each file is fetched once, unless that fails. */
export function fetched(path, options) {
  const load = () =>
    fetch(served(path), options)
      .then((response) => (response.ok ? response.json() : Promise.reject()))
      .catch(() => (files.delete(path), Promise.reject(new Error(UNREACHED))));
  if (!files.has(path)) files.set(path, load());
  return /** @type {Promise<any>} */ (files.get(path));
}

/** @type {(entry: Entry, start?: Request) => Promise<Trace>} */
export async function traceOf({ request, stats, fingerprint, result }, start) {
  return { ...(await fetched(result)), request: { ...start, ...request }, stats, fingerprint };
}

/** @type {(at: Values, control: Control) => any} */
export const valueAt = (at, { name, start }) => (name in at ? at[name] : start);

/**
 * Where one control has a new value, and as few others as possible have moved. Those that must, go back to their start.
 * @type {(recording: Recording, from: Values, control: Control, value: unknown) => Position}
 */
export function moved({ controls, positions }, from, control, value) {
  /** @param {Position} position */
  const cost = ({ at }) =>
    controls.reduce((sum, it) => sum + (same(valueAt(at, it), valueAt(from, it)) ? 0 : it.name in at ? 1.5 : 1), 0);
  const candidates = positions.filter(({ at }) => same(valueAt(at, control), value));
  return candidates.reduce((best, it) => (cost(it) < cost(best) ? it : best));
}
