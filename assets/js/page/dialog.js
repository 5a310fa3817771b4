// A modal box, and a box of text to copy.

import { button, h } from "../dom.js";

export function dialog(title, ...body) {
  const close = button("Close", () => node.close());
  const node = h(
    "dialog.pg",
    { "aria-label": title, onclose: () => node.remove() },
    h("header", h("h2", title), close),
    body,
  );
  node.addEventListener("click", (event) => event.target === node && event.offsetX < 0 && node.close());
  document.body.append(node);
  node.showModal();
  return node;
}

/** Copying can be refused, as on a page that is not secure, so the text is always there to select. */
export function copyable(label, text, rows) {
  const box = h("textarea.text.code", { readonly: true, rows, value: text, "aria-label": label });
  const copy = async () => {
    box.select();
    const done = await (navigator.clipboard?.writeText(text).then(
      () => true,
      () => false,
    ) ?? document.execCommand("copy"));
    copier.textContent = done ? "Copied" : "Press Ctrl+C";
  };
  const copier = button("Copy", copy);
  return { copy, node: h("section", h("header", h("h3", label), copier), box) };
}
