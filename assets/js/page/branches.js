// @ts-check
// Branching a sampled run: forcing a token, looking at one step again, and the earlier branches.

import { button, h, refill } from "../dom.js";
import { textOf } from "../format.js";
import { sequencesOf } from "../views/tokens.js";
import { distinctLabels } from "./branchlabels.js";
import { same } from "./form.js";
import { distribution } from "./server.js";
import { checkAlike, stateAt } from "./stages/recorded.js";

/** @import { Branch, Request, Trace } from "./state/state.js" */
/** @typedef {{trace: {request: Request}, sequence: number, ids: number[]}} Place A step, by the tokens before it. */
/** @typedef {{id: number}[]} Tokens */

/** @type {(request: Request, place: Place) => Request} The `distribution` request for a step, under a request's own knobs. */
export function stepRequest(request, { sequence, ids }) {
  const { max_new_tokens, n, stop, force, generated, ...rest } = request;
  const { text, add_spaces, other_model, other_precision, ...shared } = rest;
  return {
    ...shared,
    kind: "distribution",
    generated: [...(generated ?? []), ...ids],
    sequence: request.sequence ?? sequence,
  };
}

/** @type {(place: Place, fields: Request, needed: boolean) => ReturnType<typeof distribution>} */
export async function askAbout(place, fields, needed) {
  const { request } = place.trace;
  const answer = await distribution({ ...stepRequest(request, place), ...stateAt(place, request), ...fields }, needed);
  if (answer) checkAlike(place, answer.steps[0].choice);
  return answer;
}

/**
 * The `force` of a run that keeps the tokens before a place, then takes `tokens`. On the same dice and knobs the
 * earlier steps repeat by themselves. Otherwise they have to be forced too.
 * @type {(place: Place, tokens: Tokens, sameDice: boolean) => Record<string, number>}
 */
export function forcing({ trace, sequence, ids }, tokens, sameDice) {
  const kept =
    sameDice && sequence === 0
      ? Object.entries(trace.request.force ?? {}).filter(([step]) => Number(step) < ids.length)
      : ids.entries();
  return Object.fromEntries([...kept, ...tokens.map(({ id }, index) => [ids.length + index, id])]);
}

/**
 * The length limit for going on after `written` tokens. A text that has used up its limit gets as much again.
 * @type {(written: number, limit: number, most: number) => number}
 */
export const roomAfter = (written, limit, most) =>
  written < limit ? limit : Math.max(written, Math.min(written + limit, most));

/** @type {(trace: Trace, sequence?: number) => string} */
export const writtenIn = (trace, sequence = 0) => textOf(sequencesOf(trace)[sequence]);

/** @type {(branches: Branch[]) => string[]} */
export const labelsOf = (branches) =>
  distinctLabels(
    branches.map(
      ({ trace, turns }) => turns?.map(({ content }) => content).join(" / ") ?? (trace ? writtenIn(trace) : null),
    ),
  );

/** @param {Branch} branch Two branches are one if they ask for the same, and have come as far. */
const identity = ({ request, trace, turns, system }) => [
  request,
  trace?.steps.length,
  turns?.map(({ role, content }) => [role, content]),
  system,
];

export class Branches {
  node = h(".branches");

  /** @param {import("./tab.js").Tab} tab @param {(branch: Branch) => unknown} onOpen */
  constructor(tab, onOpen) {
    this.tab = tab;
    this.onOpen = onOpen;
  }

  /** @param {Branch} branch */
  keep(branch) {
    this.#set([...this.tab.state.branches.filter((other) => !same(identity(other), identity(branch))), branch]);
  }

  /** @param {Branch} branch */
  #drop(branch) {
    this.#set(this.tab.state.branches.filter((other) => other !== branch));
  }

  /** @param {Branch[]} branches */
  #set(branches) {
    this.tab.state.branches = branches;
    this.draw();
    this.tab.touch();
  }

  draw() {
    const { branches } = this.tab.state;
    const labels = labelsOf(branches);
    const entries = branches.map((branch, index) => {
      const open = () => (this.tab.remember("opening a branch"), this.#drop(branch), this.onOpen(branch));
      const remove = () => (this.tab.remember("removing a branch"), this.#drop(branch));
      return h(
        "span.branch",
        button(labels[index], open, { class: ["open"] }),
        button("×", remove, { "aria-label": `Remove the branch “${labels[index]}”`, title: "Remove" }),
      );
    });
    refill(this.node, entries.length > 0 && [h("span.help", "Earlier branches:"), entries.reverse()]);
  }
}
