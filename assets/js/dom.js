// Building elements. Strings only ever become text nodes, so text from a user or a model stays text.

/** h("button.quiet", { onclick, title }, "Label"). The attributes may be left out, and empty children are skipped. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  node.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "class") node.classList.add(...value.filter(Boolean));
    else if (name === "style") for (const entry of Object.entries(value)) node.style.setProperty(...entry);
    else if (name === "value") node.value = value;
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, rest);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false && child !== ""));
  return node;
}

/** Refill a node, and give the keyboard back to the element with the same data-key. */
export function refill(node, ...children) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(node, children);
  if (key) node.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

export const button = (label, onclick, attributes = {}) =>
  h("button.btn", { type: "button", onclick, ...attributes }, label);

export const help = (...text) => h("p.help", text);

export const fold = (title, ...body) => h("details.fold", h("summary", title), body);

export const scroller = (label, ...body) => h(".scroller", { tabindex: 0, role: "group", "aria-label": label }, body);

/** A column whose heading is ["text"] holds numbers. A row is a list of cells, or a ready-made element. */
export function table(label, headings, rows) {
  const numeric = (column) => [Array.isArray(headings[column]) && "number"];
  const cells = (tag, row) =>
    h(
      "tr",
      row.map((cell, column) => h(tag, { class: numeric(column) }, cell)),
    );
  const body = rows.map((row) => (Array.isArray(row) ? cells("td", row) : row));
  return scroller(label, h("table.data", h("thead", cells("th", headings)), h("tbody", body)));
}

/** A one-line form. */
export function askFor(label, placeholder, action, onSubmit) {
  const input = h("input.text", { type: "text", placeholder, "aria-label": label, autocomplete: "off" });
  const onsubmit = (event) => (event.preventDefault(), onSubmit(input.value));
  return h("form.ask", { onsubmit }, h("strong", label), input, h("button.btn", action));
}

/** One tab stop for a whole group of `.pick` elements: the arrow keys move among them, and choose as they go. */
export function roving(group) {
  const picks = () => [...group.querySelectorAll(".pick")];
  group.addEventListener("keydown", (event) => {
    const all = picks();
    const at = all.indexOf(event.target);
    const moves = { ArrowLeft: at - 1, ArrowUp: at - 1, ArrowRight: at + 1, ArrowDown: at + 1 };
    const next = all[{ ...moves, Home: 0, End: all.length - 1, Enter: at, " ": at }[event.key]];
    if (at < 0 || !next) return;
    event.preventDefault();
    next.focus();
    next.click();
  });
  group.addEventListener("focusin", ({ target }) => target.matches(".pick") && tabStop(group, target));
  return group;
}

export function tabStop(group, pick = group.querySelector(".pick.selected") ?? group.querySelector(".pick")) {
  for (const other of group.querySelectorAll('.pick[tabindex="0"]')) other.tabIndex = -1;
  if (pick) pick.tabIndex = 0;
}

/** Scroll a box, and not the page, until a part of it is at its top. */
export function scrollWithin(box, part) {
  box.scrollTop += part.getBoundingClientRect().top - box.getBoundingClientRect().top;
}

export const pickable = (key, onclick) => ({ role: "button", tabindex: -1, "data-key": key, onclick });

export function download(name, content) {
  const href = typeof content === "string" ? content : URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
