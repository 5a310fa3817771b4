// @ts-check
// The pictures of the two rules that ask the other texts: the votes as bars, and MBR's matrix of agreement.

import { figure } from "../chart.js";
import { h, scroller, wide } from "../dom.js";
import { clipped, count, decimal } from "../format.js";

/** @import { ChooseOutput } from "#trace" */
/** @typedef {(index: number, label: string | number) => HTMLElement} Link Makes a button that opens a text. */

/** @type {Record<string, string>} */
const PARTS = {
  whole: "Each text votes for the whole of itself",
  first_line: "Each text votes for its first line",
  first_word: "Each text votes for its first word",
  last_number: "Each text votes for its last number",
};

/** @type {(output: ChooseOutput, part: string, link: Link) => HTMLElement} */
export function votes({ answers = [] }, part, link) {
  const groups = [...Map.groupBy(answers.keys(), (index) => answers[index])];
  const answered = groups.filter(([answer]) => answer != null).sort((a, b) => b[1].length - a[1].length);
  /** @type {(group: [string | null, number[]], place: number) => HTMLElement} */
  const bar = ([answer, voters], place) =>
    h(
      ".row",
      answer == null
        ? h("span.help", "no answer")
        : h("span.words", { class: [place === 0 && "wins"] }, place === 0 && "★ ", clipped(answer, 80)),
      h(
        "span.voters.help",
        voters.length > 1 ? "texts " : "text ",
        voters.map((index) => [link(index, index + 1), " "]),
      ),
      h("span.track", h(answer == null ? "span.bar.model" : "span.bar.solo", wide(voters.length / answers.length))),
      h("span.number", `${voters.length} of ${answers.length}`),
    );
  const alone = answers.length > 1 && answered.length === answers.length;
  const explanation = [
    `${PARTS[part]}. Capitals and outer punctuation do not count.`,
    alone && ` The ${count(answers.length, "answer")} all differ, so the vote decides nothing.`,
  ];
  const bars = [...answered, ...groups.filter(([answer]) => answer == null)].map(bar);
  return figure("The votes", explanation, h(".votes", bars));
}

/** @type {(output: ChooseOutput, link: Link) => HTMLElement} */
export function agreement({ agreement: rows = [], scores, winner }, link) {
  /** @type {(row: number[], index: number) => HTMLElement} */
  const line = (row, index) =>
    h(
      "tr",
      h("th", { scope: "row" }, link(index, index + 1)),
      row.map((value) => h("td.tinted", { style: { "--p": value } }, decimal(value))),
      h("td.number", { class: [index === winner && "wins"] }, index === winner && "★ ", decimal(scores[index], 3)),
    );
  const headings = ["No.", ...rows.map((_, index) => index + 1), "mean"].map((it) => h("th", { scope: "col" }, it));
  return figure(
    "How much the texts agree",
    "Each cell says how alike two texts are, from 0 to 1, by the runs of letters that they share (chrF).",
    scroller("The agreement", h("table.matrix.whole", h("thead", h("tr", headings)), h("tbody", rows.map(line)))),
  );
}
