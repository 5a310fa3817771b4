// @ts-check
// Building elements. Strings only ever become text nodes, so text from a user or a model stays text.

import { explained } from "./terms.js";

/** @typedef {Node | string | number | false | null | undefined | readonly unknown[]} Child Lists may be nested. */
/** @typedef {Record<string, any>} Attributes */

/**
 * h("button.quiet", { onclick, title }, "Label"). The attributes may be left out, and empty children are skipped.
 * @param {string} selector
 * @param {...(Child | Attributes)} rest
 * @returns {any} The element, whose type depends on the selector.
 */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  const attributes = /** @type {Attributes} */ (rest[0]?.constructor === Object ? rest.shift() : {});
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "class") node.classList.add(...value.filter(Boolean));
    else if (name === "style") for (const entry of Object.entries(value)) node.style.setProperty(...entry);
    else if (name === "value") Object.assign(node, { value });
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, rest);
}

/**
 * @template {Element} T
 * @param {T} node
 * @param {...Child} children
 */
export function fill(node, ...children) {
  const all = /** @type {any[]} */ (children).flat(Infinity);
  node.replaceChildren(...all.filter((child) => child != null && child !== false && child !== ""));
  return node;
}

/**
 * Refill a node, and give the keyboard back to the element with the same data-key.
 * @param {Element} node
 * @param {...Child} children
 */
export function refill(node, ...children) {
  const key = node.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  fill(node, children);
  if (key) within(node, `[data-key="${CSS.escape(key)}"]`)[0]?.focus({ preventScroll: true });
}

/** @type {(node: ParentNode, selector: string) => HTMLElement[]} */
export const within = (node, selector) => /** @type {HTMLElement[]} */ ([...node.querySelectorAll(selector)]);

/** @type {(label: Child, onclick: (event: MouseEvent) => unknown, attributes?: Attributes) => HTMLButtonElement} */
export const button = (label, onclick, attributes = {}) =>
  h("button.btn", { type: "button", onclick, ...attributes }, label);

/** @type {(...text: Child[]) => Child[]} Our own words, in which each term of art gives its meaning. */
export const glossed = (...text) =>
  /** @type {any[]} */ (text).flat(Infinity).map((part) => (typeof part === "string" ? explained(part) : part));

/** @type {(...text: Child[]) => HTMLElement} */
export const help = (...text) => h("p.help", glossed(text));

/** @type {(title: Child, ...body: Child[]) => HTMLDetailsElement} */
export const fold = (title, ...body) => h("details.fold", h("summary", title), body);

/** @type {(label: string, ...body: Child[]) => HTMLElement} */
export const scroller = (label, ...body) => h(".scroller", { tabindex: 0, role: "group", "aria-label": label }, body);

/**
 * A column whose heading is ["text"] holds numbers. A row is a list of cells, or a ready-made element.
 * @param {string} label
 * @param {Child[]} headings
 * @param {(Child[] | Element)[]} rows
 */
export function table(label, headings, rows) {
  /** @type {(tag: string, row: Child[]) => HTMLElement[]} */
  const cells = (tag, row) =>
    row.map((cell, column) => h(tag, { class: [Array.isArray(headings[column]) && "number"] }, cell));
  const body = rows.map((row) => (Array.isArray(row) ? h("tr", cells("td", row)) : row));
  const titles = headings.map((heading) => glossed(heading));
  return scroller(label, h("table.data", h("thead", h("tr", cells("th", titles))), h("tbody", body)));
}

/**
 * A one-line form.
 * @param {string} label
 * @param {string} placeholder
 * @param {string} action
 * @param {(text: string) => unknown} onSubmit
 * @returns {HTMLFormElement}
 */
export function askFor(label, placeholder, action, onSubmit) {
  const input = h("input.text", { type: "text", placeholder, "aria-label": label, autocomplete: "off" });
  /** @param {Event} event */
  const onsubmit = (event) => (event.preventDefault(), onSubmit(input.value));
  return h("form.ask", { onsubmit }, h("strong", label), input, h("button.btn", action));
}

/**
 * One tab stop for a whole group of `.pick` elements: the arrow keys move among them, and choose as they go.
 * @param {HTMLElement} group
 */
export function roving(group) {
  group.addEventListener("keydown", (event) => {
    const all = within(group, ".pick");
    const at = all.findIndex((pick) => pick === event.target);
    const moves = { ArrowLeft: at - 1, ArrowUp: at - 1, ArrowRight: at + 1, ArrowDown: at + 1 };
    const next = all[{ ...moves, Home: 0, End: all.length - 1, Enter: at, " ": at }[event.key] ?? -1];
    if (at < 0 || !next) return;
    event.preventDefault();
    next.focus();
    next.click();
  });
  group.addEventListener("focusin", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    if (target.matches(".pick")) tabStop(group, target);
  });
  return group;
}

/**
 * @param {HTMLElement} group
 * @param {HTMLElement} [pick]
 */
export function tabStop(group, pick = within(group, ".pick.selected")[0] ?? within(group, ".pick")[0]) {
  for (const other of within(group, '.pick[tabindex="0"]')) other.tabIndex = -1;
  if (pick) pick.tabIndex = 0;
}

/**
 * Scroll a box, and not the page, until a part of it is at its top.
 * @param {Element} box
 * @param {Element} part
 */
export function scrollWithin(box, part) {
  box.scrollTop += part.getBoundingClientRect().top - box.getBoundingClientRect().top;
}

/**
 * Scroll a box, and not the page, just far enough to show a part of it.
 * @param {Element} box
 * @param {Element | null} [part]
 */
export function keepInView(box, part) {
  if (!part) return;
  const [outer, inner] = [box.getBoundingClientRect(), part.getBoundingClientRect()];
  /** @type {(start: number, size: number, room: number) => number} */
  const shift = (start, size, room) => Math.min(start, Math.max(0, start + size - room));
  box.scrollBy(
    shift(inner.left - outer.left, inner.width, box.clientWidth),
    shift(inner.top - outer.top, inner.height, box.clientHeight),
  );
}

/** @type {(name?: string) => Attributes} A name for the pointer's tooltip and for screen readers. */
export const named = (name) => ({ title: name, "aria-label": name });

/** @type {(key: string | number, onclick: (event: MouseEvent) => unknown, name?: string) => Attributes} */
export const pickable = (key, onclick, name) => ({
  role: "button",
  tabindex: -1,
  "data-key": key,
  onclick,
  ...named(name),
});

/** @type {(share: number) => Attributes} The width of a bar, as a share of its track. */
export const wide = (share) => ({ style: { width: `${100 * share}%` } });

/** @type {(root: Element, name: string, nodes: (Element | null | undefined)[]) => void} Give a class to these only. */
export function markOnly(root, name, nodes) {
  for (const old of within(root, `.${name}`)) old.classList.remove(name);
  for (const node of nodes) node?.classList.add(name);
}

/**
 * @param {string} name
 * @param {string | Blob} content An address, or the file itself.
 */
export function download(name, content) {
  const href = typeof content === "string" ? content : URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A file that stands alone is dark when the system is. @param {Element} node */
export function followTheme(node) {
  const dark = matchMedia("(prefers-color-scheme: dark)");
  const follow = () => node.classList.toggle("dark", dark.matches);
  dark.addEventListener("change", follow);
  follow();
}
