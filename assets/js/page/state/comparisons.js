// @ts-check
// Earlier releases had two tools that compared decoders. This moves what a browser saved in them to the one of today.

import { escaped } from "../newlines.js";
import { EXAMPLE, UNKNOWN_BASIS, isUsed } from "./state.js";

/** @import { TabState, Trace, Values, Work } from "./state.js" */

export const MERGING = "the two comparison tools became one";

/** @type {Record<string, (old: Values) => Values>} Only changed values were saved, so the old defaults are here too. */
const TODAYS_VALUES = {
  versus: ({ versus_model, versus_preset, versus_knob, versus_value = 0.5, prompt, table_prompt, ...rest }) => ({
    max_new_tokens: 50,
    ...rest,
    prompt: escaped(prompt ?? "The capital of France is"),
    table_prompt: escaped(table_prompt ?? "The"),
    decoders: ["mine"],
    vary_model: versus_model ?? "same",
    vary_from: versus_preset && versus_preset !== "same" ? versus_preset : "mine",
    vary_knob: versus_knob ?? "temperature",
    vary_values: String(versus_value ?? ""),
    "fold vary": true,
  }),
  measure({ table_decoders, table_prompts, table_seeds, table_length, table_knob, table_values, ...rest }) {
    const listed = (table_prompts ?? "Once upon a time\nI don't know.").split("\n");
    const [used, other] = rest.source === "table" ? ["table_prompt", "prompt"] : ["prompt", "table_prompt"];
    const sweeps = Boolean(table_knob) && table_knob !== "none";
    return {
      ...rest,
      [used]: [...listed, rest[used]].filter(Boolean).map(escaped).join("\n"), // It had a list, and a box for one more.
      ...(other in rest && { [other]: escaped(rest[other]) }),
      decoders: sweeps ? [] : (table_decoders ?? ["greedy", "balanced", "raw", "beam"]),
      vary_knob: table_knob ?? "none",
      vary_values: table_values ?? "0.5 1 1.5",
      max_new_tokens: table_length ?? 32,
      seeds: table_seeds ?? 2,
      seed: "1",
      seed_locked: true,
      "fold vary": sweeps,
    };
  },
};

/**
 * With work in both, the one that was on show last stays on show, and the other is one Undo away.
 * @param {Work} work
 * @param {Trace} example
 */
export function mergeComparisons(work, example) {
  const names = work.tool === "measure" ? ["measure", "versus"] : ["versus", "measure"];
  const [shown, other] = names.flatMap((name) => {
    const old = work.tabs[name];
    delete work.tabs[name];
    if (!old || !(isUsed(old.now) || old.undo.length || old.redo.length)) return [];
    /** @type {(step: {label: string, before: TabState}) => typeof step} */
    const step = ({ label, before }) => ({ label, before: converted(name, before, example) });
    return [{ now: converted(name, old.now, example), undo: old.undo.map(step), redo: old.redo.map(step) }];
  });
  if (other) {
    shown.undo = [...other.undo, ...shown.undo, { label: MERGING, before: other.now }];
    shown.redo = [...other.redo, ...shown.redo];
  }
  if (shown) work.tabs.compare ??= shown;
  if (names.includes(work.tab)) work.tab = "compare";
  if (names.includes(work.tool ?? "")) work.tool = "compare";
}

/** @type {(name: string, state: TabState, example: Trace) => TabState} */
function converted(name, state, example) {
  const { main } = state.panels;
  const ran = main.origin !== EXAMPLE && (main.trace || main.asked);
  const shown = ran ? { basis: UNKNOWN_BASIS } : { trace: example, origin: EXAMPLE, basis: "other settings" };
  return { ...state, values: TODAYS_VALUES[name](state.values), panels: { main: { ...main, ...shown } } };
}
