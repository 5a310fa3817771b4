// @ts-check
// The earlier turns of a conversation with a denoiser. The prompt box holds the newest message.

import { button, fill, h } from "../../dom.js";
import { clipped } from "../../format.js";
import { same } from "../form.js";

/** @typedef {{ role: string, content: string }} Message */

export class Conversation {
  node = h(".denoise-turns");
  #drawn = "";

  /** @param {import("../tab.js").Tab} tab */
  constructor(tab) {
    this.tab = tab;
    tab.form.declare("earlier", []);
    tab.form.declare("last_role", "user");
  }

  /** A request's fields. */
  fields() {
    const { as_chat, prompt, earlier, last_role } = this.tab.values;
    return as_chat
      ? { prompt: "", messages: [...earlier, { role: last_role, content: prompt }] }
      : { prompt, messages: null };
  }

  /** The controls' values for a request. @param {{ prompt?: string, messages?: Message[] | null }} request */
  valuesFor({ prompt, messages }) {
    const last = messages?.at(-1);
    const earlier = messages?.slice(0, -1) ?? [];
    return { as_chat: Boolean(last), prompt: last?.content ?? prompt, earlier, last_role: last?.role ?? "user" };
  }

  draw() {
    const { values, panel } = this.tab;
    const { request, outputs, complete } = panel.trace ?? {};
    const answered = complete && values.last_role === "user" && same(request?.messages, this.fields().messages);
    const reply = values.as_chat && answered ? outputs?.[0].text : null;
    const key = JSON.stringify([values.as_chat, values.earlier, reply]);
    if (this.#drawn === (this.#drawn = key)) return;
    /** @param {Message} turn */
    const turn = ({ role, content }) => h("p.help", { title: content }, h("strong", `${role}: `), clipped(content, 80));
    const goOn = () =>
      this.#keep([...(request?.messages ?? []), { role: "assistant", content: reply }], { prompt: "" });
    const tools = [
      reply != null && button("Answer this reply", goOn),
      values.earlier.length > 0 && button("Drop the earlier turns", () => this.#keep([], {})),
    ];
    fill(this.node, values.as_chat && [values.earlier.map(turn), h(".tools", tools)]);
  }

  /** @param {Message[]} earlier @param {object} changes */
  #keep(earlier, changes) {
    this.tab.remember("changing the conversation");
    this.tab.form.write({ earlier, last_role: "user", ...changes });
  }
}
