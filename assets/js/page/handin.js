// @ts-check
// A student's hand-in: several runs, each with a note, in one HTML file that replays offline.

import { button, download, fill, h, help } from "../dom.js";
import { titleOf } from "../views/index.js";
import { dialog } from "./dialog.js";
import { replayShell, saveReplay, stored } from "./files.js";
import { markEdited, remember, travel } from "./state/state.js";
import { UndoButtons } from "./undo.js";

/** @import { Trace } from "./state/state.js" */

const CATCH_UP_MS = 300; // another page may be saving at every key
const HELP =
  "Runs and notes are kept in this browser, and all its tabs share them. Download them as one file that opens anywhere, offline.";
const WAY_BACK = " “Open a file” brings that file back here.";

export class HandIn {
  button = button("Hand-in", () => this.#show());
  #list = h("div");
  #problem = h("div", { role: "alert" });
  #undo = new UndoButtons((way) => (travel(this.#history, way), this.#edited(), this.#draw()));
  /** @type {HTMLDialogElement | undefined} */
  #dialog;
  /** @type {number | undefined} */
  #later;

  /**
   * @param {import("./tab.js").Config} config
   * @param {import("./state/store.js").Store} store
   * @param {() => void} save
   * @param {(trace: Trace) => void} present
   */
  constructor(config, store, save, present) {
    this.config = config;
    this.store = store;
    this.save = save;
    this.present = present;
  }

  get #history() {
    return this.store.work.handIn;
  }

  /** Show the store's hand-in, once its work has been replaced. */
  open() {
    this.#draw();
    void this.#catchUp();
  }

  /** Another page has stored something. */
  catchUpSoon() {
    this.#later ??= setTimeout(() => ((this.#later = undefined), this.#catchUp()), CATCH_UP_MS);
  }

  async #catchUp() {
    if (await this.store.takeNewestHandIn()) this.#draw();
  }

  /** @param {Trace} trace */
  async add(trace) {
    await this.#catchUp();
    this.#history.now.runs.push({ trace, note: "" });
    this.#edited();
    this.#show();
    this.#list.querySelector("li:last-child textarea").focus();
  }

  /** Go on with one that was downloaded. @param {import("./state/state.js").HandIn} handIn */
  async take(handIn) {
    await this.#catchUp();
    const { now } = this.#history;
    if (now.runs.length || now.title) remember(this.#history, "opening a hand-in");
    this.#history.now = handIn;
    this.#edited();
    this.#show();
  }

  #edited() {
    markEdited(this.#history);
    this.save();
  }

  #show() {
    this.#draw();
    fill(this.#problem);
    this.#dialog?.close();
    const about = help(this.config.isRecorded ? HELP : HELP + WAY_BACK);
    this.#dialog = dialog("Your hand-in", about, this.#undo.node, this.#list, this.#problem);
  }

  #draw() {
    const handIn = this.#history.now;
    const { length } = handIn.runs;
    /** @type {(tag: string, owner: Record<string, any>, key: string, attributes: object) => HTMLElement} */
    const field = (tag, owner, key, attributes) => {
      const oninput = () => ((owner[key] = box.value), this.#edited());
      const box = h(`${tag}.text`, { ...attributes, value: owner[key], oninput });
      return box;
    };
    const entries = handIn.runs.map((run, index) => {
      const remove = () => {
        remember(this.#history, "removing a run");
        handIn.runs.splice(index, 1);
        this.#edited();
        this.#draw();
      };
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
