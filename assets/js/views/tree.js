// @ts-check
// The search tree. Tokens with no fork between them share a box, and dropped twigs fold away behind a count.

import { button, h, keepInView, named, refill, roving, tabStop, within } from "../dom.js";
import { count, decimal, percent, quoted, sum, textOf } from "../format.js";
import { marked, pickableToken, tint } from "./tokens.js";

/** @import { Token } from "#trace" */
/** @import { Child } from "../dom.js" */
/** @import { Parent, Root, TreeNode } from "./lineage.js" */

/**
 * @typedef {object} TreeState
 * @property {TreeNode[][]} levels
 * @property {number} step The step on show, from 0.
 * @property {TreeNode | null} selected
 * @property {TreeNode | null} winner
 * @property {{ nodes: Parent[], rest: Token[] }} greedy Its nodes in the tree, and what it went on to write outside it.
 * @property {Child} label For the root.
 * @property {boolean} [grouped] Whether the search ran in groups, which each get a limb of their own.
 * @property {string} [crown] What the winner is called.
 */

const SMALL = 32; // up to this many kept nodes, dead ends stay on show
const BOX_WIDTHS = [480, 330, 270, 230, 195, 165];
const READABLE = 0.8; // the smallest zoom that the tree takes by itself
const [SMALLEST, LARGEST] = [0.2, 2.5];
const MARKS = { pruned: "✕", blocked: "⊘", finished: "■" };

/** @param {string} crown What the winner is called. */
export const legendOf = (crown) =>
  `★ is the ${crown}, and the dashed path is greedy. ■ finished, ✕ dropped, ⊘ blocked. Click a + to see more that were dropped.`;

/** @param {(Parent | null)[]} nodes */
function withAncestors(nodes) {
  /** @type {Set<Parent>} */
  const all = new Set();
  for (const node of nodes) for (let at = node; at?.parent && !all.has(at); at = at.parent) all.add(at);
  return all;
}

export class Tree {
  /** @type {Set<Parent>} */
  #unfolded = new Set();
  #all = false;
  #zoom = 1;
  #zoomedByHand = false;
  /** @type {TreeState} */
  #state = { levels: [], step: 0, selected: null, winner: null, greedy: { nodes: [], rest: [] }, label: "" };
  #alive = withAncestors([]);
  #winning = withAncestors([]);
  #shown = withAncestors([]);
  #canvas = roving(h(".whole.tree"));

  /**
   * @param {Root} root
   * @param {(node: TreeNode) => void} onSelect
   */
  constructor(root, onSelect) {
    this.root = root;
    this.onSelect = onSelect;
    /** @type {HTMLElement} */
    this.node = h(".viewport", { tabindex: 0, role: "group", "aria-label": "The search tree" }, this.#canvas);
    /** @type {(sign: string, name: string, by: number) => HTMLElement} */
    const zoom = (sign, name, by) => button(sign, () => this.#zoomBy(by), named(name));
    const unfold = button("Unfold all", () => {
      this.#all = !this.#all;
      this.#unfolded.clear();
      unfold.textContent = this.#all ? "Fold all" : "Unfold all";
      this.draw(this.#state);
      this.fit();
    });
    const fit = button("Fit", () => this.fit(SMALLEST));
    this.tools = [zoom("−", "Zoom out", 0.8), zoom("+", "Zoom in", 1.25), fit, unfold];
    this.#pannable();
  }

  /** @param {TreeState} state */
  draw(state) {
    const { levels, step, selected, greedy } = (this.#state = state);
    const seen = levels.slice(0, step + 1).flat();
    const ends = seen.filter((node) => node.fate === "finished" || (node.fate === "kept" && node.step === step));
    const small = levels.flat().filter((node) => node.fate === "kept").length <= SMALL;
    const extras = [...greedy.nodes, selected, ...(small ? seen.filter((node) => node.fate === "kept") : [])];
    if (small && step < levels.length - 1) extras.push(...levels[step]);
    this.#alive = withAncestors(ends);
    this.#winning = withAncestors([state.winner]);
    this.#shown = withAncestors([...ends, ...extras.filter((node) => node?.parent && node.step <= step)]);
    refill(this.#canvas, this.#branch([], this.root, h("span.root", state.label)));
    tabStop(this.#canvas);
  }

  /** Wrap the boxes at whichever width lets the tree be drawn largest, and shrink it no further than `smallest`. */
  fit(smallest = READABLE) {
    if (!this.node.clientWidth) return;
    const tallest = parseFloat(getComputedStyle(this.node).maxHeight);
    /** @param {number} box */
    const room = (box) => {
      this.#canvas.style.setProperty("--box", `${box}px`);
      const { width, height } = this.#canvas.getBoundingClientRect();
      return Math.min(1, this.#zoom * Math.min((this.node.clientWidth - 4) / width, (tallest - 4) / height));
    };
    const [best] = BOX_WIDTHS.map((box) => ({ box, zoom: room(box) })).sort((a, b) => b.zoom - a.zoom);
    this.#canvas.style.setProperty("--box", `${best.box}px`);
    this.#scale(Math.max(smallest, best.zoom));
    this.#zoomedByHand = false;
    keepInView(this.node, within(this.#canvas, ".root")[0]);
  }

  /**
   * Scroll the tree to these nodes. If they do not all fit, the first wins.
   * @param {TreeNode[]} nodes
   */
  bringIntoView(nodes) {
    for (const { key } of nodes.toReversed()) {
      const [token] = within(this.#canvas, `[data-key="${key}"]`);
      keepInView(this.node, token?.closest(".box"));
    }
  }

  /** @param {Parent} node */
  #children(node) {
    const born = node.children.filter((child) => child.step <= this.#state.step);
    const open = this.#all || this.#unfolded.has(node);
    const visible = born.filter((child) => open || this.#shown.has(child));
    return { visible, folded: born.filter((child) => !visible.includes(child)) };
  }

  /**
   * A box for the run of tokens that starts at `last`, then a column of whatever forks from its end.
   * @param {TreeNode[]} run
   * @param {Parent} last
   * @param {HTMLElement | null} label Only the root has one.
   * @returns {HTMLElement}
   */
  #branch(run, last, label = null) {
    const { greedy, step } = this.#state;
    /** @type {(a: Parent, b: TreeNode) => boolean} */
    const sharesABox = (a, b) =>
      (b.fate === "kept" || b.fate === "finished") &&
      this.#alive.has(a) === this.#alive.has(b) &&
      greedy.nodes.includes(a) === greedy.nodes.includes(b);
    let { visible } = this.#children(last);
    const ghost = () =>
      last === (greedy.nodes.at(-1) ?? this.root) && greedy.rest.length > 0 && greedy.nodes.length <= step;
    while (!label && visible.length === 1 && sharesABox(last, visible[0]) && !ghost()) {
      run.push((last = visible[0]));
      ({ visible } = this.#children(last));
    }
    const branches =
      label && this.#state.grouped ? this.#limbs(visible) : visible.map((child) => this.#branch([child], child));
    if (ghost()) branches.push(this.#ghost());
    const looks = [
      this.#winning.has(last) && "winning",
      greedy.nodes.includes(last) && "greedy",
      !label && !this.#alive.has(last) && "dead",
    ];
    const box = h(
      ".box",
      label,
      run.map((node) => this.#token(node)),
      last.parent && !branches.length && this.#tip(last),
      this.#folder(label ? [last] : run),
    );
    return h(".branch", { class: looks }, box, branches.length > 0 && h(".forks", branches));
  }

  /** @param {TreeNode[]} firsts The first tokens on show, of all groups. */
  #limbs(firsts) {
    return [...new Set(firsts.map(({ group }) => group))].map((group) => {
      const own = firsts.filter((node) => node.group === group);
      const forks = own.map((node) => this.#branch([node], node));
      const looks = [own.some((node) => this.#winning.has(node)) && "winning"];
      return h(".branch", { class: looks }, h(".box.group", `Group ${group + 1}`), h(".forks", forks));
    });
  }

  /** @param {TreeNode} node */
  #token(node) {
    const p = Math.exp(node.logprob);
    const title = `${quoted(node.text)}: ${percent(p)}, ${node.fate} at step ${node.step + 1}`;
    const looks = tint(p, node === this.#state.selected && "selected");
    return pickableToken(node.key, () => this.onSelect(node), title, looks, node.text);
  }

  /** @param {TreeNode} node */
  #tip(node) {
    const won = node === this.#state.winner;
    const mark = node.fate !== "kept" ? MARKS[node.fate] : this.#alive.has(node) ? "" : "✕";
    return h("span.tip", `${won ? `★ ${this.#state.crown ?? "winner"}, sum` : mark} ${decimal(node.total)}`);
  }

  #ghost() {
    const { greedy, step } = this.#state;
    const text = textOf(greedy.rest.slice(0, step + 1 - greedy.nodes.length));
    return h(".branch.greedy.dead", h(".box", h("span.ghost", marked(text)), h("span.tip", "greedy goes on")));
  }

  /** @param {Parent[]} run */
  #folder(run) {
    const folded = run.map((node) => this.#children(node).folded);
    const hidden = sum(folded.map((twigs) => twigs.length));
    if (!hidden && !run.some((node) => this.#unfolded.has(node))) return null;
    const toggle = () => {
      for (const node of run) this.#unfolded[hidden ? "add" : "delete"](node);
      this.draw(this.#state);
      if (!this.#zoomedByHand) this.fit(Math.min(READABLE, this.#zoom));
      this.bringIntoView(hidden ? folded.flat() : run.filter((node) => node.parent !== undefined));
    };
    const title = hidden ? `Show ${count(hidden, "dropped twig")}` : "Fold the dropped twigs away";
    const attributes = { type: "button", ...named(title), "data-key": `twigs ${run[0].key}`, onclick: toggle };
    return h("button.twigs", attributes, hidden ? `+${hidden}` : "−");
  }

  /** @param {number} zoom */
  #scale(zoom) {
    this.#zoom = Math.max(SMALLEST, Math.min(LARGEST, zoom));
    this.#canvas.style.zoom = String(this.#zoom);
  }

  /** @param {number} factor */
  #zoomBy(factor) {
    this.#scale(this.#zoom * factor);
    this.#zoomedByHand = true;
  }

  #pannable() {
    const { node } = this;
    node.addEventListener("pointermove", (event) => {
      if (event.pointerType === "mouse" && event.buttons === 1) node.scrollBy(-event.movementX, -event.movementY);
    });
    // A pinch on a touchpad arrives as a wheel with Ctrl.
    node.addEventListener("wheel", (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      this.#zoomBy(Math.exp(-event.deltaY / 400));
    });
  }
}
