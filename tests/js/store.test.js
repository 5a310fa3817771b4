import assert from "node:assert/strict";
import { test } from "node:test";

import { BLOCK } from "../../assets/js/page/state/packing.js";
import { blankTab, markEdited, remember, travel, undoable } from "../../assets/js/page/state/state.js";
import { PROBLEMS, Store } from "../../assets/js/page/state/store.js";
import { MemoryDatabase, MemoryStorage } from "./memory.js";

const traceOf = (text) => ({ request: { kind: "sample" }, steps: [{ text }] });

class Browser {
  localStorage = new MemoryStorage();
  database = new MemoryDatabase();

  /** A page in a new browser tab, or in the one whose `sessionStorage` is given. */
  async open(sessionStorage = new MemoryStorage()) {
    const store = new Store({ localStorage: this.localStorage, sessionStorage }, this.database);
    store.onProblem = (problem) => (store.problem = problem);
    await store.open();
    store.work.tabs.chat ??= undoable(blankTab());
    await store.begin();
    return store;
  }

  async reload(store) {
    await store.save({ open: false });
    return this.open(store.browser.sessionStorage);
  }
}

const chat = (store) => store.work.tabs.chat.now;
const type = (store, message) => ((chat(store).values = { message }), store.save());
const show = (store, trace) => ((chat(store).panels.main = { trace }), store.save());

test("a reload brings back values, traces, uploads, the hand-in, the lesson and Undo", async () => {
  const browser = new Browser();
  const store = await browser.open();
  await show(store, traceOf("first"));
  remember(store.work.tabs.chat, "a run");
  await show(store, traceOf("second"));
  await type(store, "<b>😀</b>");
  chat(store).upload = { name: "q.csv", contexts: { prompts: ["a"] } };
  store.work.handIn.now.runs.push({ trace: chat(store).panels.main.trace, note: "mine" });
  store.work.lesson = { id: "01", stage: "challenge", mine: { chat: { before: blankTab(traceOf("third")) } } };
  const again = await browser.reload(store);
  assert.deepEqual(again.work, store.work);
  assert.equal(again.work.handIn.now.runs[0].trace, chat(again).panels.main.trace);
  assert.equal(again.problem, undefined);
});

test("a new browser tab goes on from one that was closed, and from one that crashed", async () => {
  for (const open of [false, true]) {
    const browser = new Browser();
    const store = await browser.open();
    await type(store, "kept");
    await store.save({ open });
    assert.equal(chat(await browser.open()).values.message, "kept");
  }
});

test("two browser tabs each get their own work back", async () => {
  const browser = new Browser();
  const one = await browser.open();
  await show(one, traceOf("shared"));
  const two = await browser.open();
  await type(one, "one");
  await type(two, "two");
  await show(two, traceOf("two's"));
  const [first, second] = [await browser.reload(one), await browser.reload(two)];
  assert.deepEqual([chat(first).values.message, chat(first).panels.main.trace], ["one", traceOf("shared")]);
  assert.deepEqual([chat(second).values.message, chat(second).panels.main.trace], ["two", traceOf("two's")]);
});

test("the work of another browser tab can be opened, and one's own stays", async () => {
  const browser = new Browser();
  const [one, two] = [await browser.open(), await browser.open()];
  await type(one, "one");
  await one.save({ open: false });
  await type(two, "two");
  for (const message of ["one", "two"]) {
    const [{ key, saved }, ...rest] = two.others();
    await two.switchTo(key, saved);
    await two.begin();
    assert.deepEqual([chat(two).values.message, rest], [message, []]);
  }
});

test("a visit with no change stores nothing, and reloads leave one record", async () => {
  const browser = new Browser();
  let store = await browser.reload(await browser.open());
  assert.deepEqual(Object.keys(browser.localStorage), []);
  await type(store, "kept");
  for (let times = 0; times < 5; times++) store = await browser.reload(store);
  assert.equal(Object.keys(browser.localStorage).length, 1);
});

test("a trace is written once, and removed when nothing uses it", async () => {
  const browser = new Browser();
  const store = await browser.open();
  await show(store, traceOf("first"));
  await type(store, "typing");
  const again = await browser.reload(store);
  assert.equal(browser.database.writes, 1);
  await show(again, traceOf("second"));
  assert.deepEqual([...browser.database.texts.values()], [JSON.stringify(traceOf("second"))]);
});

test("a run that a reload cut off keeps its steps and is no longer running, even under Undo", async () => {
  const browser = new Browser();
  const store = await browser.open();
  const trace = { ...traceOf("so"), running: true };
  await show(store, trace);
  trace.steps.push({ text: " far" });
  remember(store.work.tabs.chat, "opening a link");
  const again = await browser.reload(await browser.reload(await browser.reload(store)));
  travel(again.work.tabs.chat, "undo");
  assert.deepEqual(chat(again).panels.main.trace, { ...trace, running: false });
});

test("a trace that was saved while it grew comes back whole once it has ended", async () => {
  const browser = new Browser();
  const store = await browser.open();
  const trace = { ...traceOf("so"), running: true };
  await show(store, trace);
  trace.steps.push({ text: ' "far"' }, { text: "\n" });
  Object.assign(trace, { running: false, outputs: [{ text: "so far" }] });
  await store.save();
  assert.deepEqual(chat(await browser.reload(store)).panels.main.trace, trace);
});

const numbered = (count, from = 0) => Array.from({ length: count }, (_, at) => ({ text: `<${from + at}>` }));

test("a long run writes its early steps once, and comes back whole wherever a reload cuts it", async () => {
  for (const length of [BLOCK - 1, BLOCK, 3 * BLOCK, 3 * BLOCK + 7]) {
    const browser = new Browser();
    const [store, written, write] = [await browser.open(), [], browser.database.write.bind(browser.database)];
    browser.database.write = (texts) => (written.push(...texts.map(([, text]) => text)), write(texts));
    const trace = { ...traceOf(), steps: numbered(length), running: true };
    await show(store, trace);
    for (let times = 0; times < 3; times++) {
      trace.steps.push(...numbered(BLOCK, trace.steps.length));
      await store.save({ open: false });
    }
    assert.equal(written.filter((text) => text.includes("<0>")).length, length < BLOCK ? 2 : 1);
    const again = await browser.reload(await browser.reload(store));
    assert.deepEqual(chat(again).panels.main.trace, { ...trace, running: false });
    await show(again, traceOf("next"));
    assert.equal(browser.database.texts.size, 1);
  }
});

test("a crash between two saves of a long run leaves its first steps, with no gap", async () => {
  const browser = new Browser();
  const store = await browser.open();
  const trace = { ...traceOf(), steps: numbered(BLOCK + 5), running: true };
  await show(store, trace);
  trace.steps.push(...numbered(2 * BLOCK, BLOCK + 5));
  await store.save();
  const { steps } = chat(await browser.open()).panels.main.trace;
  assert.deepEqual(steps, numbered(Math.max(steps.length, BLOCK + 5)));
});

test("a trace that lacks a block of its steps is reported, and not shown with a gap", async () => {
  const browser = new Browser();
  const store = await browser.open();
  await type(store, "kept");
  await show(store, { ...traceOf(), steps: numbered(3 * BLOCK) });
  for (const [name, text] of browser.database.texts)
    if (text.includes(`<${BLOCK}>`)) browser.database.texts.delete(name);
  const again = await browser.open();
  assert.deepEqual(
    [again.problem, chat(again).panels.main, chat(again).values.message],
    [PROBLEMS.missing, {}, "kept"],
  );
});

test("a toy table whose words are the state's own keys comes back as it was", async () => {
  const browser = new Browser();
  const store = await browser.open();
  const table = { trace: { running: 0.5, steps: 0.5 }, before: { part: 1 }, original: { trace: 1 } };
  chat(store).branches = [{ request: { table } }];
  const again = await browser.reload(store);
  assert.deepEqual([chat(again).branches[0].request.table, again.problem], [table, undefined]);
});

test("a full store is reported, keeps what it had, and catches up once there is room", async () => {
  const browser = new Browser();
  await type(await browser.open(), "old");
  const store = await browser.reload(await browser.open());
  browser.localStorage.limit(2000);
  await type(store, "x".repeat(3000));
  assert.deepEqual([store.problem, store.failing], [PROBLEMS.full, true]);
  assert.equal(chat(await browser.open()).values.message, "old");
  browser.localStorage.limit(Infinity);
  await store.save();
  assert.deepEqual([store.problem, store.failing], [null, false]);
  assert.equal(chat(await browser.reload(store)).values.message.length, 3000);
});

test("a trace that found no room is reported, and so is its absence after a reload, once", async () => {
  const browser = new Browser();
  const store = await browser.open();
  await type(store, "kept");
  await show(store, traceOf("evicted"));
  remember(store.work.tabs.chat, "a run");
  await store.save();
  browser.database.full = true;
  await show(store, traceOf("lost"));
  assert.equal(store.problem, PROBLEMS.full);
  await store.save({ open: false });
  browser.database.full = false;
  for (const [name, text] of browser.database.texts) if (text.includes("evicted")) browser.database.texts.delete(name);
  const again = await browser.open();
  assert.deepEqual([again.problem, chat(again).values.message], [PROBLEMS.missing, "kept"]);
  assert.equal((await browser.reload(again)).problem, undefined);
});

test("the notice of a full database goes once the trace that did not fit is gone", async () => {
  const browser = new Browser();
  const store = await browser.open();
  browser.database.full = true;
  await show(store, traceOf("too large"));
  await show(store, undefined);
  assert.deepEqual([store.problem, store.failing], [null, false]);
});

test("a blocked store is reported, and the work and the ticks go on in memory", async () => {
  const forbidden = () => {
    throw new DOMException("Denied.", "SecurityError");
  };
  const store = new Store(new Proxy({}, { get: forbidden }), new MemoryDatabase());
  store.onProblem = (problem) => (store.problem = problem);
  await store.open();
  assert.deepEqual([store.problem, store.failing], [PROBLEMS.blocked, false]);
  store.work.tab = "beam";
  await store.save();
  store.tick("01");
  assert.deepEqual([store.failing, store.ticks()], [true, ["01"]]);
});

test("work from a newer version is reported and left whole, with its traces", async () => {
  const browser = new Browser();
  const newer = JSON.stringify({ version: 2 });
  browser.localStorage.setItem("playground.work.newer", newer);
  browser.database.texts.set("its trace", "{}");
  const store = await browser.open();
  assert.equal(store.problem, PROBLEMS.unreadable);
  await show(store, traceOf("first"));
  await show(store, traceOf("second"));
  assert.equal(browser.localStorage.getItem("playground.work.newer"), newer);
  assert.ok(browser.database.texts.has("its trace"));
});

test("lesson ticks from an earlier release are read, and two browser tabs add to each other's", async () => {
  const browser = new Browser();
  browser.localStorage.setItem("playground.lessons", '["01-next-token"]');
  const [one, two] = [await browser.open(), await browser.open()];
  one.tick("02");
  two.tick("03");
  assert.deepEqual(one.ticks(), ["01-next-token", "02", "03"]);
});

test("clearing removes all that is the playground's, and nothing else", async () => {
  const browser = new Browser();
  browser.localStorage.setItem("another app", "stays");
  await type(await browser.open(), "another tab's");
  const store = await browser.open();
  await show(store, traceOf("private"));
  store.tick("01");
  await store.clear();
  const again = await browser.reload(store);
  assert.deepEqual(Object.keys(browser.localStorage), ["another app", "playground.cleared"]);
  assert.deepEqual([browser.database.texts.size, again.ticks(), chat(again)], [0, [], blankTab()]);
});

test("a page that slept through the clearing does not write its work back", async () => {
  const browser = new Browser();
  const sleeper = await browser.open();
  await show(sleeper, traceOf("private"));
  await (await browser.open()).clear();
  await sleeper.revive();
  assert.deepEqual([sleeper.cleared, browser.database.texts.size, chat(await browser.open())], [true, 0, blankTab()]);
  sleeper.forget();
  assert.equal(sleeper.cleared, false);
});

test("a page that saved just before it heard of the clearing takes that back", async () => {
  const browser = new Browser();
  const late = await browser.open();
  await show(late, traceOf("private"));
  browser.localStorage.setItem("playground.cleared", "by another page");
  await late.followClearing();
  assert.deepEqual([Object.keys(browser.localStorage), browser.database.texts.size], [["playground.cleared"], 0]);
});

const notes = (store) => store.work.handIn.now.runs.map(({ note }) => note);

async function handIn(store, note, { edited = true } = {}) {
  await store.takeNewestHandIn();
  store.work.handIn.now.runs.push({ trace: traceOf(note), note });
  if (edited) markEdited(store.work.handIn);
  await store.save();
}

test("browser tabs share one hand-in, its removals and its Undo, even one that was closed meanwhile", async () => {
  const browser = new Browser();
  const [one, two] = [await browser.open(), await browser.open()];
  await handIn(one, "a");
  await handIn(two, "b");
  await handIn(one, "c");
  await two.save({ open: false });
  remember(one.work.handIn, "removing a run");
  one.work.handIn.now.runs.shift();
  await handIn(one, "d");
  const reopened = await browser.open(two.browser.sessionStorage);
  await reopened.takeNewestHandIn();
  assert.deepEqual(notes(reopened), ["b", "c", "d"]);
  travel(reopened.work.handIn, "undo");
  assert.deepEqual(reopened.work.handIn.now.runs[0], { trace: traceOf("a"), note: "a" });
});

test("a page that takes over a hand-in keeps it, and does not count as the newest work", async () => {
  const browser = new Browser();
  const [idle, busy] = [await browser.open(), await browser.open()];
  await type(busy, "newest");
  await handIn(busy, "a");
  await idle.takeNewestHandIn();
  assert.equal(chat(await browser.open()).values.message, "newest");
  for (const { key } of idle.others()) idle.remove(key);
  await idle.sweep();
  assert.deepEqual(notes(await browser.reload(idle)), ["a"]);
});

test("the separate hand-ins of an earlier release are joined, and lose no run", async () => {
  const browser = new Browser();
  const one = await browser.open();
  await handIn(one, "in both", { edited: false });
  const two = await browser.open();
  await handIn(two, "two's", { edited: false });
  await handIn(one, "new");
  await two.takeNewestHandIn();
  await one.takeNewestHandIn();
  for (const store of [one, two]) assert.deepEqual(notes(store), ["in both", "new", "two's"]);
});
