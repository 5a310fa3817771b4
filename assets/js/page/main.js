// @ts-check
// Starts the page. Gradio's handlers call this module's exports (see playground/ui/form.py and page.py).

import { button, fill, h } from "../dom.js";
import { BeamTab } from "./beam.js";
import { ChatTab } from "./chat.js";
import { DenoiseTab } from "./denoise/tab.js";
import { TOOLS, ToolSwitch } from "./evaluate/index.js";
import { filePicker, onDrop } from "./files.js";
import { Form } from "./form.js";
import { followFrame } from "./frame.js";
import { tabOnShow, update } from "./gradio.js";
import { HandIn } from "./handin.js";
import { Lessons } from "./lessons.js";
import { Opener, clearAddress } from "./opening.js";
import { SamplerTab } from "./sampler.js";
import { showSavedWork } from "./saved.js";
import { connection, newVisitor, served } from "./server.js";
import { SpeculateTab } from "./speculate.js";
import { StartTab } from "./start/tab.js";
import { mergeComparisons } from "./state/comparisons.js";
import { Database } from "./state/database.js";
import { blankTab, undoable } from "./state/state.js";
import { Store } from "./state/store.js";
import { moveTools } from "./state/upgrade.js";

const TABS = {
  chat: ChatTab,
  sampler: SamplerTab,
  beam: BeamTab,
  denoise: DenoiseTab,
  speculate: SpeculateTab,
  ...TOOLS,
};

const problem = h("div", { role: "alert" });
const storageProblem = h("div", { role: "alert" });
const store = new Store(window, new Database());
store.onProblem = (text) => tellOf(storageProblem, "notice", text);

/** @type {(path: string) => Promise<any>} */
const fetched = (path) => fetch(served(path)).then((response) => response.json());
const files = ["config.json", ...Object.keys(TABS).map((name) => `examples/${name}.json`)];
const loading = Promise.all([Promise.all(files.map(fetched)), store.open()]);
followFrame();

const toolSwitch = new ToolSwitch(selected);
/** @type {Record<string, import("./tab.js").Tab>} */
const tabs = {};
/** @type {Record<string, HTMLElement>} */
const slots = { header: h("div"), tools: toolSwitch.node };
const { promise: ready, resolve: started } = Promise.withResolvers();
let saving = false;

/** The changes of one moment are saved together. */
function save() {
  if (!saving) queueMicrotask(() => ((saving = false), store.save()));
  saving = true;
}

/** @param {(event: string) => void} trigger @param {Record<string, import("./form.js").Description>} forms */
export async function start(trigger, forms) {
  const [[config, ...traces]] = await loading;
  const examples = Object.fromEntries(Object.keys(TABS).map((name, at) => [name, traces[at]]));
  /** @param {string} name */
  const enter = (name) => {
    selected(name);
    trigger("show_tab");
    return tabs[name];
  };
  /** @type {HandIn} */
  const handIn = new HandIn(config, store, save, (trace) => opener.present(trace, "From your hand-in"));
  /** @type {import("./tab.js").Page} */
  const page = { config, save, handIn, examples, tabs, enter, openLesson: (id) => lessons.start(id) };
  const lessons = new Lessons(page, store);
  const opener = new Opener(page, report);
  for (const [name, Kind] of Object.entries({ start: StartTab, ...TABS }))
    tabs[name] = new Kind(new Form(name, forms[name], trigger), page);

  const drawAll = () => {
    const { work } = store;
    moveTools(work, examples);
    mergeComparisons(work, examples.compare);
    for (const name of Object.keys(tabs)) tabs[name].open((work.tabs[name] ??= undoable(blankTab(examples[name]))));
    handIn.open();
    lessons.draw();
    selected(work.tab);
    if (tabs[work.tab].home !== tabOnShow()) trigger("show_tab"); // it would undo a click that came meanwhile
    store.begin();
  };
  const startAfresh = () => {
    newVisitor();
    clearAddress();
    report(null);
    forgetTyping();
    drawAll();
  };
  const tools = [
    button("Lessons", () => lessons.choose(), { class: ["primary"] }),
    filePicker("Open a file", ".json,.jsonl,.ndjson,.sse,.gz,.txt,.html", (file) => opener.file(file), report),
    handIn.button,
    button("Saved work", () => showSavedWork(store, drawAll, startAfresh), {
      title: "See or clear all that this browser keeps",
    }),
  ];
  const title = [h("h1", "Decoding Playground"), h("p.help", "See how a language model chooses its words.")];
  fill(slots.header, h("header.masthead", title, h(".tools", tools)), storageProblem, problem);
  slots.lesson = lessons.node;
  try {
    drawAll();
  } catch (error) {
    console.error(error);
    store.setAside();
    drawAll();
  }

  // Any other tab than the first was clicked while the scripts were loading. Gradio's events then come in any order.
  if (tabOnShow() !== "start") selected(tabOnShow());

  onDrop((file) => opener.file(file).catch(report));
  addEventListener("pagehide", () => store.save({ open: false }));
  addEventListener("beforeunload", (event) => store.failing && event.preventDefault());
  const followOtherPages = () => {
    if (!store.cleared) return handIn.catchUpSoon();
    for (const box of document.querySelectorAll("dialog")) box.close();
    store.followClearing().catch(console.error);
    startAfresh();
  };
  followOtherPages(); // one may have acted while this page was loading
  addEventListener("storage", followOtherPages);
  addEventListener("pageshow", ({ persisted }) => persisted && (followOtherPages(), store.revive()));
  connection.addEventListener("back", () => {
    if (problem.querySelector(".lost")) report(null);
    for (const tab of Object.values(tabs)) tab.reconnected();
  });
  started(null);
  opener.followAddress();
}

/** @param {string} name "header", "lesson", "tools", or a tab and one of its slots, as in "chat.main". @param {Element} element */
export async function attach(name, element) {
  await ready;
  const [tab, slot] = name.split(".");
  fill(element, h(".pg", slot ? tabs[tab].slots[slot] : slots[name]));
}

/** @param {string} name @param {unknown[]} values @param {string | null} action @param {string} [key] If only one control reports. */
export async function tell(name, values, action, key) {
  await ready;
  const tab = tabs[name];
  const changed = tab.form.read(values, key ? [key] : tab.form.controls);
  if (changed.length) tab.changed(changed);
  if (action) tab.act(action);
}

/** @type {(name: string, fold: string, open: boolean) => Promise<void>} */
export const folded = (name, fold, open) => ready.then(() => tabs[name].form.folded(fold, open));

/** @param {string} name A tab, or a tool of the Evaluate tab. */
export function selected(name) {
  if (!tabs.chat) return; // the scripts are still loading
  const { work } = store;
  work.tool = name in TOOLS ? name : (work.tool ?? "choose");
  work.tab = name === "evaluate" ? work.tool : name;
  toolSwitch.draw(work.tool);
  save();
}

/** @param {string} name */
export const writes = (name) => tabs[name].form.takeWrites();

export const tabToShow = () => update({ selected: tabs[store.work.tab].home });

/** The browser's own Undo and Redo would bring typed text back. It forgets the history of a box that leaves the page. */
function forgetTyping() {
  for (const box of document.querySelectorAll("textarea, input")) box.parentNode?.insertBefore(box, box.nextSibling);
}

/** @param {any} error */
function report(error) {
  if (error?.cause === "cleared") return;
  tellOf(problem, error?.cause === "lost" ? "error.lost" : "error", error?.message);
}

/** @type {(node: HTMLElement, looks: string, text?: string | null) => void} */
function tellOf(node, looks, text) {
  const dismiss = button("Dismiss", () => fill(node));
  fill(node, text && h(`p.line.${looks}`, text, dismiss));
}
