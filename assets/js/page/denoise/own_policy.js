// @ts-check
// The choice among the policies in the host's file, and the knobs of the chosen one.

import { fill, h, help } from "../../dom.js";
import { withDefaults } from "../stages/added.js";
import { control } from "../stages/control.js";
import { stageFile } from "../stages/file.js";

const NONE = "The host's file has no policy. Put @playground.policy above a function, and save the file.";

export class OwnPolicy {
  node = h(".own-policy");
  #key = "";
  /** @type {(() => void)[]} */
  #shows = [];

  /** @param {import("../tab.js").Tab} tab */
  constructor(tab) {
    this.tab = tab;
    tab.form.declare("own_policy", "");
    tab.form.declare("policy_knobs", {});
    if (!tab.config.ownStages) return;
    stageFile.addEventListener("news", () => tab.touch());
    void stageFile.follow(() => []);
  }

  get names() {
    return stageFile.policies.map(({ name }) => name);
  }

  /** A request's fields for one of them. @param {string} policy */
  fields(policy = this.tab.values.own_policy || this.names[0]) {
    if (!policy) throw new Error(stageFile.problem ?? NONE);
    const moved = this.tab.values.policy_knobs[policy] ?? {};
    return { policy, policy_knobs: withDefaults({ [policy]: moved }, stageFile.policies)[policy] };
  }

  /** The controls are made again only if the file has changed, so that a drag survives. */
  draw() {
    const { values } = this.tab;
    const name = values.own_policy || this.names[0];
    const key = JSON.stringify([values.policy === "own", name, stageFile.policies, stageFile.problem]);
    if (this.#key !== (this.#key = key)) fill(this.node, values.policy === "own" && this.#controls(name));
    for (const show of this.#shows) show();
  }

  /** @param {string | undefined} name */
  #controls(name) {
    const { form, values } = this.tab;
    const problem = stageFile.problem && h("p.error", { role: "alert" }, stageFile.problem);
    this.#shows = [];
    if (!name) return problem || help(NONE);
    const card = stageFile.policies.find((it) => it.name === name);
    const options = [...new Set([...this.names, name])].map((it) =>
      h("option", { value: it, selected: it === name }, it),
    );
    const onchange = () => form.write({ own_policy: menu.value });
    /** @type {HTMLSelectElement} */
    const menu = h("select.text", { "aria-label": "Your policy", onchange }, options);
    const knobs = (card?.knobs ?? []).map((knob) => {
      /** @param {unknown} value */
      const write = (value) =>
        form.write({
          policy_knobs: { ...values.policy_knobs, [name]: { ...values.policy_knobs[name], [knob.name]: value } },
        });
      const { node, show } = control(`denoise-own-${knob.name}`, knob, [], write);
      this.#shows.push(() => show(this.fields(name).policy_knobs[knob.name]));
      return node;
    });
    return [h(".knob", menu), card?.summary && help(card.summary), knobs, problem];
  }
}
