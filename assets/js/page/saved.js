// @ts-check
// "Saved work": what this browser holds, the way to another page's work, and the control that clears it all.

import { button, fill, h, help } from "../dom.js";
import { clipped, count } from "../format.js";
import { dialog } from "./dialog.js";

/** @import { Saved, Store } from "./state/store.js" */

const KEPT =
  "All that you type or make here is kept in this browser, and comes back when you return. The server saves none of it: it has only a cache in memory, which answers nobody else.";

/**
 * @param {Store} store
 * @param {() => void} redraw Shows the store's work, once that has been replaced.
 * @param {() => void} startAfresh The same, for a new visitor.
 * @param {string} whereKept
 */
export function showSavedWork(store, redraw, startAfresh, whereKept = KEPT) {
  const problem = h("div", { role: "alert" });
  /** @type {(job: () => Promise<unknown>) => () => Promise<unknown>} */
  const trying = (job) => () => job().catch((error) => fill(problem, h("p.error", error.message)));

  /** @param {{key: string, saved: Saved | null}} record */
  const entry = ({ key, saved }) => {
    const open = async () => saved && (await store.switchTo(key, saved), redraw(), box.close());
    const remove = async () => (store.remove(key), item.remove(), await store.sweep(), store.save());
    const tools = h(".tools", saved && button("Open", trying(open)));
    tools.append(confirming("Delete", "Delete it for good", trying(remove)));
    const item = h("li.line", h("p", saved ? summary(saved) : "Damaged, or from a newer version."), tools);
    return item;
  };
  const clear = async () => {
    const clearing = store.clear();
    startAfresh();
    await clearing.catch((error) => {
      throw new Error(`This page is cleared, but the browser refused access to its storage (${error.name}).`);
    });
    box.close();
  };
  const others = readable(store);
  const box = dialog(
    "Saved work",
    help(whereKept),
    others.length > 0 && [h("h3", "From other browser tabs"), h("ol.entries", others.map(entry))],
    h("h3", "On a shared computer?"),
    h(
      "p",
      "Clear every chat, prompt, setting, lesson tick and hand-in, in all tabs of this browser. This cannot be undone.",
    ),
    help(
      "Downloads, and links in the browser's history, are out of this page's reach. A private window keeps no history.",
    ),
    confirming("Clear everything", "Yes, clear everything", trying(clear)),
    problem,
  );
}

/** @param {Store} store */
function readable(store) {
  try {
    return store.others();
  } catch {
    return []; // the page already says that storage is blocked
  }
}

/** @type {(label: string, sure: string, act: () => unknown) => HTMLElement} A button that asks again. */
function confirming(label, sure, act) {
  const node = h("span.tools");
  const ask = () => {
    const cancel = button("Cancel", () => fill(node, first));
    fill(node, cancel, button(sure, act, { class: ["danger"] }));
    cancel.focus();
  };
  const first = button(label, ask);
  return fill(node, first);
}

/** @param {Saved} saved */
function summary({ work, changed, open }) {
  /** @type {import("./state/state.js").Work} */
  const { tab, tabs, handIn } = JSON.parse(work);
  const { turns, values, panels } = tabs[tab].now;
  const said = !panels.main.origin && turns[0]?.content;
  const words = said || values.message || values.prompt || values.prefix || values.text || values.rank_question;
  const { length } = handIn.now.runs;
  const facts = [
    new Date(changed).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
    words ? `${tab}: “${clipped(words, 40)}”` : tab,
    length && `a hand-in of ${count(length, "run")}`,
    open && "may still be open",
  ];
  return facts.filter(Boolean).join(" · ");
}
