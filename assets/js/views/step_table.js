// @ts-check
// One step of a beam search as a table: its best extensions and the cut line, group by group.

import { h, pickable, table } from "../dom.js";
import { decimal, tail, textOf } from "../format.js";
import { cutOf, lineage, meritOf } from "./lineage.js";
import { chip } from "./tokens.js";

/** @import { BeamRequest, BeamStep } from "#trace" */
/** @import { TreeNode } from "./lineage.js" */

/**
 * @param {BeamRequest} request
 * @param {BeamStep} step
 * @param {TreeNode[]} nodes
 * @param {TreeNode | null} selected
 * @param {(node: TreeNode) => void} onSelect
 */
export function stepTable(request, step, nodes, selected, onSelect) {
  const grouped = request.beam_groups > 1;
  const adjusted = grouped ? "After penalty" : request.stochastic && "Noisy sum";
  const sums = [["Beam's sum"], ["+ token"], ["= new sum"], ...(adjusted ? [[adjusted]] : [])];
  const headings = [["#"], "Beam, and its next token", ...sums, "Fate"];
  /** @type {(looks: string, text: string) => HTMLElement} */
  const across = (looks, text) => h(`tr.${looks}`, h("td", { colspan: headings.length }, text));
  /** @param {TreeNode} node */
  const cells = (node) => {
    const token = chip(node.text, {
      ...pickable(node.key, () => onSelect(node)),
      class: ["pick", node === selected && "selected"],
    });
    const margin = node.margin == null ? "" : `, by ${decimal(node.margin, node.margin < 0.01 ? 4 : 2)}`;
    return [
      node.rank ?? "–",
      [h("span.words", tail(textOf(lineage(node.parent)), 36)), token],
      decimal(node.parent.total),
      decimal(node.logprob),
      ...(adjusted ? [decimal(node.total)] : []),
      adjusted && !node.rank ? "–" : h("strong", decimal(meritOf(node))),
      node.fate + (node.fate === "pruned" && !node.rank ? ", as a repeat" : margin),
    ];
  };
  /** @param {number} group */
  const rows = (group) => {
    const [cut, own] = [cutOf(step, group), nodes.filter((node) => node.group === group)];
    const lastIn = cut != null && own.findLast((node) => meritOf(node) >= cut && node.rank && node.fate !== "pruned");
    const line = across("cutline", `cut line: ${decimal(cut)}`);
    return [
      ...(grouped ? [across("group", `Group ${group + 1}`)] : []),
      ...own.flatMap((node) => (node === lastIn ? [cells(node), line] : [cells(node)])),
    ];
  };
  return table("This step's ranking", headings, [...new Set(nodes.map(({ group }) => group))].flatMap(rows));
}
