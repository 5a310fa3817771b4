// @ts-check
// A student's hand-in: several runs, each with a note, in one HTML file that replays offline.

import { button, download, fill, h, help } from "../dom.js";
import { titleOf } from "../views/index.js";
import { dialog } from "./dialog.js";
import { replayShell, saveReplay, stored, traceFile } from "./files.js";
import { encoded, callServer, traceIn } from "./server.js";
import { blankWork, remember, travel } from "./state/state.js";
import { UndoButtons } from "./undo.js";

/** @import { Trace } from "./state/state.js" */

const MOST_RUNS = 200; // in a file that is opened
const HELP =
  "Runs and notes are kept in this browser. Download them as one file that opens anywhere, offline. “Open a file” brings that file back here.";

export class HandIn {
  button = button("Hand-in", () => this.#show());
  #history = blankWork().handIn;
  #list = h("div");
  #problem = h("div", { role: "alert" });
  #undo = new UndoButtons((way) => (travel(this.#history, way), this.#draw()));
  /** @type {HTMLDialogElement | undefined} */
  #dialog;

  /** @param {import("./tab.js").Config} config @param {() => void} save @param {(trace: Trace) => void} present */
  constructor(config, save, present) {
    this.config = config;
    this.save = save;
    this.present = present;
  }

  /** @param {import("./state/state.js").Work["handIn"]} history */
  open(history) {
    this.#history = history;
    this.#draw();
  }

  /** @param {Trace} trace */
  add(trace) {
    this.#history.now.runs.push({ trace, note: "" });
    this.#show();
    this.#list.querySelector("li:last-child textarea").focus();
  }

  /** Go on with one that was downloaded. The server checks each trace, as it does any file's. @param {string} json */
  async take(json) {
    const { title, runs } = readHandIn(json);
    const checked = [];
    for (const [index, { trace, note }] of runs.entries()) {
      const answer = await callServer("open_trace", await encoded(await traceFile(trace, this.config))).catch(
        (error) => {
          throw error.cause ? error : new Error(`Run ${index + 1} of the hand-in: ${error.message}`);
        },
      );
      checked.push({ trace: traceIn(answer), note: typeof note === "string" ? note : "" });
    }
    const { now } = this.#history;
    if (now.runs.length || now.title) remember(this.#history, "opening a hand-in");
    this.#history.now = { title: typeof title === "string" ? title : "", runs: checked };
    this.#show();
  }

  #show() {
    this.#draw();
    fill(this.#problem);
    this.#dialog?.close();
    this.#dialog = dialog("Your hand-in", help(HELP), this.#undo.node, this.#list, this.#problem);
  }

  #draw() {
    const handIn = this.#history.now;
    const { length } = handIn.runs;
    /** @type {(tag: string, owner: Record<string, any>, key: string, attributes: object) => HTMLElement} */
    const field = (tag, owner, key, attributes) => {
      const oninput = () => ((owner[key] = box.value), this.save());
      const box = h(`${tag}.text`, { ...attributes, value: owner[key], oninput });
      return box;
    };
    const entries = handIn.runs.map((run, index) => {
      const remove = () => (remember(this.#history, "removing a run"), handIn.runs.splice(index, 1), this.#draw());
      const tools = [
        button("Open", () => (this.#dialog?.close(), this.present(run.trace)), { class: ["quiet"] }),
        button("Remove", remove, { class: ["quiet"] }),
      ];
      const note = field("textarea", run, "note", {
        rows: 3,
        "aria-label": "Your note",
        placeholder: "What did you find?",
      });
      return h("li", h("header", h("h3", titleOf(run.trace)), h(".tools", tools)), note);
    });
    const title = field("input", handIn, "title", { "aria-label": "Title", placeholder: "A title, and your name" });
    const saver = button("Download the hand-in", () => this.#download(), { class: ["primary"] });
    const empty = h("p", "Nothing here yet. Beside any run, choose Share ▸ Add to my hand-in.");
    fill(this.#list, length ? [title, h("ol.entries", entries), saver] : empty);
    this.button.textContent = length ? `Hand-in (${length})` : "Hand-in";
    this.button.hidden = !length && !this.#history.undo.length; // a removed note can still be brought back
    this.#undo.draw(this.#history);
    if (length) replayShell().catch(() => {}); // a failure matters only once the visitor downloads
    this.save();
  }

  async #download() {
    const { title, runs } = this.#history.now;
    const content = { title, runs: runs.map(({ trace, note }) => ({ trace: stored(trace), note })) };
    fill(this.#problem);
    try {
      await saveReplay("hand-in.html", content);
    } catch {
      const copy = () => download("hand-in.json", new Blob([JSON.stringify(content)]));
      const news =
        "The server cannot be reached, and the file needs its pictures' code. Your hand-in is kept here: try again later, or save a copy that “Open a file” can read.";
      fill(this.#problem, h("p.error.line", news, button("Save a copy", copy)));
    }
  }
}

/** @type {(json: string) => {title: unknown, runs: {trace: Trace, note: unknown}[]}} */
function readHandIn(json) {
  let handIn;
  try {
    handIn = JSON.parse(json);
  } catch {
    throw new Error("This hand-in is cut off or damaged: download it again.");
  }
  if (
    !Array.isArray(handIn?.runs) ||
    !handIn.runs.length ||
    !handIn.runs.every((/** @type {any} */ run) => run?.trace?.request)
  )
    throw new Error("This file holds no runs: choose one that “Download the hand-in” gave.");
  if (handIn.runs.length > MOST_RUNS) throw new Error(`This hand-in has more runs than the limit of ${MOST_RUNS}.`);
  return handIn;
}
