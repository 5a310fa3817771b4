// @ts-check
// Short names that tell the earlier branches apart.

import { clipped, numbered, sharedLength } from "../format.js";

const SIZE = 34;
const LEAD = 12; // characters shown before the place where two texts part

/**
 * Each label shows where its text parts from the one most like it. Equal ones are numbered.
 * @param {(string | null)[]} texts Null for a branch that has not been run.
 */
export function distinctLabels(texts) {
  const all = texts.map((text) => [...(text ?? "").trim().replace(/\s+/g, " ")]);
  const labels = all.map((own, index) => {
    if (texts[index] == null) return `branch ${index + 1}`;
    const shared = all.map((other) => [sharedLength(own, other), other.length]);
    const parting = Math.max(0, ...shared.filter(([at, size]) => at < Math.max(size, own.length)).map(([at]) => at));
    if (parting < SIZE - LEAD || own.length <= SIZE) return clipped(own.join(""), SIZE) || "(empty)";
    return `…${clipped(own.slice(Math.min(parting - LEAD, own.length - SIZE + 1)).join(""), SIZE - 1)}`;
  });
  return numbered(labels);
}
