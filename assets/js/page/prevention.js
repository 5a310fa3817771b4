// @ts-check
// What a view needs from its tab, to answer "What would have prevented this?" and to apply the answer.

import { button, h } from "../dom.js";
import { stepRequest } from "./branches.js";
import { run } from "./server.js";

/** @import { PreventTrace, Trace } from "#trace" */

/** @type {WeakMap<Trace, Map<string, Promise<PreventTrace>>>} */
const answers = new WeakMap();

/** @type {(trace: Trace, sequence: number, ids: number[], step: number) => Promise<PreventTrace>} */
function prevent(trace, sequence, ids, step) {
  const known = answers.get(trace) ?? new Map();
  const key = `${sequence} ${ids.length} ${step}`;
  const ask = async () => {
    const answer = await run({ ...stepRequest(trace.request, { trace, sequence, ids }), kind: "prevent", step });
    if (!answer?.complete) throw new Error("The model was stopped before it had tried every setting. Ask again.");
    return answer;
  };
  if (!known.has(key)) known.set(key, ask());
  known.get(key).catch(() => known.delete(key));
  answers.set(trace, known);
  return known.get(key);
}

/** @type {(tab: import("./tab.js").Tab, action: string) => import("../views/prevention.js").Apply} */
const applying = (tab, action) => (knob, setting) => {
  tab.remember("applying a cut");
  tab.form.write({ [knob]: setting, "fold knobs": true });
  tab.changed([knob]);
  const again = () => (tab.panel.top.scrollIntoView({ block: "nearest" }), tab.act(action));
  return h("p.line", `Applied ${tab.config.knobLabels[knob]} ${setting} to your knobs.`, button("Write again", again));
};

/** @param {import("./tab.js").Tab} tab The one whose knobs Apply sets. @param {string} action Its button that writes. */
export const preventing = (tab, action = "run") => ({ prevent, apply: applying(tab, action) });
