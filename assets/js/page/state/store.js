// @ts-check
// Keeps the visitor's work in the browser. Each page that is open writes only to a record of its own, so two never
// overwrite each other. A page starts from the record that its browser tab last wrote, or else from the newest.
//
// Only the hand-in is shared: each page copies the one that was edited last into its own record.
//
// The record goes to localStorage, which writes at once, even as the page closes. Its bulky parts go to the database.

import { pack, unpack } from "./packing.js";
import { VERSION, blankWork, markEdited, randomName } from "./state.js";

export const PREFIX = "playground.";
const CLEARED = `${PREFIX}cleared`; // holds a new random name each time that everything is cleared
const WORK = `${PREFIX}work.`;
const MINE = `${PREFIX}mine`;
const TICKS = `${PREFIX}lessons`;
const GROWING_MS = 1000;

export const PROBLEMS = {
  full: "This browser's storage is full, so your newest work will not survive a reload. Make room under “Saved work”, or download what you need.",
  blocked:
    "This browser does not let the page store your work, so it may not survive a reload. Download what you need before you leave.",
  missing: "Some results were no longer in this browser's storage. What you typed is here: run it again.",
  unreadable:
    "Some saved work is damaged, or comes from a newer version of the playground. It was left as it is, under “Saved work”.",
};

/** @import { Work } from "./state.js" */
/** @typedef {Pick<import("./database.js").Database, "read" | "write" | "remove" | "names">} Parts */
/**
 * @typedef {object} Saved
 * @property {number} version
 * @property {number} changed When the work last changed, in milliseconds since 1970.
 * @property {boolean} open Whether a page is still writing to it.
 * @property {string[]} parts
 * @property {string} work Packed.
 * @property {{edited: number, parts: string[]}} [handIn] By which other pages tell whether it is newer, and read it.
 */

export class Store {
  work = blankWork();
  /** @type {(problem: string | null) => void} */
  onProblem = () => {};
  #key = WORK + randomName();
  /** @type {string | null} The record that this page took over, to remove once its own is written. */
  #inherited = null;
  #text = "";
  #changed = 0;
  /** @type {Map<string, boolean>} The parts that the database has, and whether each was still growing then. */
  #written = new Map();
  #restUntil = 0;
  /** @type {string[]} Lessons that were solved in this page, in case the browser will not store them. */
  #ticks = [];
  /** @type {{record?: string, parts?: string}} */
  #failures = {};
  /** @type {string | null} What `CLEARED` held when this page's work began. */
  #lastClearing = null;

  /** @param {{localStorage: Storage, sessionStorage: Storage}} browser Even reading these two can be forbidden. @param {Parts} parts */
  constructor(browser, parts) {
    this.browser = browser;
    this.parts = parts;
  }

  /** Whether closing the page now would lose something. */
  get failing() {
    return this.#changed > 0 && Boolean(this.#failures.record ?? this.#failures.parts);
  }

  /** Whether another page has cleared everything since this one's work began. It must then be forgotten here too. */
  get cleared() {
    return this.#clearing() !== this.#lastClearing;
  }

  #clearing() {
    try {
      return this.browser.localStorage.getItem(CLEARED);
    } catch {
      return null;
    }
  }

  /** @returns {{key: string, saved: Saved | null}[]} The other records, newest first. One that is unreadable is null. */
  others() {
    const { localStorage } = this.browser;
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(WORK) && key !== this.#key);
    const all = keys.map((key) => ({ key, saved: parsed(localStorage.getItem(key)) }));
    return all.sort((a, b) => (b.saved?.changed ?? 0) - (a.saved?.changed ?? 0));
  }

  /** Find the work to start from. */
  async open() {
    this.#lastClearing = this.#clearing();
    try {
      const others = this.others();
      const mine = this.browser.sessionStorage.getItem(MINE);
      const source = others.find(({ key }) => key === mine) ?? others[0];
      if (source && !source.saved) this.onProblem(PROBLEMS.unreadable);
      if (!source?.saved) return;
      // A page that was opened and closed with no change left a mere copy.
      for (const { key, saved } of others)
        if (key !== source.key && saved?.changed === source.saved.changed && !saved.open) this.remove(key);
      await this.#adopt(source.key, source.saved);
    } catch (error) {
      if (error instanceof SyntaxError) this.onProblem(PROBLEMS.unreadable);
      else this.#note("record", error);
    }
  }

  /** Leave the present work among the others, and go on with one of those. @param {string} key @param {Saved} saved */
  async switchTo(key, saved) {
    await this.save({ open: false });
    if (this.failing) throw new Error("Your present work could not be saved, so it stays open. Make room first.");
    this.#key = WORK + randomName();
    await this.#adopt(key, saved);
  }

  /** @param {string} key @param {Saved} saved */
  async #adopt(key, saved) {
    const texts = await this.#read(saved.parts).catch((error) => (this.#note("parts", error), new Map()));
    const { value, missing } = unpack(saved.work, texts);
    [this.work, this.#changed, this.#inherited] = [value, saved.changed, saved.open ? null : key];
    this.#written = new Map([...texts.keys()].map((name) => [name, false]));
    if (missing && !this.#failures.parts) this.onProblem(PROBLEMS.missing);
  }

  /** @type {(names: string[]) => Promise<Map<string, string>>} Those of these parts that the database has. */
  async #read(names) {
    const found = await this.parts.read(names);
    return new Map(names.flatMap((name, at) => (found[at] == null ? [] : [[name, found[at]]])));
  }

  /** Resolves to whether another page's hand-in was edited later than this one's, and has taken its place. */
  async takeNewestHandIn() {
    const { work } = this;
    const newest = await this.#newerHandIn().catch(() => null); // `save` tells of storage that is blocked
    const own = work.handIn;
    if (!newest || work !== this.work || newest.handIn.edited <= (own.edited ?? 0)) return false;
    // An earlier release kept a hand-in for each page, with no time. None of its runs may be lost.
    const taken = new Set(newest.handIn.now.runs.map((/** @type {object} */ run) => JSON.stringify(run)));
    const unshared = own.edited ? [] : own.now.runs.filter((run) => !taken.has(JSON.stringify(run)));
    newest.handIn.now.runs.push(...unshared);
    if (unshared.length) markEdited(newest.handIn);
    void this.save();
    work.handIn = newest.handIn;
    this.#changed ||= newest.changed - 1; // so that it is stored, but a new page still starts from the other's work
    void this.begin();
    return true;
  }

  async #newerHandIn() {
    const edited = this.work.handIn.edited ?? 0;
    const [saved] = this.others()
      .flatMap(({ saved }) => (saved?.handIn && saved.handIn.edited > edited ? { ...saved, ...saved.handIn } : []))
      .sort((a, b) => b.edited - a.edited);
    if (!saved) return null;
    const { value, missing } = unpack(JSON.stringify(JSON.parse(saved.work).handIn), await this.#read(saved.parts));
    return missing ? null : { handIn: value, changed: saved.changed };
  }

  /** The work as it stands is the starting point, and no change of the visitor's. */
  begin() {
    this.#text = pack(this.work);
    return this.save();
  }

  /** `open` is false when the page is going away. It never rejects: a failure goes to `onProblem`. */
  async save({ open = true } = {}) {
    const [parts, traces] = [new Map(), new Map()];
    const work = pack(this.work, parts, traces);
    if (work !== this.#text) [this.#text, this.#changed] = [work, Math.max(Date.now(), this.#changed + 1)];
    if (!this.#changed || this.cleared) return;
    const [{ edited }, handInParts] = [this.work.handIn, new Map()];
    pack(this.work.handIn, handInParts);
    const handIn = edited ? { edited, parts: [...handInParts.keys()] } : undefined;
    this.#writeRecord({ version: VERSION, changed: this.#changed, open, parts: [...parts.keys()], work, handIn });

    const started = performance.now();
    const growing = (/** @type {string} */ name) => Boolean(traces.get(name)?.running);
    const resting = open && started < this.#restUntil;
    const due = [...parts.keys()].filter((name) => this.#written.get(name) !== false && !(growing(name) && resting));
    const unused = [...this.#written.keys()].filter((name) => !parts.has(name));
    for (const name of unused) this.#written.delete(name);
    for (const name of due) this.#written.set(name, growing(name));
    try {
      const writing = due.length && this.parts.write(due.map((name) => [name, parts.get(name)()]));
      if (due.some(growing)) this.#restUntil = started + Math.max(GROWING_MS, 30 * (performance.now() - started));
      if (unused.length) await Promise.all([writing, this.sweep()]);
      await writing;
      if ([...parts.keys()].every((name) => this.#written.has(name))) this.#note("parts", null);
    } catch (error) {
      for (const name of due) this.#written.delete(name);
      this.#note("parts", error);
    }
  }

  /** @param {Saved} saved */
  #writeRecord(saved) {
    try {
      const { localStorage, sessionStorage } = this.browser;
      // With little room, there may be none for both the old record and the new. The old one's place is then reused.
      const old = this.#inherited && localStorage.getItem(this.#inherited);
      if (this.#inherited) localStorage.removeItem(this.#inherited);
      try {
        localStorage.setItem(this.#key, JSON.stringify(saved));
      } catch (error) {
        if (this.#inherited && old) localStorage.setItem(this.#inherited, old);
        throw error;
      }
      this.#inherited = null;
      sessionStorage.setItem(MINE, this.#key);
      this.#note("record", null);
    } catch (error) {
      this.#note("record", error);
    }
  }

  /** Another page may have swept up this one's parts while it was closed, and the Back button can revive it. */
  revive() {
    this.#written.clear();
    return this.save();
  }

  /** Remove the parts that no record uses. A record is written before its parts, so none in use is caught. */
  async sweep() {
    const names = await this.parts.names();
    const records = [...this.others().map(({ saved }) => saved), parsed(this.browser.localStorage.getItem(this.#key))];
    if (records.slice(0, -1).includes(null)) return; // there is no telling what that one uses
    const used = new Set([...records.flatMap((saved) => saved?.parts ?? []), ...this.#written.keys()]);
    await this.parts.remove(names.filter((name) => !used.has(name)));
  }

  /** @param {string} key */
  remove(key) {
    this.browser.localStorage.removeItem(key);
  }

  /** @returns {string[]} The ids of the lessons that were solved. All pages share them. */
  ticks() {
    try {
      return [...new Set([...JSON.parse(this.browser.localStorage.getItem(TICKS) ?? "[]"), ...this.#ticks])];
    } catch {
      return this.#ticks;
    }
  }

  /** @param {string} id */
  tick(id) {
    this.#ticks.push(id);
    try {
      this.browser.localStorage.setItem(TICKS, JSON.stringify(this.ticks()));
    } catch (error) {
      this.#note("record", error);
    }
  }

  /** Start afresh, in this page only. */
  forget() {
    [this.work, this.#changed, this.#inherited, this.#failures] = [blankWork(), 0, null, {}];
    [this.#text, this.#lastClearing, this.#ticks] = [pack(this.work), this.#clearing(), []];
    this.#written.clear();
    this.onProblem(null);
  }

  /** Another page has cleared everything. This one may have saved once more before the news reached it. */
  async followClearing() {
    this.forget();
    this.remove(this.#key);
    await this.sweep();
  }

  /** The work that was opened cannot be shown. Its record stays as it is. */
  setAside() {
    this.forget();
    this.onProblem(PROBLEMS.unreadable);
  }

  /** Remove all that the playground has stored in this browser. Other open pages find that they are `cleared`. */
  async clear() {
    this.forget();
    const { localStorage, sessionStorage } = this.browser;
    for (const key of Object.keys(localStorage)) if (key.startsWith(PREFIX) && key !== CLEARED) this.remove(key);
    sessionStorage.removeItem(MINE);
    localStorage.setItem(CLEARED, (this.#lastClearing = randomName()));
    await this.parts.remove(await this.parts.names());
  }

  /** @param {"record" | "parts"} what @param {any} error Null if it was saved. */
  #note(what, error) {
    const problem = error ? PROBLEMS[error.name === "QuotaExceededError" ? "full" : "blocked"] : undefined;
    if (problem === this.#failures[what]) return;
    this.#failures[what] = problem;
    this.onProblem(this.#failures.record ?? this.#failures.parts ?? null);
  }
}

/** @type {(text: string | null) => Saved | null} */
function parsed(text) {
  try {
    const saved = JSON.parse(text ?? "");
    return saved.version === VERSION && Array.isArray(saved.parts) && typeof saved.work === "string" ? saved : null;
  } catch {
    return null;
  }
}
