// @ts-check
// Building SVG elements. As in dom.js, strings only ever become text nodes.

import { fill } from "../dom.js";

/** @import { Attributes, Child } from "../dom.js" */

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
export function svg(tag, { style = {}, ...attributes }, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) if (value != null) node.setAttribute(name, value);
  Object.assign(node.style, style);
  return fill(node, children);
}

/** @type {(words: string, x: number, y: number, anchor: string, angle?: number) => SVGElement} `y` is its middle. */
export const text = (words, x, y, anchor, angle = 0) =>
  svg("text", { transform: `translate(${x} ${y}) rotate(${angle})`, dy: "0.35em", "text-anchor": anchor }, words);

export const LINE_HEIGHT = 18;
const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
ruler.font = "13px system-ui, sans-serif"; // as in the style sheet

/** @type {(texts: string[]) => number} */
export const widest = (texts) => Math.max(0, ...texts.map((words) => ruler.measureText(words).width));
