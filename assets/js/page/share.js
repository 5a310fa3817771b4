// @ts-check
// Getting a run out of the page: a link, a trace, a replay, an embed, a table, code, or a place in the hand-in.

import { button, download, h } from "../dom.js";
import { copyable, dialog } from "./dialog.js";
import { embed } from "./embed.js";
import { saveReplay, stored, traceFile } from "./files.js";
import { copyLink } from "./link.js";
import { dropDown } from "./menu.js";
import { encoded, callServer } from "./server.js";

/** @import { Trace } from "./state/state.js" */
/** @typedef {(trace: Trace, tab: import("./tab.js").Tab) => void | Promise<void>} Export */

/** @param {Trace} trace */
async function code(trace) {
  const { python, command } = await callServer("code", {
    request: trace.request,
    stop_after: trace.complete ? null : trace.steps.length,
  });
  dialog("This run as code", copyable("Python", python, 12).node, copyable("Command line", command, 4).node);
}

/** @type {(kind: string, name: string) => Export} */
const csv = (kind, name) => async (trace, tab) => {
  const { text } = await callServer(kind, await encoded(await traceFile(trace, tab.config)));
  download(`${trace.request.kind}-${name}.csv`, new Blob([text.startsWith("\ufeff") ? "" : "\ufeff", text])); // or Excel misreads UTF-8
};

/** @param {Trace} trace @param {import("./tab.js").Tab} tab */
async function json(trace, tab) {
  const file = await traceFile(trace, tab.config);
  download(file.name, file);
}

/** @type {Export} */
const replay = (trace) => saveReplay(`${trace.request.kind}-replay.html`, { runs: [{ trace: stored(trace) }] });

/** @param {import("./panel.js").Panel} panel @returns {HTMLElement} */
export function shareBar(panel) {
  /** @param {Export} job */
  const share = async (job) => {
    const { tab, name } = panel;
    menu.open = false;
    try {
      if (panel.busy) throw new Error("Wait for the run to end, or press Stop.", { cause: "busy" });
      if (name === "main") await tab.settle();
      const trace = name === "main" ? tab.inspected() : panel.trace;
      if (trace) await job(panel.asShown(trace), tab);
    } catch (error) {
      panel.report(error);
    }
  };
  /** @type {(label: string, job: Export) => HTMLElement} */
  const item = (label, job) => button(label, () => share(job));
  const summary = item("Summary as CSV", csv("summary_csv", "summary"));
  const items = [
    item("Add to my hand-in", (trace, tab) => tab.page.handIn.add(trace)),
    item("Replay as an HTML file", replay),
    item("Embed", (trace) => embed(trace, panel.view)),
    item("Trace as JSON", json),
    item("Table as CSV", csv("steps_csv", "table")),
    summary,
    item("Show as code", code),
  ];
  const menu = dropDown("Share", h(".items", items));
  menu.addEventListener("toggle", () => (summary.hidden = !panel.trace?.request.runs));
  const link = item("Copy link", () => copyLink(panel));
  return h(".tools", { hidden: true }, link, menu);
}
