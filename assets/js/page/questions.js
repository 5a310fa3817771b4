// @ts-check
// Questions with their expected answers, between a file or the text of a box and a request's list.

import { encoded, callServer } from "./server.js";

/** @import { Question } from "#trace" */

/** @type {(file: File) => Promise<{questions: Question[], notice: string | null}>} */
export const questionsIn = async (file) => callServer("questions", await encoded(file));

/**
 * Text that is read back as these very questions: CSV, unless a table would lose or change some of their characters.
 * @param {Question[]} questions
 */
export function questionsText(questions) {
  const rows = questions.map(({ question, answer }) => [question, answer]);
  const fragile = rows.flat().some((cell) => /^\s|\s$|[^\P{C}\n]|^#|^(question|(grand )?totals?|[,;|]+)$/iu.test(cell));
  if (fragile) return questions.map((it) => JSON.stringify(it)).join("\n");
  /** @param {string} cell */
  const quoted = (cell) => (/[",\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell);
  return ["question,answer", ...rows.map((row) => row.map(quoted).join(","))].join("\n");
}
