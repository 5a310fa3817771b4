// @ts-check
// A beam search's extensions as a family tree, and what became of each line.

import { count, decimal, tail, textOf } from "../format.js";

/** @import { BeamStep, Extension } from "#trace" */

/** @typedef {{ key: string, children: TreeNode[], parent?: undefined, total: number }} Root */
/** @typedef {Omit<Extension, "parent"> & { key: string, step: number, group: number, parent: Parent, children: TreeNode[] }} TreeNode */
/** @typedef {Root | TreeNode} Parent */

/** @type {() => Root} */
export const newRoot = () => ({ key: "root", children: [], total: 0 });

/**
 * Link up the steps that `levels` does not hold yet, as levels[step][index].
 * @param {Root} root
 * @param {TreeNode[][]} levels
 * @param {BeamStep[]} steps
 */
export function grow(root, levels, steps) {
  for (const { step, extensions } of steps.slice(levels.length)) {
    levels.push(
      extensions.map((extension, index) => {
        const parent = extension.parent == null ? root : levels[step - 1][extension.parent];
        const node = { ...extension, group: extension.group ?? 0, step, parent, children: [], key: `${step}.${index}` };
        parent.children.push(node);
        return node;
      }),
    );
  }
}

/**
 * The tokens from the prompt to a node.
 * @param {Parent} node
 */
export function lineage(node) {
  const path = [];
  for (let at = node; at.parent; at = at.parent) path.push(at);
  return path.reverse();
}

/** @type {(node: Pick<Extension, "total" | "adjusted">) => number} What it was ranked by. */
export const meritOf = ({ total, adjusted }) => adjusted ?? total;

/** @type {(step: BeamStep, group: number) => number | null | undefined} Undefined once that group has ended. */
export const cutOf = (step, group) => (step.groups?.length ? step.groups.find((it) => it.group === group) : step)?.cut;

/**
 * The nodes that spell the start of a path, in the group that had it in view for longest.
 * @param {Root} root
 * @param {{ id: number }[]} tokens
 */
export function nodesAlong(root, tokens) {
  /** @type {(node: Parent, at: number) => TreeNode[]} */
  const below = (node, at) =>
    node.children
      .filter(({ id }) => id === tokens[at]?.id)
      .map((child) => [child, ...below(child, at + 1)])
      .reduce((longest, path) => (path.length > longest.length ? path : longest), []);
  return below(root, 0);
}

/**
 * What became of a kept beam and all that grew from it, by the step on show.
 * @param {TreeNode} node
 * @param {BeamStep[]} steps
 * @param {number} shown The step on show, from 0.
 * @param {boolean} over Whether the search ended at that step.
 */
export function laterLife(node, steps, shown, over) {
  if (node.fate !== "kept") return "";
  let [line, finished] = [[node], 0];
  while (line[0].step < shown) {
    const children = line.flatMap((it) => it.children);
    const kept = children.filter(({ fate }) => fate === "kept");
    finished += children.filter(({ fate }) => fate === "finished").length;
    if (!kept.length) break;
    line = kept;
  }
  if (finished) return `It led to ${count(finished, "finished text")}.`;
  const last = line.reduce((best, it) => (it.total > best.total ? it : best));
  const unfinished = `${last === node ? "It" : "Its line"} was still unfinished when`;
  if (last.step === shown) {
    if (over) return `${unfinished} the search ended.`;
    return last === node ? "" : `Its line is still alive at step ${shown + 1}.`;
  }
  const who = last === node ? "It" : `Its last descendant, “${tail(textOf(lineage(last).slice(node.step)), 50)}”,`;
  const cut = cutOf(steps[last.step + 1], node.group);
  if (cut === undefined) return `${unfinished} its group ended, after step ${last.step + 1}.`;
  const cause = cut == null ? "could go on" : `made the cut at ${decimal(cut)}`;
  return `${who} died at step ${last.step + 2}, when none of its extensions ${cause}.`;
}
