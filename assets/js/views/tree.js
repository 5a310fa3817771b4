// The search tree. Tokens with no fork between them share a box, and dropped twigs fold away behind a count.

import { button, h, pickable, refill, roving, tabStop } from "../dom.js";
import { count, decimal, percent, quoted } from "../format.js";
import { marked, tint } from "./tokens.js";

const SMALL = 32; // up to this many kept nodes, dead ends stay on show
const BOX_WIDTHS = [480, 330, 270, 230, 195, 165];
const MARKS = { pruned: "✕", blocked: "⊘", finished: "■" };

/** The trace's extensions as linked nodes: levels[step][index]. */
export function grow(root, levels, steps) {
  for (const { step, extensions } of steps.slice(levels.length)) {
    const link = (extension, index) => {
      const parent = extension.parent == null ? root : levels[step - 1][extension.parent];
      const node = { ...extension, step, parent, children: [], key: `${step}.${index}` };
      parent.children.push(node);
      return node;
    };
    levels.push(extensions.map(link));
  }
}

export function lineage(node) {
  const path = [];
  for (let at = node; at?.parent; at = at.parent) path.unshift(at);
  return path;
}

function withAncestors(nodes) {
  const all = new Set();
  for (const node of nodes) for (let at = node; at?.parent && !all.has(at); at = at.parent) all.add(at);
  return all;
}

export class Tree {
  #unfolded = new Set();
  #all = false;
  #zoom = 1;
  #state = null;
  #canvas = roving(h(".whole.tree"));

  constructor(root, onSelect) {
    this.root = root;
    this.onSelect = onSelect;
    this.node = h(".viewport", { tabindex: 0, role: "group", "aria-label": "The search tree" }, this.#canvas);
    const zoom = (sign, name, by) =>
      button(sign, () => this.#scale(this.#zoom * by), { "aria-label": name, title: name });
    const unfold = button("Unfold all", () => {
      this.#all = !this.#all;
      this.#unfolded.clear();
      unfold.textContent = this.#all ? "Fold all" : "Unfold all";
      this.draw(this.#state);
    });
    this.tools = [zoom("−", "Zoom out", 0.8), zoom("+", "Zoom in", 1.25), button("Fit", () => this.fit(0.2)), unfold];
    this.#pannable();
  }

  /** state: levels, step (from 0), selected, winner, greedy (its nodes, and the rest of its tokens), label. */
  draw(state) {
    const { levels, step, selected, greedy } = (this.#state = state);
    const seen = levels.slice(0, step + 1).flat();
    const ends = seen.filter((node) => node.fate === "finished" || (node.fate === "kept" && node.step === step));
    const small = levels.flat().filter((node) => node.fate === "kept").length <= SMALL;
    const extras = [...greedy.nodes, selected, ...(small ? seen.filter((node) => node.fate === "kept") : [])];
    if (small && step < levels.length - 1) extras.push(...levels[step]);
    this.alive = withAncestors(ends);
    this.winning = withAncestors([state.winner]);
    this.shown = withAncestors([...ends, ...extras.filter((node) => node?.step <= step)]);
    refill(this.#canvas, this.#branch([], this.root, h("span.root", state.label)));
    tabStop(this.#canvas);
  }

  /** Wrap the boxes at whichever width lets the tree be drawn largest, and shrink it no further than `smallest`. */
  fit(smallest) {
    if (!this.node.clientWidth) return;
    const tallest = parseFloat(getComputedStyle(this.node).maxHeight);
    const room = (box) => {
      this.#canvas.style.setProperty("--box", `${box}px`);
      const { width, height } = this.#canvas.getBoundingClientRect();
      return Math.min(1, this.#zoom * Math.min((this.node.clientWidth - 4) / width, (tallest - 4) / height));
    };
    const [best] = BOX_WIDTHS.map((box) => ({ box, zoom: room(box) })).sort((a, b) => b.zoom - a.zoom);
    this.#canvas.style.setProperty("--box", `${best.box}px`);
    this.#scale(Math.max(smallest, best.zoom));
  }

  #children(node) {
    const born = node.children.filter((child) => child.step <= this.#state.step);
    const open = this.#all || this.#unfolded.has(node);
    return { visible: born.filter((child) => open || this.shown.has(child)), born };
  }

  /** A box for the run of tokens that starts at `last`, then a column of whatever forks from its end. */
  #branch(run, last, label = null) {
    const { greedy, step } = this.#state;
    const dropped = (node) => node.fate === "pruned" || node.fate === "blocked";
    const sameKind = (a, b) =>
      this.alive.has(a) === this.alive.has(b) && greedy.nodes.includes(a) === greedy.nodes.includes(b);
    let { visible } = this.#children(last);
    const ghost = () =>
      last === (greedy.nodes.at(-1) ?? this.root) && greedy.rest.length > 0 && greedy.nodes.length <= step;
    while (!label && visible.length === 1 && !dropped(visible[0]) && sameKind(last, visible[0]) && !ghost()) {
      run.push((last = visible[0]));
      ({ visible } = this.#children(last));
    }
    const branches = visible.map((child) => this.#branch([child], child));
    if (ghost()) branches.push(this.#ghost());
    const looks = [
      this.winning.has(last) && "winning",
      greedy.nodes.includes(last) && "greedy",
      !label && !this.alive.has(last) && "dead",
    ];
    const tip = !label && !branches.length && this.#tip(last);
    const box = h(
      ".box",
      label,
      run.map((node) => this.#token(node)),
      tip,
      this.#folder(label ? [last] : run),
    );
    return h(".branch", { class: looks }, box, branches.length > 0 && h(".forks", branches));
  }

  #token(node) {
    const p = Math.exp(node.logprob);
    const title = `${quoted(node.text)}: ${percent(p)}, ${node.fate} at step ${node.step + 1}`;
    const looks = tint(p, node === this.#state.selected && "selected");
    return h(
      "span.token.pick",
      { ...pickable(node.key, () => this.onSelect(node)), ...looks, title, "aria-label": title },
      marked(node.text),
    );
  }

  #tip(node) {
    const won = node === this.#state.winner;
    const mark = won ? "★" : (MARKS[node.fate] ?? (this.alive.has(node) ? "" : "✕"));
    return h("span.tip", `${mark} ${decimal(node.total)}`, won && " winner");
  }

  #ghost() {
    const { greedy, step } = this.#state;
    const text = greedy.rest
      .slice(0, step + 1 - greedy.nodes.length)
      .map((token) => token.text)
      .join("");
    return h(".branch.greedy.dead", h(".box", h("span.ghost", marked(text)), h("span.tip", "greedy goes on")));
  }

  #folder(run) {
    const hidden = run
      .map((node) => this.#children(node))
      .reduce((total, it) => total + it.born.length - it.visible.length, 0);
    if (!hidden && !run.some((node) => this.#unfolded.has(node))) return null;
    const toggle = () => {
      for (const node of run) hidden ? this.#unfolded.add(node) : this.#unfolded.delete(node);
      this.draw(this.#state);
    };
    const title = hidden ? `Show ${count(hidden, "dropped twig")}` : "Fold the dropped twigs away";
    return h(
      "button.twigs",
      { type: "button", title, "aria-label": title, "data-key": `twigs ${run[0].key}`, onclick: toggle },
      hidden ? `+${hidden}` : "−",
    );
  }

  #scale(zoom) {
    this.#canvas.style.zoom = this.#zoom = Math.max(0.2, Math.min(2.5, zoom));
  }

  #pannable() {
    const { node } = this;
    node.addEventListener("pointermove", (event) => {
      if (event.pointerType === "mouse" && event.buttons === 1) node.scrollBy(-event.movementX, -event.movementY);
    });
    node.addEventListener(
      "wheel",
      (event) => {
        if (!event.ctrlKey) return; // a pinch on a touchpad arrives as a wheel with Ctrl
        event.preventDefault();
        this.#scale(this.#zoom * Math.exp(-event.deltaY / 400));
      },
      { passive: false },
    );
  }
}
