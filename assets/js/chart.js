// @ts-check
// Charts that wait until they can be seen, answer the pointer, and can be saved as images. chart/ draws their parts.

import { axes } from "./chart/axes.js";
import { legend } from "./chart/legend.js";
import { guideMarks, marks } from "./chart/marks.js";
import { nearest } from "./chart/pointer.js";
import { svg } from "./chart/svg.js";
import { button, download, fill, h, help } from "./dom.js";

/** @import { Axis, Guide, Line, Placed, Spec } from "./chart/types.js" */
/** @import { Child } from "./dom.js" */
/** @typedef {{ x: number, y: number }} Point */

export const BLUE = "#3b82f6";
export const GREY = "#8391a7";
export const ORANGE = "#ea580c";
/**
 * Okabe and Ito's colours, each with a dash and a marker, so that colour is never the only cue.
 * @param {number} index
 */
export const series = (index) => ({
  color: ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"][index % 6],
  dash: ["solid", "dash", "dot", "dashdot"][index % 4],
  symbol: ["circle", "square", "diamond", "triangle", "x"][index % 5],
});

/** @type {WeakMap<Element, Chart>} */
const charts = new WeakMap();
const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => charts.get(target)?.redraw()));

export class Chart {
  /** @type {(() => Spec) | null} */
  #spec = null;
  /** @type {number | null} */
  #timer = null;
  #drawnAt = 0;
  /** @type {Placed[]} */
  #placed = [];
  /** @type {Set<string | undefined>} The names that were switched off in the legend. */
  #hidden = new Set();
  /** @type {MouseEvent | null} */
  #pointer = null;
  #drawing = svg("svg", { "aria-hidden": "true" });
  #readout = h(".readout", { hidden: true });

  /**
   * @param {string} label
   * @param {number} height
   * @param {((point: Point) => void) | null} onPoint
   */
  constructor(label, height, onPoint = null) {
    this.node = h(".chart", {
      role: "img",
      "aria-label": label,
      style: { height: `${height}px` },
      onmousemove: (/** @type {MouseEvent} */ event) => this.#point(event), // A tap sends one too.
      onmouseleave: () => this.#point(null),
      onclick: (/** @type {MouseEvent} */ event) => this.#click(event),
    });
    this.height = height;
    this.onPoint = onPoint;
    charts.set(this.node, this);
    resized.observe(this.node);
  }

  /** @param {() => Spec} spec Is called only if the chart is on show, and a few times a second at most. */
  draw(spec) {
    this.#spec = spec;
    this.redraw();
  }

  redraw() {
    const wait = Math.max(30, this.#drawnAt + 250 - performance.now());
    this.#timer ??= setTimeout(() => this.#render(), wait);
  }

  #render() {
    this.#timer = null;
    if (!this.#spec || !this.node.checkVisibility() || !this.node.clientWidth) return;
    const [spec, width] = [this.#spec(), this.node.clientWidth];
    const key = legend(spec.data, this.#hidden, width);
    // A long legend makes the chart taller, so that the plot keeps most of its height.
    this.node.style.height = `${Math.max(this.height, Math.round(key.height + 0.8 * this.height))}px`;
    const height = this.node.clientHeight;
    const data = spec.data.filter(({ name, follows }) => !this.#hidden.has(name ?? follows));
    const { nodes, placed, x, box } = axes(
      { ...spec, data },
      { left: 0, right: width, top: key.height, bottom: height },
    );
    this.#drawing.setAttribute("width", String(width));
    this.#drawing.setAttribute("height", String(height));
    fill(this.#drawing, nodes, placed.map(marks), guideMarks(spec.guides ?? [], x, box), key.nodes);
    if (!this.#drawing.parentNode) fill(this.node, this.#drawing, this.#readout);
    this.node.data = spec.data;
    this.#placed = placed;
    this.#point(this.#pointer);
    this.#drawnAt = performance.now();
  }

  /** Show the numbers of the point that the pointer is on, and return that point. @param {MouseEvent | null} event */
  #point(event) {
    this.#pointer = event;
    const { left, top, width } = this.node.getBoundingClientRect();
    const found = event && nearest(this.#placed, event.clientX - left, event.clientY - top);
    this.#readout.hidden = !found;
    this.node.classList.toggle("clickable", Boolean(found && this.onPoint));
    if (!found) return null;
    const { series } = found.placed;
    fill(this.#readout, series.tip?.(found.at));
    const { offsetWidth, offsetHeight } = this.#readout;
    this.#readout.style.left = `${Math.max(0, Math.min(found.x - offsetWidth / 2, width - offsetWidth))}px`;
    this.#readout.style.top = `${found.y > offsetHeight + 8 ? found.y - offsetHeight - 8 : found.y + 16}px`;
    return { x: series.x[found.at], y: Number(series.y[found.at]) };
  }

  /** In the legend, a click hides or shows a series, and a double click shows it alone. @param {MouseEvent} event */
  #click(event) {
    const name = /** @type {Element} */ (event.target).closest(".entry")?.getAttribute("data-name");
    if (name == null) {
      const point = this.#point(event);
      return void (point && this.onPoint?.(point));
    }
    if (!this.#hidden.delete(name)) this.#hidden.add(name);
    if (event.detail === 2) {
      const others = (this.#spec?.().data ?? []).flatMap((it) => (it.name == null || it.name === name ? [] : it.name));
      this.#hidden = new Set(others.every((other) => this.#hidden.has(other)) ? [] : others);
    }
    this.#render();
  }
}

/** @type {(steps: number, title?: string) => Axis} */
export const stepAxis = (steps, title = "step") => ({ title, range: [0.5, steps + 0.5], unit: 1 });

/** @type {(title: string) => Axis} */
export const logAxis = (title) => ({ title: `${title} (log scale)`, log: true });

/** @type {(x: number, line?: Line) => Guide} */
export const upright = (x, line = {}) => ({ x, line: { color: ORANGE, dash: "dash", ...line } });

/** @type {(x: number, to: number, color: string) => Guide} */
export const shaded = (x, to, color) => ({ x, to, line: { color } });

/**
 * A picture with its title, its sentence of help, and a button that saves it.
 * @param {Child} title
 * @param {Child} explanation
 * @param {Chart | HTMLElement} body
 * @param {...Child} tools
 * @returns {HTMLElement}
 */
export function figure(title, explanation, body, ...tools) {
  const heading = h("h3", title);
  const picture = body instanceof Chart ? body.node : body;
  const save = async () => {
    const name = heading.textContent.toLowerCase().replace(/\W+/g, "-").slice(0, 40);
    download(`${name}.png`, await photograph(picture));
  };
  const saver = button("Save image", save, { class: ["quiet"] });
  return h("section.card", h("header", heading, h(".tools", tools, saver)), help(explanation), picture);
}

/**
 * A PNG of a picture, drawn through an SVG that carries the style sheet.
 * @param {HTMLElement} node
 */
async function photograph(node) {
  const subject = node.querySelector(":scope > .whole") ?? node;
  const styles =
    document.getElementById("styles")?.textContent ??
    (await (await fetch(new URL("../css/views.css", import.meta.url))).text());
  const box = subject.getBoundingClientRect();
  const [width, height] = [Math.ceil(box.width) + 26, Math.ceil(box.height) + 26];
  const theme = ["photo", document.body.classList.contains("dark") && "dark"];
  const copy = h(".pg", { class: theme, style: { width: `${width}px`, height: `${height}px` } });
  fill(copy, h("style", styles), subject.cloneNode(true));
  // XML has no way to hold control characters.
  const content = new XMLSerializer().serializeToString(copy).replace(/[\0-\x08\x0b\x0c\x0e-\x1f]/g, "�");
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}"><foreignObject width="100%" height="100%">${content}</foreignObject></svg>`;
  const image = h("img", { src: `data:image/svg+xml;charset=utf-8,${encodeURIComponent(svg)}` });
  await image.decode();
  const scale = Math.min(2, 16000 / Math.max(width, height));
  const canvas = h("canvas", { width: width * scale, height: height * scale });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL("image/png");
}
