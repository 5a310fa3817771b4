// @ts-check
// Plotly charts that wait until they can be seen, follow the theme, and can be saved as images.

import { button, download, fill, h, help } from "./dom.js";

/** @import { Child } from "./dom.js" */
/** @typedef {{ data: object[], layout: Record<string, any> }} Spec As Plotly takes them. */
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
  symbol: ["circle", "square", "diamond", "triangle-up", "x"][index % 5],
});

/**
 * Plotly reads labels as a kind of HTML, and as templates.
 * @param {unknown} text
 */
export const plain = (text) => String(text).replace(/[&<>%$]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** @type {Promise<any> | undefined} */
let library;
let source = "";
/** @param {string} url */
export const plotlyFrom = (url) => (source = url);

const loaded = () => Reflect.get(window, "Plotly");

/** @returns {Promise<any>} */
function plotly() {
  return (library ??= new Promise((resolve) => {
    if (loaded()) return resolve(loaded());
    document.head.append(h("script", { src: source, onload: () => resolve(loaded()) }));
  }));
}

/** @type {WeakMap<Element, Chart>} */
const charts = new WeakMap();
const resized = new ResizeObserver((entries) => entries.forEach(({ target }) => charts.get(target)?.redraw()));
const redrawAll = () => document.querySelectorAll(".chart").forEach((node) => charts.get(node)?.redraw());
new MutationObserver(redrawAll).observe(document.body, { attributeFilter: ["class"] });

export class Chart {
  /** @type {(() => Spec) | null} */
  #spec = null;
  /** @type {number | null} */
  #timer = null;
  #drawnAt = 0;

  /**
   * @param {string} label
   * @param {number} height
   * @param {((point: Point) => void) | null} onPoint
   */
  constructor(label, height, onPoint = null) {
    this.node = h(".chart", { role: "img", "aria-label": label, style: { height: `${height}px` } });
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

  async #render() {
    this.#timer = null;
    if (!this.#spec || !this.node.checkVisibility() || !this.node.clientWidth) return;
    const Plotly = await plotly();
    const { data, layout } = this.#spec();
    const first = !this.node.data;
    await Plotly.react(this.node, data, this.#themed(layout), { displayModeBar: false, showTips: false });
    if (first) this.node.on("plotly_click", (/** @type {{ points: Point[] }} */ it) => this.onPoint?.(it.points[0]));
    this.#drawnAt = performance.now();
  }

  /** @param {Spec["layout"]} layout */
  #themed(layout) {
    const style = getComputedStyle(this.node);
    const [ink, grid, paper] = ["--ink", "--rule", "--card"].map((name) => style.getPropertyValue(name).trim());
    /** @type {Spec["layout"]} */
    const themed = {
      width: this.node.clientWidth,
      height: this.node.clientHeight,
      margin: { l: 8, r: 12, t: 8, b: 8 },
      font: { color: ink, size: 13, family: "system-ui, sans-serif" },
      paper_bgcolor: paper,
      plot_bgcolor: paper,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      hovermode: "closest",
      dragmode: false,
      ...layout,
    };
    for (const axis of new Set(["xaxis", "yaxis", ...Object.keys(layout).filter((key) => /^[xy]axis/.test(key))])) {
      const { title, ...rest } = layout[axis] ?? {};
      const looks = { gridcolor: grid, zerolinecolor: grid, automargin: true, fixedrange: true };
      themed[axis] = { ...looks, ...(title && { title: { text: title, standoff: 6, font: { size: 13 } } }), ...rest };
    }
    return themed;
  }

  async image() {
    return (await plotly()).toImage(this.node, { format: "png", scale: 2 });
  }
}

/**
 * Tick only whole steps, however few there are.
 * @param {number} steps
 */
export const stepAxis = (steps, title = "step") => ({
  title,
  range: [0.5, steps + 0.5],
  ...(steps < 12 && { dtick: 1 }),
});

/**
 * Every tick has its whole number. Left to itself, Plotly labels the tick at 60 as "6".
 * @param {string} title
 */
export const logAxis = (title, tickformat = ",.4~r") => ({ title: `${title} (log scale)`, type: "log", tickformat });

/** @param {number} x */
export const upright = (x, line = {}) => ({
  type: "line",
  x0: x,
  x1: x,
  yref: "paper",
  y0: 0,
  y1: 1,
  line: { color: ORANGE, width: 2, dash: "dash", ...line },
});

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
  const save = async () => {
    const name = heading.textContent.toLowerCase().replace(/\W+/g, "-").slice(0, 40);
    download(`${name}.png`, await (body instanceof Chart ? body.image() : photograph(body)));
  };
  const saver = button("Save image", save, { class: ["quiet"] });
  const picture = body instanceof Chart ? body.node : body;
  return h("section.card", h("header", heading, h(".tools", tools, saver)), help(explanation), picture);
}

/**
 * A PNG of a picture that is made of HTML, drawn through an SVG that carries the style sheet.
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
