// @ts-check
// A modal box, and a box of text to copy.

import { button, h } from "../dom.js";

/** @param {string} title @param {...import("../dom.js").Child} body */
export function dialog(title, ...body) {
  const close = button("Close", () => node.close());
  const header = h("header", h("h2", title), close);
  /** @type {HTMLDialogElement} */
  const node = h("dialog.pg", { "aria-label": title, onclose: () => node.remove() }, header, body);
  node.addEventListener("click", (event) => event.target === node && event.offsetX < 0 && node.close());
  document.body.append(node);
  node.showModal();
  return node;
}

/** Copying can be refused, as on a page that is not secure, so the text is always there to select. @param {string} label @param {string} text @param {number} rows */
export function copyable(label, text, rows) {
  const box = h("textarea.text.code", { readonly: true, rows, value: text, "aria-label": label });
  const copy = async () => {
    box.select();
    // A frame may be denied the clipboard, and still be allowed the older way.
    const olderWay = () => document.execCommand("copy");
    const done = await (navigator.clipboard?.writeText(text).then(() => true, olderWay) ?? olderWay());
    copier.textContent = done ? "Copied" : "Press Ctrl+C";
  };
  const copier = button("Copy", copy);
  return { copy, node: h("section", h("header", h("h3", label), copier), box) };
}
