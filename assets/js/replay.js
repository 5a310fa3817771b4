// @ts-check
// Starts an exported file: draws each run that it holds, with its note.

import { fill, fold, followTheme, h, help, within } from "./dom.js";
import { caption, machinery, notices, titleOf, viewFor } from "./views/index.js";
import { settings } from "./views/settings.js";

/** @param {string} id */
const embedded = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "");
const [{ title, runs, inNotebook }, fields] = [embedded("runs"), embedded("fields")];
followTheme(document.body);

/** @param {{ trace: import("#trace").Trace, note: string }} run */
const section = ({ trace, note }) =>
  h(
    "article.run",
    h("h2", titleOf(trace)),
    note && h("p.note", note),
    help(caption(trace)),
    settings(trace.request, fields),
    notices(trace),
    viewFor(trace).node,
    machinery(trace).length > 0 && fold("Details", machinery(trace)),
  );

if (title) document.title = title;
const [main] = within(document, "main");
if (inNotebook) {
  document.body.classList.add("notebook");
  fill(main, runs.map(section));
  // assets/notebook.js makes the frame as tall as this.
  const report = () => parent.postMessage(Math.ceil(main.getBoundingClientRect().bottom + scrollY), "*");
  new ResizeObserver(report).observe(main);
  report(); // An observer is not called while its frame is off the screen.
} else {
  const about =
    "A replay of recorded runs. It works offline. Trying other tokens or settings needs the playground and its model.";
  fill(main, h("h1", title || "Decoding Playground"), help(about), runs.map(section));
}
