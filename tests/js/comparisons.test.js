import assert from "node:assert/strict";
import { test } from "node:test";

import { unescaped } from "../../assets/js/page/newlines.js";
import { mergeComparisons } from "../../assets/js/page/state/comparisons.js";
import { EXAMPLE, blankTab, blankWork, remember, travel, undoable } from "../../assets/js/page/state/state.js";
import { moveTools } from "../../assets/js/page/state/upgrade.js";

const example = { name: "today's example" };
const tool = (values = {}, main) => undoable({ ...blankTab({}), values, ...(main && { panels: { main } }) });
const prompts = (box) => box.split("\n").map(unescaped);

function merged(tabs, shown = "versus") {
  const work = { ...blankWork(), tab: shown, tool: shown, tabs };
  mergeComparisons(work, example);
  return work;
}

test("tools that were never used leave nothing behind, and the one on show gives way to today's", () => {
  const { tabs, tab, tool: last } = merged({ versus: tool({ "fold setup": true }), measure: tool() }, "measure");
  assert.deepEqual([tabs, tab, last], [{}, "compare", "compare"]);
});

test("A against B becomes my knobs and one variation, and a prompt of several lines stays one prompt", () => {
  const typed = { prompt: "a\nb\\n", top_k: 3, versus_model: "gpt2", versus_preset: "chat", versus_value: 2 };
  const { values, panels } = merged({ versus: tool(typed) }).tabs.compare.now;
  assert.deepEqual(prompts(values.prompt), ["a\nb\\n"]);
  assert.deepEqual(
    [values.decoders, values.top_k, values.vary_model, values.vary_from, values.vary_knob, values.vary_values],
    [["mine"], 3, "gpt2", "chat", "temperature", "2"],
  );
  assert.deepEqual([panels.main.trace, panels.main.origin], [example, EXAMPLE]);
});

test("a table of measures keeps its list of prompts and its long one, for a real model or a toy", () => {
  const typed = { table_prompts: "x\ny", prompt: "long\none", table_prompt: "toy" };
  const real = merged({ measure: tool(typed) }).tabs.compare.now.values;
  assert.deepEqual([prompts(real.prompt), real.table_prompt], [["x", "y", "long\none"], "toy"]);
  const toy = merged({ measure: tool({ ...typed, source: "table" }) }).tabs.compare.now.values;
  assert.deepEqual([prompts(toy.prompt), prompts(toy.table_prompt)], [["long\none"], ["x", "y", "toy"]]);
});

for (const [shown, expected] of [
  ["versus", ["two", "many", "two before", "many before"]],
  ["measure", ["many", "two", "many before", "two before"]],
])
  test(`with work in both and ${shown} on show, Undo reaches every state of both`, () => {
    const [versus, measure] = ["two", "many"].map((name) => {
      const old = tool({ stop: `${name} before` }, { trace: { name: `${name} before` } });
      remember(old, "the newest run");
      old.now = tool({ stop: name }, { trace: { name } }).now;
      return old;
    });
    const { compare } = merged({ versus, measure }, shown).tabs;
    for (const name of expected) {
      assert.deepEqual([compare.now.values.stop, compare.now.panels.main.trace.name], [name, name]);
      travel(compare, "undo");
    }
  });

test("work that was saved under the Sampler arrives too, and only once", () => {
  const work = { ...blankWork(), tabs: { sampler: tool({ versus_value: 7 }) } };
  const open = () => (moveTools(work, {}), mergeComparisons(work, example), work.tabs.compare.now.values);
  assert.equal(open().vary_values, "7");
  work.tabs.compare.now.values.vary_values = "8";
  assert.equal(open().vary_values, "8");
});
