// @ts-check
// What checking a student's stage found: the sentence, and the smallest case that differs as paired bars.

import { h, help } from "../dom.js";
import { sideBySide } from "./shares.js";

/**
 * As playground/lessons/homework/report.py writes it.
 * @typedef {object} Report
 * @property {string} against
 * @property {string} outcome
 * @property {string} message
 * @property {number} agreed
 * @property {number} cases
 * @property {string} case
 * @property {{ token: number, given: number | null, yours: number | null, reference: number | null, differs: boolean }[]} pairs
 * @property {string} printed
 */

const MAX_ROWS = 12;

/** @param {Report} report */
export function homework(report) {
  const { outcome, message, agreed, cases, pairs, printed } = report;
  const shown = pairs
    .toSorted((a, b) => Number(b.differs) - Number(a.differs))
    .slice(0, MAX_ROWS)
    .toSorted((a, b) => a.token - b.token);
  return [
    outcome === "agrees" ? h("p.sentence", `✓ ${message}`) : h("p.error", message),
    report.case && [
      help(`It agrees on ${agreed} of ${cases} cases. The smallest that goes wrong:`),
      h("pre.code", report.case.replaceAll("; ", "\n")),
    ],
    shown.length > 0 &&
      sideBySide(
        "Your probabilities and the reference's",
        [
          { title: "Before", looks: "model" },
          { title: "Yours", looks: "other" },
          { title: "Reference", looks: "final" },
        ],
        shown.map((it) => ({ name: it.token, shares: [it.given, it.yours, it.reference], marked: it.differs })),
      ),
    shown.length < pairs.length && help(`These are ${shown.length} of its ${pairs.length} tokens.`),
    printed && [help("On that case your code printed:"), h("pre.code", printed)],
  ];
}
