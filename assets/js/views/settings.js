// @ts-check
// A run's request in words, for a replay, which has no controls to read it from.

import { h } from "../dom.js";
import { clipped } from "../format.js";

/** @typedef {Record<string, Record<string, { label: string, default: unknown }>>} Fields By kind, then by name. */
/** @typedef {{ kind: string } & Record<string, any>} Request */

const ALWAYS = ["temperature", "beam_width", "length_penalty", "policy", "steps"];
const NEVER = ["kind", "preset", "runs", "questions", "add_spaces"]; // A preset has acted through the knobs, which are listed.
const IN_THE_PICTURE = [
  "model",
  "other_model",
  "seed",
  "prompt",
  "prefix",
  "suffix",
  "text",
  "probs",
  "labels",
  "candidates",
];

/** @type {(value: any) => string} */
function inWords(value) {
  if (value?.role) return `${value.role}: “${value.content}”`;
  if (value?.field) return `${value.field} over ${inWords(value.values)}`;
  if (Array.isArray(value)) return value.map(inWords).join(", ");
  if (value && typeof value === "object")
    return Object.entries(value)
      .map(([key, item]) => `${key} → ${inWords(item)}`)
      .join(", ");
  if (typeof value === "boolean") return value ? "yes" : "no";
  return typeof value === "string" ? `“${value}”` : String(value);
}

/**
 * A knob's default is "off".
 * @param {string} title
 * @param {Request} request
 * @param {Fields} fields
 * @param {unknown[]} hidden
 */
function line(title, request, fields, hidden) {
  const known = fields[request.kind];
  /** @param {[string, unknown]} field */
  const worthSaying = ([name, value]) =>
    name in known &&
    ![...NEVER, ...hidden].includes(name) &&
    (ALWAYS.includes(name) || JSON.stringify(value) !== JSON.stringify(known[name].default));
  const facts = Object.entries(request)
    .filter(worthSaying)
    .map(([name, value]) => `${known[name].label} ${clipped(inWords(value), 1000)}`);
  return facts.length > 0 && h("p.help.settings", h("strong", `${title}: `), facts.join(" · "));
}

/** @type {(request: Request) => Request} Given texts were not drawn, so no knob has acted on them. */
function withoutKnobs({ kind, messages, table, rules, answer, judge }) {
  return { kind, messages, table, rules, answer, judge };
}

/** @type {(request: Request, fields: Fields) => unknown[]} */
export const settings = (request, fields) => [
  line("Settings", request.texts ? withoutKnobs(request) : request, fields, IN_THE_PICTURE),
  Object.entries(request.runs ?? {}).map(([label, run]) =>
    line(label, run, fields, [
      request.sweep?.field,
      request.prompts?.length && "prompt",
      request.seeds?.length && "seed",
    ]),
  ),
];
