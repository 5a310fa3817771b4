// @ts-check
// The tree of prefixes that a search has met, and where each lies when widths are probabilities.

/** @import { Edge, SearchTrace, WholeText } from "#trace" */

/**
 * @typedef {object} Prefix
 * @property {Edge} edge Its last token.
 * @property {Prefix | null} parent
 * @property {Prefix[]} children Likeliest first.
 * @property {number} depth
 * @property {number} seen The step from which it is known. Infinity if only a final text goes through it.
 * @property {number | null} asked The first step that asked the model what follows it.
 * @property {boolean} settled Whether nothing under it is left to search, even the tokens that are not listed.
 */
/** @typedef {{ prefix: Prefix, left: number, width: number }} Span As shares of the picture's width. */

/** @type {(edge: Edge, parent: Prefix | null, seen: number) => Prefix} */
const prefixOf = (edge, parent, seen) => {
  return { edge, parent, children: [], depth: parent ? parent.depth + 1 : 0, seen, asked: null, settled: false };
};

/** @param {Prefix} from @param {Edge[]} edges @param {number} seen */
function descend(from, edges, seen) {
  let at = from;
  for (const edge of edges) {
    let child = at.children.find((it) => it.edge.id === edge.id);
    if (!child) {
      at.children.push((child = prefixOf(edge, at, seen)));
      at.children.sort((a, b) => b.edge.p - a.edge.p);
    }
    at = child;
  }
  return at;
}

/** @param {Pick<SearchTrace, "steps" | "outputs" | "details">} trace */
export function prefixesOf({ steps, outputs, details }) {
  const root = prefixOf({ id: -1, text: "", p: 1, ends: false }, null, 0);
  /** @type {Prefix[]} */
  const asked = [];
  for (const { step, parent, tokens, following, last } of steps) {
    const prefix = (asked[step] = descend(parent == null ? root : asked[parent], tokens, step));
    prefix.asked ??= step;
    prefix.settled ||= Boolean(last) || !following.length;
    for (const edge of following) descend(prefix, [edge], step).settled ||= edge.ends;
  }
  /** @param {WholeText} text */
  const endOf = (text) => descend(root, text.tokens, Infinity);
  for (const text of outputs) endOf(text).settled ||= text.whole;
  for (const { best } of details.rivals) endOf(best);
  return { root, asked, endOf };
}

/** @param {Prefix} prefix From the first token to its last. */
export function pathTo(prefix) {
  const path = [];
  for (let at = prefix; at.parent; at = at.parent) path.push(at);
  return path.reverse();
}

/** @type {(span: Span) => Span[]} Its children, side by side from its left edge. */
export function childSpans({ prefix, left, width }) {
  let edge = left;
  return prefix.children.map((child) => {
    const span = { prefix: child, left: edge, width: width * child.edge.p };
    edge += span.width;
    return span;
  });
}

/** @type {(prefix: Prefix, top: Prefix) => Span | undefined} When `top` fills the picture. Undefined if outside it. */
export function spanOf(prefix, top) {
  /** @type {Span | undefined} */
  let span = { prefix: top, left: 0, width: 1 };
  for (const next of pathTo(prefix).slice(top.depth)) span = span && childSpans(span).find((it) => it.prefix === next);
  return span?.prefix === prefix ? span : undefined;
}

/** The shortest start of a prefix under which it has at least this share, within this many rows. @type {(prefix: Prefix, least: number, rows: number) => Prefix} */
export function vantage(prefix, least, rows) {
  let [top, share] = [prefix.parent ?? prefix, prefix.edge.p];
  while (top.parent && prefix.depth - top.depth < rows && share * top.edge.p >= least)
    [top, share] = [top.parent, share * top.edge.p];
  return top;
}
