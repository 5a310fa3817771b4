// @ts-check
// Starts the static site that `playground site` writes: the page's own lessons, hand-in and saved work, on recordings.

import { button, fill, followTheme, h, refill, within } from "../dom.js";
import { TOOL_TITLES } from "../page/evaluate/titles.js";
import { HandIn } from "../page/handin.js";
import { Lessons, lessonIn } from "../page/lessons.js";
import { clearAddress, tabFor } from "../page/opening.js";
import { showSavedWork } from "../page/saved.js";
import { Database } from "../page/state/database.js";
import { blankTab, undoable } from "../page/state/state.js";
import { Store } from "../page/state/store.js";
import { fetched } from "./recording.js";
import { RecordedStart } from "./start.js";
import { RecordedTab } from "./tab.js";

const TAB_TITLES = {
  start: "Start",
  chat: "Chat",
  sampler: "Sampler",
  beam: "Beam",
  denoise: "Denoise",
  speculate: "Speculate",
  evaluate: "Evaluate",
};
const KEPT =
  "All that you do here is kept in this browser, and comes back when you return. None of it is sent anywhere.";

class RecordedLessons extends Lessons {
  /** @param {any} tab @param {import("../page/lessons.js").Card} card */
  async verdictOn(tab, card) {
    return tab.verdict(card.request.recording);
  }
}

const [root] = within(document, "#course");
const [problem, storageProblem] = [h("div", { role: "alert" }), h("div", { role: "alert" })];
/** @type {(node: HTMLElement, text?: string | null) => void} */
const tellOf = (node, text) =>
  void fill(
    node,
    text &&
      h(
        "p.line.notice",
        text,
        button("Dismiss", () => fill(node)),
      ),
  );

followTheme(document.body);
const store = new Store(window, new Database());
store.onProblem = (text) => tellOf(storageProblem, text);
const [config] = await Promise.all([fetched("course.json", { cache: "no-cache" }), store.open()]).catch((error) => {
  fill(root, h("p.error", error.message));
  throw error;
});

const save = () => queueMicrotask(() => store.save()); // once a change is whole
/** @type {Record<string, any>} */
const tabs = {};
const handIn = new HandIn(config, store, save, (trace) =>
  enter(tabFor(trace.request)).present("", trace, "From your hand-in"),
);
/** @type {import("../page/tab.js").Page} */
const page = { config, save, handIn, examples: {}, tabs, enter, openLesson };
const lessons = new RecordedLessons(page, store);
tabs.start = new RecordedStart(page);
for (const name of Object.keys(config.intros))
  tabs[name] = new RecordedTab(name, name in TOOL_TITLES ? "evaluate" : name, page);

const tabRow = h("nav.tab-row", { "aria-label": "Tabs" });
const toolSwitch = h(".tool-switch");
const shown = h("div");

/** @param {string} name A tab, or a tool of the Evaluate tab. */
function enter(name) {
  const { work } = store;
  if (name in TOOL_TITLES) work.tool = name;
  work.tab = name === "evaluate" ? (work.tool ?? "choose") : name;
  const tab = tabs[work.tab];
  /** @type {(titles: object, looks: (name: string) => object) => HTMLElement[]} */
  const buttons = (titles, looks) =>
    Object.entries(titles).map(([key, title]) =>
      h("button", { onclick: () => enter(key), "data-key": key, ...looks(key) }, title),
    );
  refill(
    tabRow,
    buttons(TAB_TITLES, (key) => ({ "aria-current": key === tab.home && "page" })),
  );
  const tools = buttons(TOOL_TITLES, (key) => ({ class: ["btn"], "aria-pressed": String(key === work.tab) }));
  refill(toolSwitch, h(".tools", { role: "group", "aria-label": "Tools" }, tools));
  toolSwitch.hidden = tab.home !== "evaluate";
  if (shown.firstChild !== tab.node) fill(shown, tab.node);
  tab.draw();
  save();
  return tab;
}

/** @param {string} id */
function openLesson(id) {
  try {
    lessons.start(id);
    tellOf(problem);
  } catch (error) {
    tellOf(problem, /** @type {Error} */ (error).message);
    problem.scrollIntoView({ block: "nearest" });
  }
}

function followAddress() {
  const id = lessonIn(location.hash);
  if (id == null) return;
  clearAddress();
  openLesson(id);
}

function drawAll() {
  const { work } = store;
  for (const name of Object.keys(tabs)) tabs[name].open((work.tabs[name] ??= undoable(blankTab())));
  handIn.open();
  lessons.draw();
  void store.begin();
  followAddress(); // first, so that a lesson's address fetches nothing of the tab that it replaces
  enter(work.tab);
}

function followOtherPages() {
  if (!store.cleared) return handIn.catchUpSoon();
  for (const box of document.querySelectorAll("dialog")) box.close();
  store.followClearing().catch(console.error);
  drawAll();
}

const tools = [
  button("Lessons", () => lessons.choose(), { class: ["primary"] }),
  handIn.button,
  button("Saved work", () => showSavedWork(store, drawAll, drawAll, KEPT)),
];
const title = [h("h1", "Decoding Playground"), h("p.help", "See how a language model chooses its words.")];
const work = h("main", storageProblem, problem, h("div", { id: "lesson" }, lessons.node), tabRow, toolSwitch, shown);
fill(root, h("header.masthead", title, h(".tools", tools)), work);
try {
  drawAll();
} catch (error) {
  console.error(error);
  store.setAside();
  drawAll();
}

addEventListener("hashchange", followAddress);
addEventListener("storage", followOtherPages);
addEventListener("pagehide", () => store.save({ open: false }));
addEventListener("beforeunload", (event) => store.failing && event.preventDefault());
addEventListener("pageshow", ({ persisted }) => persisted && (followOtherPages(), store.revive()));
