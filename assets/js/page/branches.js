// Branching a sampled run: forcing a token, looking at one step again, and the earlier branches.

import { button, fill, h } from "../dom.js";
import { clipped } from "../format.js";
import { distribution } from "./server.js";

const MOST = 16;

/** The `distribution` request for the step that follows `ids`, under a request's own knobs. */
export function stepRequest(request, { sequence, ids }) {
  const { max_new_tokens, n, stop, force, text, generated, ...shared } = request;
  return {
    ...shared,
    kind: "distribution",
    generated: [...(generated ?? []), ...ids],
    sequence: request.sequence ?? sequence,
  };
}

export const askAbout = (place, fields, needed) =>
  distribution({ ...stepRequest(place.trace.request, place), ...fields }, needed);

/**
 * The `force` of a run that keeps the tokens before a place, then takes `tokens`. On the same dice and knobs the
 * earlier steps repeat by themselves. Otherwise they have to be forced too.
 */
export function forcing({ trace, sequence, ids }, tokens, sameDice) {
  const kept =
    sameDice && sequence === 0
      ? Object.entries(trace.request.force ?? {}).filter(([step]) => step < ids.length)
      : ids.entries();
  return Object.fromEntries([...kept, ...tokens.map(({ id }, index) => [ids.length + index, id])]);
}

/** Each branch is { request, trace }, and one that came in a link has no trace until it is opened. */
export class Branches {
  all = [];
  node = h(".branches");

  constructor(onOpen) {
    this.onOpen = onOpen;
  }

  keep(branch) {
    const { trace, request = trace.request } = branch;
    if (trace && !trace.steps.length) return;
    // Of two with one request the newer stays, since a conversation may have gone on from it.
    const others = this.all.filter((other) => JSON.stringify(other.request) !== JSON.stringify(request));
    this.set([...others, { request, ...branch }].slice(-MOST));
  }

  set(all) {
    this.all = all;
    const open = (branch) => (this.set(this.all.filter((other) => other !== branch)), this.onOpen(branch));
    const label = ({ trace }, index) =>
      trace
        ? clipped(
            trace.steps
              .map(({ text }) => text)
              .join("")
              .trim(),
            34,
          ) || "(empty)"
        : `branch ${index + 1}`;
    fill(
      this.node,
      all.length > 0 && [
        h("span.help", "Earlier branches:"),
        all.map((branch, index) => button(label(branch, index), () => open(branch))).reverse(),
      ],
    );
  }
}
